"""Parquet and CSV in an object store, where each request takes 30 ms longer."""

from dataclasses import replace

from bench.model import Suite
from bench.suites import formats, parquet

BY_NAME = {query.name: query for query in parquet.QUERIES}
SELECTIVE = ["time_window", "needle", "top_rows"]
FULL = ["group_small", "group_measures", "like"]

SUITE = Suite(
    "remote",
    "10M rows of logs in MinIO, as one file and as 1,000, behind a proxy that adds 30 ms a request.",
    layouts=("s3", "s3-small"),
    queries=[
        *(replace(BY_NAME[name], floor=(), layouts=()) for name in SELECTIVE + FULL),
        replace(formats.GROUP, layouts=("s3-csv",)),
    ],
    peers=("duckdb httpfs", "polars"),
    goal=2,
)
