add_plugin(azure esqlake_http)
