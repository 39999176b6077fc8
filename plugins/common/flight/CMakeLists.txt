add_messages(flight_messages flight.proto)

sources_in(sources .)
add_library(esqlake_flight STATIC ${sources})
target_include_directories(esqlake_flight PUBLIC ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(esqlake_flight PUBLIC esqlake_sdk flight_messages nghttp2 ssl crypto)
