"""The rest of the language: joins, sorts, patterns, dates and multivalues."""

from bench.model import Query, Suite

TIMING = "in ([0-9]+) ms on worker ([0-9]+)"

QUERIES = [
    Query(
        "join_small",
        "FROM $logs | LOOKUP JOIN $hosts ON host | STATS COUNT(*), SUM(bytes) BY zone",
        """SELECT count(*), sum(bytes), zone FROM $logs l LEFT JOIN $hosts h USING (host)
        GROUP BY zone""",
    ),
    Query(
        "join_large",
        "FROM $logs | LOOKUP JOIN $users ON user_id | STATS COUNT(*), AVG(age) BY plan",
        """SELECT count(*), avg(age), plan FROM $logs l LEFT JOIN $users u USING (user_id)
        GROUP BY plan""",
    ),
    Query(
        "sort_numbers",
        "FROM $logs | SORT bytes DESC, request_id | KEEP bytes, request_id, status",
        "SELECT bytes, request_id, status FROM $logs ORDER BY bytes DESC, request_id",
    ),
    Query(
        "sort_strings",
        "FROM $logs_2m | SORT url, request_id | KEEP url, request_id, ts",
        "SELECT url, request_id, ts FROM $logs_2m ORDER BY url, request_id",
    ),
    Query(
        "rlike",
        """FROM $logs | WHERE message RLIKE ".*(timeout|reset) in [0-9]{3,} ms.*"
        | STATS COUNT(*) BY service""",
        """SELECT count(*), service FROM $logs
        WHERE regexp_like(message, '(timeout|reset) in [0-9]{3,} ms') GROUP BY service""",
        duckdb={"regexp_like": "regexp_matches"},
        clickhouse={"regexp_like": "match"},
    ),
    Query(
        "replace",
        'FROM $logs_2m | STATS COUNT(*) BY shape = REPLACE(url, "[0-9]+", "N")',
        """SELECT count(*), regexp_replace(url, '[0-9]+', 'N', 'g') AS shape FROM $logs_2m
        GROUP BY shape""",
        polars=lambda pl, logs_2m: (
            logs_2m.group_by(pl.col("url").str.replace_all("[0-9]+", "N"))
            .len()
            .select("len", "url")
        ),
        clickhouse={"regexp_replace": "replaceRegexpAll", ", 'g'": ""},
    ),
    Query(
        "dissect",
        'FROM $logs | DISSECT message "%{item} %{}" | STATS COUNT(*) BY item',
        "SELECT count(*), split_part(message, ' ', 1) AS item FROM $logs GROUP BY item",
        polars=lambda pl, logs: (
            logs.group_by(item=pl.col("message").str.splitn(" ", 2).struct[0])
            .len()
            .select("len", "item")
        ),
        clickhouse={"split_part": "substringIndex"},
    ),
    Query(
        "grok",
        """FROM $logs_2m | GROK message "in %{INT:took:int} ms on worker %{INT:worker:int}"
        | STATS SUM(took) BY worker""",
        f"""SELECT sum(parts[1]::INT), parts[2]::INT AS worker
        FROM (SELECT regexp_match(message, '{TIMING}') AS parts FROM $logs_2m) GROUP BY worker""",
        duckdb={
            "regexp_match": "regexp_extract",
            "+)')": "+)', ['took', 'worker'])",
            "parts[1]": "parts.took",
            "parts[2]": "parts.worker",
        },
        polars=lambda pl, logs_2m: (
            logs_2m.select(pl.col("message").str.extract_groups(TIMING))
            .unnest("message")
            .cast(pl.Int64)
            .group_by("2")
            .sum()
            .select("1", "2")
        ),
        clickhouse={"regexp_match": "extractGroups"},
    ),
    Query(
        "date_format",
        'FROM $logs_2m | STATS COUNT(*) BY minute = DATE_FORMAT("yyyy-MM-dd HH:mm", ts)',
        "SELECT count(*), strftime(ts, '%Y-%m-%d %H:%M') AS minute FROM $logs_2m GROUP BY minute",
        datafusion={"strftime": "to_char"},
        clickhouse={"strftime": "formatDateTime", "%M": "%i"},
    ),
    Query(
        "percentile",
        "FROM $logs | STATS MEDIAN(latency), PERCENTILE(latency, 99) BY service",
        """SELECT quantile_cont(latency, 0.5) AS median, quantile_cont(latency, 0.99) AS tail,
        service FROM $logs GROUP BY service""",
        clickhouse={
            f"quantile_cont(latency, {share})": f"quantileExactInclusive({share})(latency)"
            for share in (0.5, 0.99)
        },
    ),
    Query(
        "values",
        """FROM $logs_2m | STATS hosts = VALUES(host) BY url
        | STATS COUNT(*) BY size = MV_COUNT(hosts)""",
        """SELECT count(*), array_length(hosts) AS size
        FROM (SELECT array_agg(DISTINCT host) AS hosts FROM $logs_2m GROUP BY url) AS t
        GROUP BY size""",
        clickhouse={"array_length": "length", "array_agg(DISTINCT host)": "groupUniqArray(host)"},
    ),
    Query(
        "inline_stats",
        """FROM $logs | INLINE STATS usual = AVG(latency) BY host
        | WHERE latency > 20 * usual | STATS COUNT(*) BY service""",
        """SELECT count(*), service FROM $logs l
        JOIN (SELECT host, avg(latency) AS usual FROM $logs GROUP BY host) AS u USING (host)
        WHERE latency > 20 * usual GROUP BY service""",
    ),
    Query(
        "mv_expand",
        "FROM $tagged | MV_EXPAND tags | STATS COUNT(*), MAX(id) BY tags",
        """SELECT count(*), max(id), tag FROM (SELECT id, unnest(tags) AS tag FROM $tagged) AS t
        GROUP BY tag""",
        polars=lambda pl, tagged: (
            tagged.explode("tags")
            .group_by("tags")
            .agg(pl.len(), pl.max("id"))
            .select("len", "id", "tags")
        ),
        clickhouse={"unnest": "arrayJoin"},
    ),
    Query(
        "mv_functions",
        "FROM $tagged | STATS SUM(MV_MAX(scores)) BY size = MV_COUNT(tags)",
        "SELECT sum(list_max(scores)), array_length(tags) AS size FROM $tagged GROUP BY size",
        polars={"list_max": "array_upper"},
        clickhouse={"list_max": "arrayMax", "array_length": "length"},
    ),
]

SUITE = Suite(
    "language",
    "Joins, sorts, patterns, dates, percentiles and multivalues, over Parquet.",
    layouts=("pyarrow",),
    queries=QUERIES,
    goal=2,
)
