find_program(PROTOC_C protoc-c REQUIRED)
add_custom_command(
  OUTPUT metadata.pb-c.c metadata.pb-c.h
  COMMAND ${PROTOC_C} --c_out=. --proto_path=${CMAKE_CURRENT_SOURCE_DIR} metadata.proto
  DEPENDS metadata.proto)
add_library(orc_metadata STATIC metadata.pb-c.c)
target_include_directories(orc_metadata SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(orc_metadata PUBLIC libprotobuf-c.a)

add_plugin(orc esqlake_common orc_metadata)
