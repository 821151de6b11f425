# Compiler settings, and the functions that each folder's CMakeLists.txt is written with.

find_package(PkgConfig REQUIRED)

add_compile_definitions(_GNU_SOURCE HD_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
                    -Wno-unused-parameter -Wno-missing-field-initializers -fstack-protector-strong
                    -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(HOTDESK_WERROR)
    add_compile_options(-Werror)
endif()
if(HOTDESK_TESTS)
    enable_testing()
    add_compile_definitions(HD_CRASH_POINTS)
    pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
endif()

# hotdesk_library(NAME [USES targets...] [PACKAGES pkg-config names...] [TEST_SUPPORT files...])
# Builds the current folder as hd_NAME, and each tests/unit/NAME/test_*.c as a test of it. The
# other sources in that folder are linked into each of those tests, as are the TEST_SUPPORT files,
# which are named from tests/unit.
function(hotdesk_library name)
    cmake_parse_arguments(arg "" "" "USES;PACKAGES;TEST_SUPPORT" ${ARGN})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
    list(FILTER sources EXCLUDE REGEX "/main\\.c$")
    add_library(hd_${name} STATIC ${sources})
    target_include_directories(hd_${name} PUBLIC ${PROJECT_SOURCE_DIR})
    target_link_libraries(hd_${name} PUBLIC ${arg_USES})
    if(arg_PACKAGES)
        pkg_check_modules(${name}_packages REQUIRED IMPORTED_TARGET GLOBAL ${arg_PACKAGES})
        target_link_libraries(hd_${name} PUBLIC PkgConfig::${name}_packages)
    endif()
    if(HOTDESK_SANITIZE)
        set(flags -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
        target_compile_options(hd_${name} PUBLIC ${flags})
        target_link_options(hd_${name} PUBLIC ${flags})
    endif()
    if(NOT HOTDESK_TESTS)
        return()
    endif()
    set(folder ${PROJECT_SOURCE_DIR}/tests/unit/${name})
    file(GLOB tests CONFIGURE_DEPENDS ${folder}/test_*.c)
    file(GLOB support CONFIGURE_DEPENDS ${folder}/*.c)
    list(FILTER support EXCLUDE REGEX "/test_[^/]*\\.c$")
    list(TRANSFORM arg_TEST_SUPPORT PREPEND ${PROJECT_SOURCE_DIR}/tests/unit/)
    foreach(source ${tests})
        get_filename_component(stem ${source} NAME_WE)
        set(test ${name}_${stem})
        add_executable(${test} ${source} ${support} ${arg_TEST_SUPPORT})
        set_target_properties(${test} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
        target_link_libraries(${test} hd_${name} PkgConfig::cmocka)
        add_test(NAME ${test} COMMAND ${test} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
        set_tests_properties(${test} PROPERTIES ENVIRONMENT "G_SLICE=always-malloc" TIMEOUT 300)
    endforeach()
endfunction()

# hotdesk_embed(TARGET NAME DIRECTORY dir FILES files... [DEPENDS targets...])
# Compiles files into TARGET as the GResource paths /hotdesk/NAME/FILE. They are reached through
# `GResource *hd_NAME_get_resource(void)`, declared in the generated "NAME_resources.h".
function(hotdesk_embed target name)
    cmake_parse_arguments(arg "" "DIRECTORY" "FILES;DEPENDS" ${ARGN})
    find_program(GLIB_COMPILE_RESOURCES glib-compile-resources REQUIRED)
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name}_resources)
    list(TRANSFORM arg_FILES REPLACE "(.+)" "<file>\\1</file>" OUTPUT_VARIABLE entries)
    list(JOIN entries "" entries)
    file(CONFIGURE OUTPUT ${stem}.xml CONTENT
         "<gresources><gresource prefix=\"/hotdesk/${name}\">${entries}</gresource></gresources>")
    list(TRANSFORM arg_FILES PREPEND ${arg_DIRECTORY}/ OUTPUT_VARIABLE paths)
    set(compile ${GLIB_COMPILE_RESOURCES} ${stem}.xml --sourcedir=${arg_DIRECTORY}
                --c-name=hd_${name})
    add_custom_command(OUTPUT ${stem}.c ${stem}.h
                       COMMAND ${compile} --generate-source --target=${stem}.c
                       COMMAND ${compile} --generate-header --target=${stem}.h
                       DEPENDS ${stem}.xml ${paths} ${arg_DEPENDS} VERBATIM)
    set_source_files_properties(${stem}.c PROPERTIES COMPILE_OPTIONS -w)
    set_property(GLOBAL APPEND PROPERTY HOTDESK_EMBEDDED_PROGRAMS ${arg_DEPENDS})
    target_sources(${target} PRIVATE ${stem}.c ${stem}.h)
    target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
