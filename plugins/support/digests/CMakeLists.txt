add_library(digests MODULE digests.c lanes.c md5.c)
# Only libcrypto's older interface takes single blocks.
target_compile_definitions(digests PRIVATE OPENSSL_SUPPRESS_DEPRECATED)
target_link_libraries(digests PRIVATE crypto esqlake_sdk)
set_target_properties(digests PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/plugins)
