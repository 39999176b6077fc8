# Built only on request. With a compiler other than clang, it mutates without seeing coverage.
set(ESQLAKE_LIBFUZZER -fsanitize=fuzzer CACHE STRING "What links libFuzzer")

sources_in(sources . ${PROJECT_SOURCE_DIR}/apps/server)
list(FILTER sources EXCLUDE REGEX "apps/server/(http/|main.c|settings.c)")
add_executable(esqlake-fuzz EXCLUDE_FROM_ALL ${sources})
target_link_libraries(esqlake-fuzz PRIVATE ${ESQLAKE_LIBFUZZER} esqlake_apps esqlake_shared
  esqlake_flight esqlake_arrow flight_sql_messages jansson snappy)
set_target_properties(esqlake-fuzz PROPERTIES LINKER_LANGUAGE CXX)
