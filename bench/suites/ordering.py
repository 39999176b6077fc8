"""Sorting, ranking and percentiles, in memory and past a memory limit."""

from bench.model import Query, Suite


def sort(name: str, columns: str, keys: str, limit: int = 0) -> Query:
    tail = f"LIMIT {limit}" if limit else ""
    return Query(
        name,
        f"FROM $logs | SORT {keys} {tail and '| ' + tail} | KEEP {columns}",
        f"SELECT {columns} FROM $logs ORDER BY {keys} {tail}",
    )


ORDERING = Suite(
    "ordering",
    "Full sorts, large top-N, first rows by key and exact percentiles, over 10M rows.",
    layouts=("pyarrow",),
    queries=[
        sort("by_long", "request_id, bytes", "request_id"),
        sort("by_double", "latency", "latency DESC"),
        sort("by_address", "client_ip", "client_ip"),
        sort("by_text", "message, request_id", "message, request_id"),
        sort("by_four_keys", "service, status, ts, request_id", "service, status, ts, request_id"),
        sort("top_200k", "request_id, url, bytes", "bytes DESC, request_id", limit=200_000),
        Query(
            "limit_by",
            """FROM $logs | SORT latency DESC, request_id | LIMIT 3 BY host
            | KEEP host, latency, request_id""",
            """SELECT host, latency, request_id FROM (
                SELECT host, latency, request_id,
                row_number() OVER (PARTITION BY host ORDER BY latency DESC, request_id) AS place
                FROM $logs) AS t WHERE place <= 3""",
        ),
        Query(
            "median",
            "FROM $logs | STATS MEDIAN(latency)",
            "SELECT quantile_cont(latency, 0.5) FROM $logs",
            clickhouse={"quantile_cont(latency, 0.5)": "quantileExactInclusive(0.5)(latency)"},
        ),
        Query(
            "percentile_by_url",
            "FROM $logs | STATS p = PERCENTILE(bytes, 90) BY url | STATS AVG(p)",
            """SELECT avg(p) FROM (
                SELECT quantile_cont(bytes, 0.9) AS p FROM $logs GROUP BY url) AS t""",
            clickhouse={"quantile_cont(bytes, 0.9)": "quantileExactInclusive(0.9)(bytes)"},
        ),
    ],
    goal=2,
)

SPILL = Suite(
    "spill",
    "Several times the memory limit of 256 MB, where the peak should stay under 384 MB. DuckDB, "
    "which gives the answer, has no limit.",
    layouts=("pyarrow",),
    queries=[
        sort("sort", "request_id, ts, bytes, client_ip, message", "bytes, request_id"),
        Query(
            "stats_50m_keys",
            """FROM $logs | EVAL copy = [1, 2, 3, 4, 5] | MV_EXPAND copy
            | STATS n = COUNT(*), size = SUM(bytes) BY request_id, copy
            | STATS COUNT(*), MAX(n), SUM(size)""",
            """SELECT count(*), max(n), sum(size) FROM (
                SELECT count(*) AS n, sum(bytes) AS size
                FROM $logs, range(1, 6) AS copies(copy) GROUP BY request_id, copy)""",
        ),
    ],
    peers=("duckdb",),
    runs=2,
    options=("--memory-limit", "256MB"),
)
