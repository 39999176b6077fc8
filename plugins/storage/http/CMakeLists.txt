add_plugin(http esqlake_http)
