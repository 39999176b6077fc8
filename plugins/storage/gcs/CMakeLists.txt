add_plugin(gcs esqlake_http)
