hotdesk_library(audit USES hd_desktop hd_identity TEST_SUPPORT identity/home.c)
