add_plugin(arrow esqlake_common)
