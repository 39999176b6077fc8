sources_in(sources .)
add_library(esqlake_arrow STATIC ${sources})
target_link_libraries(esqlake_arrow PUBLIC esqlake_common)
