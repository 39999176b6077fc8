# The command. It holds the core, which saves loading a library.
sources_in(cli_sources cli)
add_executable(esqlake ${cli_sources})
target_link_libraries(esqlake PRIVATE esqlake_core)
