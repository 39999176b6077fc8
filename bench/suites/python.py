"""The Python package: what it adds to a query, and how fast it hands over many rows."""

from bench.model import Query, Suite
from bench.suites import footprint, parquet

SAMPLE = ("recent_errors", "sum_two", "group_small", "group_user", "like", "top_rows", "tpch_1")
QUERIES = Suite(
    "python",
    "Queries through the package, against the same through the command.",
    layouts=("pyarrow",),
    queries=[*footprint.STARTUP.queries, *(q for q in parquet.QUERIES if q.name in SAMPLE)],
    peers=("esqlake command",),
    goal=0.9,
    runs=10,
    least_seconds=0,
    interfaces=("python",),
)

DIGEST = """SELECT count(*), sum(epoch_ms(ts) % 1000003), sum(request_id % 1000003), count(user_id),
    sum(status), sum(bytes), sum(latency),
    sum(hash(service, host, method, url, client_ip, message) % 1000003) FROM answer"""
ROWS = Suite(
    "python_rows",
    "Every column of the logs, into memory in a Python process.",
    layouts=("pyarrow",),
    queries=[
        Query("1k_rows", "FROM $logs_1k", "SELECT * FROM $logs_1k", digest=DIGEST),
        Query("10m_rows", "FROM $logs", "SELECT * FROM $logs", digest=DIGEST),
    ],
    peers=("duckdb", "polars", "datafusion", "pyarrow"),
    runs=10,
    least_seconds=0,
    interfaces=("python",),
)
