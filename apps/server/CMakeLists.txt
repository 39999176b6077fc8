add_program(esqlake-serve esqlake_sdk microhttpd jansson)
