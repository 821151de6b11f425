hotdesk_library(desktop USES hd_input hd_streaming PACKAGES libarchive libseccomp libvirt)

pkg_check_modules(wrapper_packages REQUIRED IMPORTED_TARGET libseccomp)
add_executable(hotdesk-qemu launcher/libvirt_wrapper/main.c host/confine.c host/confine_filter.c
               host/confine_landlock.c host/confine_mounts.c)
target_include_directories(hotdesk-qemu PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(hotdesk-qemu PkgConfig::wrapper_packages)
set_target_properties(hotdesk-qemu PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
hotdesk_embed(hd_desktop libvirt DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} FILES hotdesk-qemu
              DEPENDS hotdesk-qemu)

pkg_check_modules(gateway_packages REQUIRED IMPORTED_TARGET slirp glib-2.0 libseccomp)
file(GLOB gateway_sources CONFIGURE_DEPENDS network/gateway/*.c)
add_executable(hotdesk-net ${gateway_sources} network/dns.c network/endpoint.c network/packet.c)
target_include_directories(hotdesk-net PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(hotdesk-net PkgConfig::gateway_packages)
target_link_options(hotdesk-net PRIVATE -Wl,--strip-debug) # each process holds a copy
set_target_properties(hotdesk-net PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
hotdesk_embed(hd_desktop gateway DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} FILES hotdesk-net
              DEPENDS hotdesk-net)

pkg_check_modules(keys_packages REQUIRED IMPORTED_TARGET glib-2.0)
add_executable(hotdesk-keys input/key_guard/main.c)
target_include_directories(hotdesk-keys PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(hotdesk-keys PkgConfig::keys_packages)
set_target_properties(hotdesk-keys PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
hotdesk_embed(hd_desktop keys DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} FILES hotdesk-keys
              DEPENDS hotdesk-keys)

add_library(hotdesk-preload MODULE tracking/preload/main.c)
target_include_directories(hotdesk-preload PRIVATE ${PROJECT_SOURCE_DIR})
target_link_options(hotdesk-preload PRIVATE -Wl,--strip-all) # each process holds a copy
hotdesk_embed(hd_desktop preload DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} FILES libhotdesk-preload.so
              DEPENDS hotdesk-preload)
