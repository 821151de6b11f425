hotdesk_library(common USES m PACKAGES gio-unix-2.0 jansson sqlite3 libsodium yaml-0.1)
