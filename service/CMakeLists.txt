hotdesk_library(service USES hd_router hd_flows PACKAGES cjose)
