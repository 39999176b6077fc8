# The command. It holds the core, which saves loading a library, but sees only the public header.
sources_in(cli_sources cli)
add_executable(esqlake EXCLUDE_FROM_ALL ${cli_sources})
target_include_directories(esqlake PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(esqlake PRIVATE $<TARGET_OBJECTS:esqlake_core> $<LINK_ONLY:esqlake_core>)
