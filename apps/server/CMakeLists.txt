add_messages(flight_sql_messages flight/sql.proto)
add_program(esqlake-serve esqlake_sdk microhttpd jansson deflate
  esqlake_flight esqlake_arrow flight_sql_messages)

file(GLOB console_files CONFIGURE_DEPENDS console/*)
set_source_files_properties(http/console.c PROPERTIES
  OBJECT_DEPENDS "${console_files}"
  COMPILE_DEFINITIONS CONSOLE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/console")
