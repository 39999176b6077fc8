add_plugin(flight esqlake_flight esqlake_arrow)
