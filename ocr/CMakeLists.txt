hotdesk_library(ocr USES hd_desktop TEST_SUPPORT streaming/canvas.c)

pkg_check_modules(tesseract_packages REQUIRED IMPORTED_TARGET tesseract lept)
add_executable(hotdesk-ocr main.c)
target_include_directories(hotdesk-ocr PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(hotdesk-ocr PkgConfig::tesseract_packages)
set_target_properties(hotdesk-ocr PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
hotdesk_embed(hd_ocr ocr DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} FILES hotdesk-ocr
              DEPENDS hotdesk-ocr)
