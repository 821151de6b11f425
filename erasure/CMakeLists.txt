hotdesk_library(erasure USES hd_recording)
