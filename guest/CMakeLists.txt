# The guest's programs, built for this host so that tests/guest and the linters can have them. An
# image gets its own build, from images/builder/guest/steps.sh.
add_compile_options(-O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
include_directories(${PROJECT_SOURCE_DIR})

pkg_check_modules(guest_packages REQUIRED IMPORTED_TARGET
                  glib-2.0 jansson x11 xfixes xi xkbfile xrandr xres xtst)
file(GLOB daemon_sources CONFIGURE_DEPENDS daemon/*.c)
add_executable(hotdesk-guest ${daemon_sources})
target_link_libraries(hotdesk-guest PkgConfig::guest_packages)

file(GLOB data_sources CONFIGURE_DEPENDS data/*.c)
add_executable(hotdesk-data ${data_sources} daemon/port.c daemon/request.c)
target_link_libraries(hotdesk-data PkgConfig::guest_packages)

pkg_check_modules(elements_packages REQUIRED IMPORTED_TARGET atspi-2 dbus-1 gio-2.0 jansson xcb)
file(GLOB elements_sources CONFIGURE_DEPENDS elements/*.c)
add_executable(hotdesk-elements ${elements_sources} daemon/request.c)
target_link_libraries(hotdesk-elements PkgConfig::elements_packages)

add_executable(hotdesk-run run/main.c)
target_link_options(hotdesk-run PRIVATE -static)
