find_program(PROTOC_C protoc-c REQUIRED)
add_custom_command(
  OUTPUT flight.pb-c.c flight.pb-c.h
  COMMAND ${PROTOC_C} --c_out=. --proto_path=${CMAKE_CURRENT_SOURCE_DIR} flight.proto
  DEPENDS flight.proto)
add_library(flight_messages STATIC flight.pb-c.c)
target_include_directories(flight_messages SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(flight_messages PUBLIC libprotobuf-c.a)

sources_in(sources .)
add_library(esqlake_flight STATIC ${sources})
target_include_directories(esqlake_flight PUBLIC ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(esqlake_flight PUBLIC esqlake_sdk flight_messages nghttp2 ssl crypto)
