# Built only on request. With a compiler other than clang, it mutates without seeing coverage.
set(ESQLAKE_LIBFUZZER -fsanitize=fuzzer CACHE STRING "What links libFuzzer")

set(server ${PROJECT_SOURCE_DIR}/apps/server)
sources_in(sources . ${server}/flight)
list(APPEND sources ${server}/fault.c ${server}/job.c ${server}/metrics.c ${server}/token.c)
add_executable(esqlake-fuzz EXCLUDE_FROM_ALL ${sources})
target_link_libraries(esqlake-fuzz PRIVATE ${ESQLAKE_LIBFUZZER} esqlake_apps esqlake_shared
  esqlake_flight esqlake_arrow flight_sql_messages jansson snappy)
set_target_properties(esqlake-fuzz PROPERTIES LINKER_LANGUAGE CXX)
