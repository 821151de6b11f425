hotdesk_library(service USES hd_api hd_fleet hd_flows PACKAGES cjose)
