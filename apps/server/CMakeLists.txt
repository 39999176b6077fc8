add_messages(flight_sql_messages flight/sql.proto)
add_program(esqlake-serve esqlake_sdk microhttpd jansson
  esqlake_flight esqlake_arrow flight_sql_messages)
