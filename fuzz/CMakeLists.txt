# Built only on request. With a compiler other than clang, it mutates without seeing coverage.
set(ESQLAKE_LIBFUZZER -fsanitize=fuzzer CACHE STRING "What links libFuzzer")

sources_in(sources .)
add_executable(esqlake-fuzz EXCLUDE_FROM_ALL ${sources})
target_link_libraries(esqlake-fuzz PRIVATE ${ESQLAKE_LIBFUZZER} esqlake_server esqlake_shared snappy)
set_target_properties(esqlake-fuzz PROPERTIES LINKER_LANGUAGE CXX)
