"""Parquet and CSV in an object store, where each request takes 30 ms longer."""

from dataclasses import replace

from bench.model import Suite
from bench.suites import formats, parquet

BY_NAME = {query.name: query for query in parquet.QUERIES}

# The peers take many seconds for each query on the small files.
ON_BOTH = ["time_window", "group_measures"]
ON_ONE_FILE = ["needle", "top_rows", "group_small", "like"]

SUITE = Suite(
    "remote",
    "10M rows of logs in MinIO, as one file and as 1,000; a proxy adds 30 ms to each request.",
    layouts=("s3", "s3-small"),
    queries=[
        *(replace(BY_NAME[name], layouts=()) for name in ON_BOTH),
        *(replace(BY_NAME[name], layouts=("s3",), floor=()) for name in ON_ONE_FILE),
        replace(formats.GROUP, layouts=("s3-csv",)),
    ],
    peers=("duckdb httpfs", "polars"),
    goal=2,
)
