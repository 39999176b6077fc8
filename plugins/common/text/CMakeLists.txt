sources_in(sources .)
add_library(esqlake_text STATIC ${sources})
target_include_directories(esqlake_text PUBLIC ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(esqlake_text PUBLIC esqlake_sdk PRIVATE isal zstd bz2)
