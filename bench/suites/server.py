"""The HTTP server, against DuckDB inside the client's own process."""

from bench.model import Query, Suite
from bench.suites import footprint, python

SMALL = Suite(
    "http",
    "Queries over 1,000 rows: a request and its parsed JSON, against DuckDB in the process.",
    layouts=("pyarrow", "csv", "ndjson"),
    queries=[
        *footprint.STARTUP.queries,
        Query(
            "count",
            "FROM $logs_1k | STATS COUNT(*)",
            "SELECT count(*) FROM $logs_1k",
            layouts=("pyarrow",),
        ),
        Query(
            "top",
            "FROM $logs_1k | SORT request_id | LIMIT 50 | KEEP request_id, service, url, latency",
            "SELECT request_id, service, url, latency FROM $logs_1k ORDER BY request_id LIMIT 50",
            layouts=("pyarrow",),
        ),
    ],
    peers=("duckdb",),
    goal=1,
    runs=200,
    least_seconds=0,
    interfaces=("http",),
)

NO_DATES = "request_id, service, host, method, url, status, bytes, latency, message"
LARGE = Suite(
    "http_rows",
    "2M rows of logs over HTTP. DuckDB writes the same file or, for Arrow and JSON, makes a table.",
    layouts=("pyarrow",),
    queries=[
        *(
            Query(name, "FROM $logs_2m", "SELECT * FROM $logs_2m", export=name)
            for name in ("csv", "ndjson", "parquet")
        ),
        Query(
            "arrow",
            "FROM $logs_2m",
            "SELECT * FROM $logs_2m",
            wire_format="arrow",
            digest=python.DIGEST,
        ),
        Query(
            "json",
            f"FROM $logs_2m | KEEP {NO_DATES}",
            f"SELECT {NO_DATES} FROM $logs_2m",
            digest="""SELECT count(*), sum(request_id % 1000003), sum(status), sum(bytes),
            sum(latency), sum(hash(service, host, method, url, message) % 1000003) FROM answer""",
        ),
    ],
    peers=("duckdb",),
    interfaces=("http",),
)
