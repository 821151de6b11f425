hotdesk_library(fleet USES hd_identity PACKAGES libpq libcurl libxxhash libzstd)
