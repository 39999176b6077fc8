"""Reading CSV, NDJSON and ORC, and writing files."""

from dataclasses import replace

from bench.model import Query, Suite
from bench.tables import NEEDLE

GROUP = Query(
    "group",
    "FROM $logs_2m | STATS COUNT(*), AVG(latency) BY service, status",
    "SELECT count(*), avg(latency), service, status FROM $logs_2m GROUP BY service, status",
)
TIME_WINDOW = Query(
    "time_window",
    'FROM $logs_2m | WHERE ts >= "2026-04-01T00:00:00Z" | STATS COUNT(*) BY method',
    """SELECT count(*), method FROM $logs_2m
    WHERE ts >= TIMESTAMP '2026-04-01 00:00:00' GROUP BY method""",
)
LOGS = [
    GROUP,
    Query(
        "needle",
        f"FROM $logs_2m | WHERE request_id == {NEEDLE} | KEEP url, status",
        f"SELECT url, status FROM $logs_2m WHERE request_id = {NEEDLE}",
    ),
    Query(
        "like",
        'FROM $logs_2m | WHERE message LIKE "*timeout*" | STATS SUM(bytes) BY host',
        "SELECT sum(bytes), host FROM $logs_2m WHERE message LIKE '%timeout%' GROUP BY host",
    ),
    Query(
        "top_rows",
        """FROM $logs_2m | SORT latency DESC | LIMIT 20
        | KEEP request_id, host, url, user_id, bytes, latency""",
        """SELECT request_id, host, url, user_id, bytes, latency FROM $logs_2m
        ORDER BY latency DESC LIMIT 20""",
    ),
    Query(
        "wide",
        "FROM $wide | STATS SUM(count_3), AVG(ratio_35) BY label_20",
        "SELECT sum(count_3), avg(ratio_35), label_20 FROM $wide GROUP BY label_20",
    ),
]
QUOTED = Query(
    "quoted",
    "FROM $quoted | STATS AVG(stars), SUM(LENGTH(review)) BY product",
    "SELECT avg(stars), sum(length(review)), product FROM $quoted GROUP BY product",
    datafusion=None,  # line breaks in fields need an option, which makes it read on one thread
)
NESTED = Query(
    "nested",
    """FROM $nested | WHERE http.response.status >= 400
    | STATS SUM(http.response.bytes) BY origin.host""",
    """SELECT sum(http.response.bytes), origin.host FROM $nested
    WHERE http.response.status >= 400 GROUP BY origin.host""",
    polars=lambda pl, nested: (
        nested.select(pl.col("http").struct["response"], pl.col("origin").struct["host"])
        .unnest("response")
        .filter(pl.col("status") >= 400)
        .group_by("host")
        .agg(pl.sum("bytes"))
        .select("bytes", "host")
    ),
)

# Polars and DataFusion leave the dates in JSON as text, which sorts as the dates do.
AS_TEXT = {"TIMESTAMP '2026-04-01 00:00:00'": "'2026-04-01'"}

CSV = Suite(
    "csv",
    "2M rows of logs; 200,000 rows of 120 columns; 1M rows of quoted text with line breaks.",
    layouts=("csv",),
    queries=[*LOGS, TIME_WINDOW, QUOTED, replace(GROUP, layouts=("csv.gz",))],
    goal=2,
)
NDJSON = Suite(
    "ndjson",
    "2M rows of logs; 200,000 rows of 120 keys; 1M rows of objects three deep.",
    layouts=("ndjson",),
    queries=[
        *LOGS,
        replace(TIME_WINDOW, polars=AS_TEXT, datafusion=AS_TEXT),
        NESTED,
        replace(GROUP, layouts=("ndjson.gz",)),
    ],
    goal=3,
)
ORC = Suite(
    "orc",
    "2M rows of logs, and 200,000 rows of 120 columns, with zstd. pyarrow reads for DuckDB.",
    layouts=("orc",),
    queries=[*LOGS, TIME_WINDOW],
    peers=("duckdb", "clickhouse"),
    goal=2,
)
EXPORT = Suite(
    "export",
    "10M rows of logs, from Parquet to a file. Parquet is written with zstd.",
    layouts=("pyarrow",),
    queries=[
        Query(name, "FROM $logs", "SELECT * FROM $logs", export=name)
        for name in ("csv", "ndjson", "parquet")
    ],
    peers=("duckdb",),
    goal=1.5,
    runs=2,
)
