add_library(locales MODULE locales.c)
target_include_directories(locales PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(locales PRIVATE icui18n icuuc)
set_target_properties(locales PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/plugins)
