add_plugin(parquet esqlake_common)
