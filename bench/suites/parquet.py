"""The main job: filters, groups and top-N over Parquet."""

from bench.model import Query, Suite
from bench.tables import NEEDLE

QUERIES = [
    Query(
        "recent_errors",
        """FROM $logs | WHERE ts > "2026-04-04T00:00:00Z" AND status >= 500
        | STATS n = COUNT(*) BY service | SORT n DESC, service""",
        """SELECT count(*) AS n, service FROM $logs
        WHERE ts > TIMESTAMP '2026-04-04 00:00:00' AND status >= 500
        GROUP BY service ORDER BY n DESC, service""",
    ),
    Query(
        "filter_count",
        'FROM $logs | WHERE status == 404 AND method == "GET" | STATS COUNT(*)',
        "SELECT count(*) FROM $logs WHERE status = 404 AND method = 'GET'",
    ),
    Query(
        "filter_sum",
        """FROM $logs | WHERE status IN (500, 503, 504) OR latency > 1000
        | STATS COUNT(*), SUM(bytes)""",
        "SELECT count(*), sum(bytes) FROM $logs WHERE status IN (500, 503, 504) OR latency > 1000",
    ),
    Query(
        "sum_two",
        "FROM $logs | STATS SUM(bytes), AVG(latency)",
        "SELECT sum(bytes), avg(latency) FROM $logs",
        floor=("bytes", "latency"),
    ),
    Query(
        "needle",
        f"FROM $logs | WHERE request_id == {NEEDLE} | KEEP ts, url, status",
        f"SELECT ts, url, status FROM $logs WHERE request_id = {NEEDLE}",
        floor=("request_id",),
    ),
    Query(
        "time_window",
        """FROM $logs | WHERE ts >= "2026-03-17T09:00:00Z" AND ts < "2026-03-17T15:00:00Z"
        | STATS COUNT(*), AVG(latency) BY host""",
        """SELECT count(*), avg(latency), host FROM $logs
        WHERE ts >= TIMESTAMP '2026-03-17 09:00:00' AND ts < TIMESTAMP '2026-03-17 15:00:00'
        GROUP BY host""",
    ),
    Query(
        "group_small",
        "FROM $logs | STATS COUNT(*) BY service, status",
        "SELECT count(*), service, status FROM $logs GROUP BY service, status",
    ),
    Query(
        "group_measures",
        "FROM $logs | STATS COUNT(*), SUM(bytes), AVG(latency), MAX(latency) BY host",
        """SELECT count(*), sum(bytes), avg(latency) AS mean, max(latency) AS worst, host
        FROM $logs GROUP BY host""",
    ),
    Query(
        "group_user",
        "FROM $logs | STATS total = SUM(bytes) BY user_id | SORT total DESC | LIMIT 10",
        """SELECT sum(bytes) AS total, user_id FROM $logs GROUP BY user_id
        ORDER BY total DESC LIMIT 10""",
    ),
    Query(
        "group_url",
        "FROM $logs | STATS n = COUNT(*) BY url | SORT n DESC, url | LIMIT 10",
        "SELECT count(*) AS n, url FROM $logs GROUP BY url ORDER BY n DESC, url LIMIT 10",
    ),
    Query(
        "group_address",
        """FROM $logs | STATS n = COUNT(*) BY client_ip, method
        | SORT n DESC, client_ip, method | LIMIT 10""",
        """SELECT count(*) AS n, client_ip, method FROM $logs GROUP BY client_ip, method
        ORDER BY n DESC, client_ip, method LIMIT 10""",
    ),
    Query(
        "hourly",
        "FROM $logs | STATS n = COUNT(*), SUM(bytes) BY hour = BUCKET(ts, 1 hour) | SORT hour",
        """SELECT count(*), sum(bytes), date_trunc('hour', ts) AS hour FROM $logs
        GROUP BY hour ORDER BY hour""",
        polars=lambda pl, logs: (
            logs.group_by(pl.col("ts").dt.truncate("1h"))
            .agg(pl.len(), pl.sum("bytes"))
            .select("len", "bytes", "ts")
            .sort("ts")
        ),
        clickhouse={"date_trunc('hour', ts)": "toDateTime64(toStartOfHour(ts), 0)"},
    ),
    Query(
        "latency_histogram",
        "FROM $logs | STATS COUNT(*) BY BUCKET(latency, 50.0)",
        "SELECT count(*), floor(latency / 50) * 50 AS bucket FROM $logs GROUP BY bucket",
    ),
    Query(
        "distinct_users",
        "FROM $logs | STATS COUNT_DISTINCT(user_id)",
        "SELECT count(DISTINCT user_id) FROM $logs",
    ),
    Query(
        "distinct_urls",
        "FROM $logs | STATS COUNT_DISTINCT(url) BY service",
        "SELECT count(DISTINCT url), service FROM $logs GROUP BY service",
    ),
    Query(
        "like",
        'FROM $logs | WHERE message LIKE "*timeout*" | STATS COUNT(*) BY service',
        "SELECT count(*), service FROM $logs WHERE message LIKE '%timeout%' GROUP BY service",
    ),
    Query(
        "string_functions",
        "FROM $logs | STATS AVG(LENGTH(url)) BY section = TO_UPPER(SUBSTRING(url, 2, 4))",
        """SELECT avg(length(url)), upper(substring(url, 2, 4)) AS section FROM $logs
        GROUP BY section""",
    ),
    Query(
        "case",
        """FROM $logs | EVAL outcome = CASE(status >= 500, "failed", latency > 200, "slow", "good")
        | STATS COUNT(*) BY outcome, method""",
        """SELECT count(*), CASE WHEN status >= 500 THEN 'failed' WHEN latency > 200 THEN 'slow'
        ELSE 'good' END AS outcome, method FROM $logs GROUP BY outcome, method""",
    ),
    Query(
        "top_rows",
        "FROM $logs | SORT latency DESC | LIMIT 20 | KEEP ts, host, url, status, latency",
        "SELECT ts, host, url, status, latency FROM $logs ORDER BY latency DESC LIMIT 20",
    ),
    Query(
        "partition_filter",
        """FROM $logs | WHERE day >= "2026-03-29" AND service == "checkout"
        | STATS COUNT(*), SUM(bytes) BY status""",
        """SELECT count(*), sum(bytes), status FROM $logs
        WHERE day >= '2026-03-29' AND service = 'checkout' GROUP BY status""",
        layouts=("hive",),
    ),
    Query(
        "tpch_1",
        """FROM $lineitem | WHERE l_shipdate <= "1998-09-02"
        | EVAL net = l_extendedprice * (1 - l_discount)
        | STATS SUM(l_quantity), SUM(l_extendedprice), SUM(net), SUM(net * (1 + l_tax)),
            AVG(l_quantity), AVG(l_extendedprice), AVG(l_discount), COUNT(*)
            BY l_returnflag, l_linestatus
        | SORT l_returnflag, l_linestatus""",
        """SELECT sum(l_quantity) AS a, sum(l_extendedprice) AS b,
            sum(l_extendedprice * (1 - l_discount)) AS c,
            sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS d,
            avg(l_quantity) AS e, avg(l_extendedprice) AS f, avg(l_discount) AS g, count(*),
            l_returnflag, l_linestatus
        FROM $lineitem WHERE l_shipdate <= DATE '1998-09-02'
        GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus""",
        # Its averages of decimals have too few digits.
        datafusion={f"avg(l_{c})": f"avg(l_{c}::DOUBLE)" for c in ("quantity", "discount")},
    ),
    Query(
        "tpch_6",
        """FROM $lineitem | WHERE l_shipdate >= "1994-01-01" AND l_shipdate < "1995-01-01"
            AND l_discount >= 0.05 AND l_discount <= 0.07 AND l_quantity < 24
        | STATS SUM(l_extendedprice * l_discount)""",
        """SELECT sum(l_extendedprice * l_discount) FROM $lineitem
        WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
            AND l_discount >= 0.05 AND l_discount <= 0.07 AND l_quantity < 24""",
    ),
    Query(
        "large_orders",
        """FROM $lineitem | STATS quantity = SUM(l_quantity) BY l_orderkey
        | WHERE quantity > 300 | SORT l_orderkey""",
        """SELECT sum(l_quantity) AS quantity, l_orderkey FROM $lineitem GROUP BY l_orderkey
        HAVING sum(l_quantity) > 300 ORDER BY l_orderkey""",
    ),
    Query(
        "late_shipments",
        """FROM $lineitem | WHERE l_shipmode IN ("MAIL", "SHIP") AND l_commitdate < l_receiptdate
            AND l_shipdate < l_commitdate
        | STATS COUNT(*) BY l_shipmode, l_shipinstruct""",
        """SELECT count(*), l_shipmode, l_shipinstruct FROM $lineitem
        WHERE l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate
            AND l_shipdate < l_commitdate
        GROUP BY l_shipmode, l_shipinstruct""",
    ),
]

SUITE = Suite(
    "parquet",
    "10M rows of web logs, and TPC-H's lineitem at scale factor 1.",
    layouts=("pyarrow", "duckdb", "hive"),
    queries=QUERIES,
    goal=2,
)
