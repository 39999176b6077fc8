add_executable(api_test api/api_test.c)
target_include_directories(api_test PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(api_test PRIVATE esqlake_shared Threads::Threads)

# The tests build the example against installed files. This gives the linter its command.
add_library(example_plugin OBJECT ${PROJECT_SOURCE_DIR}/examples/plugin/lines.c)
target_link_libraries(example_plugin PRIVATE esqlake_sdk)

add_executable(allocation_sweep allocations/sweep.c allocations/failing_malloc.c)
target_include_directories(allocation_sweep PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(allocation_sweep PRIVATE esqlake_shared)
