hotdesk_library(images USES hd_input hd_snapshots)

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     builder/* recipes/* system/*)
hotdesk_embed(hd_images images DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} FILES ${files})

# The guest's programs go in as source, and an image's build compiles them for its own libraries.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/guest
     ${PROJECT_SOURCE_DIR}/guest/*.[ch])
list(FILTER files EXCLUDE REGEX "^windows/")
hotdesk_embed(hd_images guest DIRECTORY ${PROJECT_SOURCE_DIR}/guest FILES ${files})

# The disc for imported systems has the programs as they were built for this host.
set(disc ${CMAKE_CURRENT_BINARY_DIR}/disc)
set(files windows/hotdesk-guest.exe)
set(program ${PROJECT_BINARY_DIR}/guest/windows/hotdesk-guest.exe)
file(MAKE_DIRECTORY ${disc}/linux ${disc}/windows)
add_custom_command(OUTPUT ${disc}/${files}
                   COMMAND ${CMAKE_COMMAND} -E copy ${program} ${disc}/windows
                   DEPENDS hotdesk-guest-windows ${program})
foreach(program hotdesk-guest hotdesk-data hotdesk-elements)
    add_custom_command(OUTPUT ${disc}/linux/${program}
                       COMMAND ${CMAKE_STRIP} -o ${disc}/linux/${program} $<TARGET_FILE:${program}>
                       DEPENDS ${program})
    list(APPEND files linux/${program})
endforeach()
foreach(script install hotdesk-start)
    configure_file(${PROJECT_SOURCE_DIR}/guest/disc/${script} ${disc}/linux/${script} COPYONLY)
    list(APPEND files linux/${script})
endforeach()
hotdesk_embed(hd_images disc DIRECTORY ${disc} FILES ${files})
