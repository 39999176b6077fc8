add_library(digests MODULE digests.c md5.c)
target_link_libraries(digests PRIVATE crypto esqlake_sdk)
set_target_properties(digests PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/plugins)
