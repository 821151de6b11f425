hotdesk_library(api USES hd_recording PACKAGES libwebsockets openssl)

set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB_RECURSE web_files CONFIGURE_DEPENDS RELATIVE ${web}
     ${web}/*.html ${web}/*.css ${web}/*.js ${web}/*.svg)
hotdesk_embed(hd_api web DIRECTORY ${web} FILES ${web_files})

set(openapi ${CMAKE_CURRENT_SOURCE_DIR}/openapi)
file(GLOB openapi_files CONFIGURE_DEPENDS RELATIVE ${openapi} ${openapi}/*.yaml)
hotdesk_embed(hd_api openapi DIRECTORY ${openapi} FILES ${openapi_files})
