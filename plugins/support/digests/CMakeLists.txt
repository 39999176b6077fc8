add_library(digests MODULE digests.c)
target_include_directories(digests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(digests PRIVATE crypto)
set_target_properties(digests PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/plugins)
