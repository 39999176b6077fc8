"""The suites, in the order in which they run."""

from bench.suites import footprint, formats, functions, language, parquet

SUITES = [
    parquet.SUITE,
    footprint.STARTUP,
    language.SUITE,
    functions.SUITE,
    formats.CSV,
    formats.NDJSON,
    formats.ORC,
    formats.EXPORT,
    footprint.MEMORY,
]
