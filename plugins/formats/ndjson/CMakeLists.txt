add_plugin(ndjson esqlake_text)
