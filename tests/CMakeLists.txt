add_executable(api_test api/api_test.c)
target_include_directories(api_test PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(api_test PRIVATE esqlake_shared Threads::Threads)
