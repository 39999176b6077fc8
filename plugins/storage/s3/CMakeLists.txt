add_plugin(s3 esqlake_http)
