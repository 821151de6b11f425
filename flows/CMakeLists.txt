hotdesk_library(flows USES hd_input)
