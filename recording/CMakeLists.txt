hotdesk_library(recording USES hd_session PACKAGES libzstd)
