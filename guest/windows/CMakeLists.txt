# hotdesk-guest.exe, built by a second compiler. Its sources are one unit, since reading windows.h
# is most of the work. No time stamp goes in, as its bytes are part of an image's version.
find_program(MINGW_CC i686-w64-mingw32-gcc REQUIRED)
find_file(JSMN_HEADER jsmn.h REQUIRED)
configure_file(${JSMN_HEADER} include/jsmn.h COPYONLY)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.c)
file(GLOB inputs CONFIGURE_DEPENDS *.[ch])
list(TRANSFORM sources REPLACE "(.+)" "#include \"\\1\"\n")
list(JOIN sources "" unit)
file(CONFIGURE OUTPUT unit.c CONTENT "${unit}")

get_directory_property(options COMPILE_OPTIONS)
# Beside hotdesk-guest, CMake would take this file for that target.
set(program ${CMAKE_CURRENT_BINARY_DIR}/hotdesk-guest.exe)
add_custom_command(
    OUTPUT ${program}
    COMMAND ${MINGW_CC} -std=gnu11 ${options} -Os -s -static -mwindows -Wl,--no-insert-timestamp
            -DUNICODE -DCOBJMACROS -DWIN32_LEAN_AND_MEAN -D_CRT_RAND_S -D_WIN32_WINNT=0x0601
            -I${PROJECT_SOURCE_DIR} -isystem include unit.c -o ${program}
            -ldwmapi -lole32 -loleacc -loleaut32 -luserenv -luuid -lws2_32 -lwtsapi32
    DEPENDS ${inputs} ${CMAKE_CURRENT_BINARY_DIR}/unit.c VERBATIM)
add_custom_target(hotdesk-guest-windows ALL DEPENDS ${program})
