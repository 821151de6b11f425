hotdesk_library(service USES hd_api hd_flows PACKAGES cjose)
