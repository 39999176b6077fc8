# What formats share. A plugin takes only the objects that it uses.
file(GLOB common_sources CONFIGURE_DEPENDS *.c)
add_library(esqlake_common STATIC ${common_sources})
target_include_directories(esqlake_common PUBLIC ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(esqlake_common PUBLIC esqlake_sdk ${CMAKE_DL_LIBS})

# Linked statically: each shared library would add to every query's start-up, used or not.
target_link_libraries(esqlake_common PUBLIC
  libzstd.a liblz4.a libdeflate.a libbrotlidec.a libbrotlicommon.a libprotobuf-c.a)
