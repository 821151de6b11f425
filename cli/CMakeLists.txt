hotdesk_library(cli USES hd_flows hd_service PACKAGES libcurl)

add_executable(hotdesk main.c)
target_link_libraries(hotdesk hd_cli)
