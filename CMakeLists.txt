cmake_minimum_required(VERSION 3.25)
project(hotdesk VERSION 0.1.0 LANGUAGES C)

option(HOTDESK_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(HOTDESK_TESTS "Build the unit tests" OFF)
option(HOTDESK_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(cmake/Hotdesk.cmake)

# A folder uses only those before it.
foreach(folder common identity fleet input streaming desktop ocr audit snapshots images provisioner
               session recording api router service flows cli)
    add_subdirectory(${folder})
endforeach()

add_subdirectory(guest)
add_subdirectory(guest/windows)
add_subdirectory(packaging)

if(HOTDESK_TESTS)
    add_subdirectory(tests/transport)
    add_subdirectory(tests/vm)
endif()
