# What `cmake --install` puts in place, and the Debian package that `cpack` makes of it.
include(GNUInstallDirs)

add_executable(hotdesk-manual ${PROJECT_SOURCE_DIR}/cli/manual/main.c)
target_link_libraries(hotdesk-manual hd_cli)
add_custom_command(OUTPUT hotdesk.1.gz hotdesk.conf
                   COMMAND hotdesk-manual page ${CMAKE_CURRENT_SOURCE_DIR}/hotdesk.1.in hotdesk.1
                   COMMAND gzip --best --no-name --force hotdesk.1
                   COMMAND hotdesk-manual config ${CMAKE_CURRENT_SOURCE_DIR}/hotdesk.conf.in
                           hotdesk.conf
                   DEPENDS hotdesk-manual hotdesk.1.in hotdesk.conf.in VERBATIM)
add_custom_target(manual ALL DEPENDS hotdesk.1.gz hotdesk.conf)

install(TARGETS hotdesk)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hotdesk.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_SOURCE_DIR}/README.md copyright TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

# The system service belongs to the package alone, which also makes its account.
set(CMAKE_INSTALL_FULL_BINDIR /usr/bin)
file(READ sandbox.conf HOTDESK_SANDBOX)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sandbox.conf)
foreach(unit hotdesk.service hotdesk-desktops.service)
    configure_file(${unit}.in ${unit} @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${unit} DESTINATION lib/systemd/system
            COMPONENT system EXCLUDE_FROM_ALL)
endforeach()
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/hotdesk.conf DESTINATION /etc/hotdesk
        COMPONENT system EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Hotdesk maintainers <maintainers@hotdesk.invalid>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "virtual desktops for AI agents")
set(CPACK_PACKAGE_DESCRIPTION
    "Hotdesk gives each agent a QEMU desktop of its own, streams its screen and takes
its input over pre-signed WebSocket URLs, and snapshots and forks it.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/*)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# Libraries are added to these by depends.cmake.
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    ca-certificates debian-archive-keyring e2fsprogs libwebsockets-evlib-glib mmdebstrap mount
    "passwd (>= 1:4.13)" "qemu-system-x86 (>= 1:7.2)" qemu-utils tzdata uidmap xkb-data
    "qemu-system-modules-opengl | qemu-system-x86 (<< 1:8.0)")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "gnumeric, ovmf, swtpm, tesseract-ocr-eng, tesseract-ocr-script-latn")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ffmpeg, libvirt-daemon-driver-qemu")
get_property(embedded GLOBAL PROPERTY HOTDESK_EMBEDDED_PROGRAMS)
list(TRANSFORM embedded REPLACE "(.+)" "$<TARGET_FILE:\\1>")
set(programs $<TARGET_FILE:hotdesk> ${embedded})
configure_file(depends.cmake.in depends.cmake.in @ONLY)
file(GENERATE OUTPUT depends.cmake INPUT ${CMAKE_CURRENT_BINARY_DIR}/depends.cmake.in)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_BINARY_DIR}/depends.cmake)
include(CPack)
