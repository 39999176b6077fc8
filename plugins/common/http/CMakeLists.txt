sources_in(sources .)
add_library(esqlake_http STATIC ${sources})
target_include_directories(esqlake_http PUBLIC ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(esqlake_http PUBLIC esqlake_common curl crypto expat jansson)
