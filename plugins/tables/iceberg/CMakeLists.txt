# Two plugins share this, so that only a table from a catalog loads libcurl.
file(GLOB iceberg_sources CONFIGURE_DEPENDS *.c)
add_library(esqlake_iceberg STATIC ${iceberg_sources})
target_link_libraries(esqlake_iceberg PUBLIC esqlake_common jansson)

add_subdirectory(by_location)
add_subdirectory(by_catalog)
