hotdesk_library(images USES hd_input hd_snapshots)

file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     builder/* recipes/* system/*)
hotdesk_embed(hd_images images DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} FILES ${files})

# The guest's programs go in as source, and an image's build compiles them for its own libraries.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/guest
     ${PROJECT_SOURCE_DIR}/guest/*.[ch])
list(FILTER files EXCLUDE REGEX "^windows/")
hotdesk_embed(hd_images guest DIRECTORY ${PROJECT_SOURCE_DIR}/guest FILES ${files})
