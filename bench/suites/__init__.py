"""The suites, in the order in which they run."""

from bench.suites import (
    footprint,
    formats,
    functions,
    iceberg,
    language,
    ordering,
    parquet,
    python,
    remote,
    server,
    strings,
    workloads,
)

SUITES = [
    parquet.SUITE,
    footprint.STARTUP,
    language.SUITE,
    ordering.ORDERING,
    ordering.SPILL,
    functions.SUITE,
    strings.SUITE,
    formats.CSV,
    formats.NDJSON,
    formats.ORC,
    formats.EXPORT,
    remote.SUITE,
    iceberg.SUITE,
    python.QUERIES,
    python.ROWS,
    server.SMALL,
    server.LARGE,
    *workloads.SUITES,
    footprint.MEMORY,
]
