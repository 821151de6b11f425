hotdesk_library(flows USES hd_input hd_desktop PACKAGES libarchive xlsxwriter)
