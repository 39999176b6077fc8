"""Times esqlake beside DuckDB, Polars, DataFusion and ClickHouse. Run it as `python -m bench`."""
