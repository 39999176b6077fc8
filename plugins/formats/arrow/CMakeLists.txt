add_plugin(arrow esqlake_arrow)
