hotdesk_library(router USES hd_api hd_fleet)
