add_messages(flight_sql_messages flight/sql.proto)

# All but main(), so that the fuzzer can link it too.
sources_in(server_sources .)
list(FILTER server_sources EXCLUDE REGEX "/main\\.c$")
add_library(esqlake_server STATIC ${server_sources})
target_link_libraries(esqlake_server PUBLIC esqlake_apps esqlake_flight esqlake_arrow esqlake_sdk
  flight_sql_messages microhttpd jansson deflate)

add_program(esqlake-serve SOURCES main.c LIBRARIES esqlake_server)

file(GLOB console_files CONFIGURE_DEPENDS console/*)
set_source_files_properties(http/console.c PROPERTIES
  OBJECT_DEPENDS "${console_files}"
  COMPILE_DEFINITIONS CONSOLE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/console")
