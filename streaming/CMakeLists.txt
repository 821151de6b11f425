hotdesk_library(streaming USES hd_common PACKAGES libjpeg libdeflate libxxhash pixman-1)

pkg_check_modules(rfb_packages REQUIRED IMPORTED_TARGET libvncserver libseccomp)
add_executable(hotdesk-rfb rfb/main.c)
target_include_directories(hotdesk-rfb PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(hotdesk-rfb PkgConfig::rfb_packages)
set_target_properties(hotdesk-rfb PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
hotdesk_embed(hd_streaming programs DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} FILES hotdesk-rfb
              DEPENDS hotdesk-rfb)
