add_plugin(iceberg esqlake_iceberg)
