"""What a query costs apart from its rows: the time to start, and the memory to stream."""

from bench.model import Query, Suite

STARTUP = Suite(
    "startup",
    "A query over 1,000 rows, as a whole command on both sides.",
    layouts=("pyarrow", "csv", "ndjson"),
    queries=[
        Query(
            "small",
            "FROM $logs_1k | WHERE status >= 400 | STATS n = COUNT(*) BY service | SORT service",
            """SELECT count(*), service FROM $logs_1k WHERE status >= 400
            GROUP BY service ORDER BY service""",
        )
    ],
    peers=("duckdb command",),
    goal=5,
    runs=30,
    least_seconds=0,
)

STREAM = 'FROM $%s | EVAL slow = latency > 100 | WHERE status >= 500 AND method == "PUT"'
MEMORY = Suite(
    "memory",
    "A query that streams every column, over files ten times apart in size.",
    layouts=("pyarrow", "csv", "ndjson", "orc"),
    queries=[
        Query("200k_rows", STREAM % "logs_200k"),
        Query("2m_rows", STREAM % "logs_2m"),
        Query("10m_rows", STREAM % "logs", layouts=("pyarrow", "duckdb", "hive")),
    ],
    peers=(),
    runs=1,
)
