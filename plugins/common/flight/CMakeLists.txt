add_messages(flight_messages flight.proto)

sources_in(sources .)
add_library(esqlake_flight STATIC ${sources})
target_link_libraries(esqlake_flight PUBLIC esqlake_common flight_messages nghttp2 ssl crypto)
