hotdesk_library(session USES hd_ocr hd_provisioner PACKAGES libcurl)
