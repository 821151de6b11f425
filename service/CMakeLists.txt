hotdesk_library(service USES hd_api PACKAGES cjose)
