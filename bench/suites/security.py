"""Queries in the manner of detection rules and threat hunts: filter, group, count distinct values,
filter again."""

import re

from bench.model import Override, Query

FIELD = re.compile(r"\b(event|host|user|process|source|destination|file)((?:\.[a-z_]+)+)")


def hunt(name: str, esql: str, sql: str, **peers: Override) -> Query:
    """Gives each peer its spelling of a nested field, and of the time."""
    sql = sql.replace("@timestamp", '"@timestamp"')

    def spelt(peer: str, pattern: str) -> Override:
        text = Query(name, esql, sql, **peers).for_peer(peer)  # type: ignore[arg-type]
        if not isinstance(text, str):
            return text
        return FIELD.sub(
            lambda m: f'"{m[1]}"' + "".join(pattern.format(p) for p in m[2][1:].split(".")), text
        )

    return Query(
        name,
        f"FROM $events | {esql}",
        sql,
        duckdb=spelt("duckdb", ".{}"),
        polars=spelt("polars", ".{}"),
        datafusion=spelt("datafusion", "['{}']"),
        clickhouse=spelt("clickhouse", ".{}"),
    )


SECOND_WEEK = "2026-03-08"

QUERIES = [
    hunt(
        "brute_force",
        """WHERE event.category == "authentication" AND event.outcome == "failure"
        | STATS n = COUNT(), users = COUNT_DISTINCT(user.name), MIN(@timestamp), MAX(@timestamp)
            BY source.ip | WHERE n >= 5 AND users > 2""",
        """SELECT count(*) AS n, count(DISTINCT user.name) AS users, min(@timestamp) AS lo,
            max(@timestamp) AS hi, source.ip AS ip FROM $events
        WHERE event.category = 'authentication' AND event.outcome = 'failure'
        GROUP BY source.ip HAVING count(*) >= 5 AND count(DISTINCT user.name) > 2""",
    ),
    hunt(
        "rare_parents",
        f"""WHERE @timestamp >= "{SECOND_WEEK}" AND host.os.type == "windows"
            AND event.action == "start" AND process.name IS NOT NULL
        | STATS hosts = COUNT_DISTINCT(host.name), COUNT() BY process.name, process.parent.name
        | WHERE hosts <= 600""",
        f"""SELECT count(DISTINCT host.name) AS hosts, count(*) AS n, process.name AS child,
            process.parent.name AS mother FROM $events
        WHERE @timestamp >= TIMESTAMP '{SECOND_WEEK} 00:00:00' AND host.os.type = 'windows'
            AND event.action = 'start' AND process.name IS NOT NULL
        GROUP BY child, mother HAVING count(DISTINCT host.name) <= 600""",
    ),
    hunt(
        "encoded_commands",
        """WHERE TO_LOWER(process.name) IN ("powershell.exe", "cmd.exe")
            AND TO_LOWER(process.command_line) LIKE "* -enc *"
        | KEEP @timestamp, event.id, host.name, user.name, process.command_line""",
        """SELECT @timestamp, event.id AS id, host.name AS h, user.name AS u,
            process.command_line AS c FROM $events
        WHERE lower(process.name) IN ('powershell.exe', 'cmd.exe')
            AND lower(process.command_line) LIKE '% -enc %'""",
    ),
    hunt(
        "many_patterns",
        """WHERE process.command_line LIKE "*curl*http://*.sh"
            OR process.command_line LIKE "*wget*http://*"
            OR process.command_line LIKE "*certutil*http*" OR process.command_line LIKE "*/nc -v*"
            OR process.command_line LIKE "*rundll32*Users*.ps1"
        | STATS COUNT(), COUNT_DISTINCT(host.name) BY process.executable""",
        """SELECT count(*) AS n, count(DISTINCT host.name) AS h, process.executable AS e
        FROM $events WHERE process.command_line LIKE '%curl%http://%.sh'
            OR process.command_line LIKE '%wget%http://%'
            OR process.command_line LIKE '%certutil%http%' OR process.command_line LIKE '%/nc -v%'
            OR process.command_line LIKE '%rundll32%Users%.ps1' GROUP BY e""",
    ),
    hunt(
        "port_scan",
        """WHERE event.category == "network"
        | STATS ports = COUNT_DISTINCT(destination.port), peers = COUNT_DISTINCT(destination.ip)
            BY source.ip, hour = DATE_TRUNC(1 hour, @timestamp)
        | WHERE ports >= 4 AND peers >= 10""",
        """SELECT * FROM (SELECT count(DISTINCT destination.port) AS ports,
            count(DISTINCT destination.ip) AS peers, source.ip AS ip,
            date_trunc('hour', @timestamp) AS h FROM $events WHERE event.category = 'network'
        GROUP BY ip, h) t WHERE ports >= 4 AND peers >= 10""",
        datafusion=None,  # it takes 90 times as long as the fastest: minutes, at 50M rows
        clickhouse={
            "date_trunc('hour', \"@timestamp\")": 'toDateTime64(toStartOfHour("@timestamp"), 3)'
        },
    ),
    hunt(
        "exfiltration",
        """WHERE CIDR_MATCH(source.ip::ip, "10.0.0.0/8")
            AND NOT CIDR_MATCH(destination.ip::ip, "10.0.0.0/8", "127.0.0.0/8")
        | STATS sent = SUM(destination.bytes), COUNT() BY host.name, destination.ip
        | SORT sent DESC, host.name | LIMIT 50""",
        """SELECT sum(destination.bytes) AS sent, count(*) AS n, host.name AS h,
            destination.ip AS ip
        FROM $events WHERE source.ip LIKE '10.%' AND destination.ip NOT LIKE '10.%'
            AND destination.ip NOT LIKE '127.%' GROUP BY h, ip ORDER BY sent DESC, h LIMIT 50""",
    ),
    hunt(
        "values_by_user",
        """WHERE event.category == "process" AND process.parent.name IN ("sshd", "bash", "cron")
        | STATS names = VALUES(process.name), systems = VALUES(host.os.type), n = COUNT()
            BY user.name
        | EVAL names = MV_CONCAT(MV_SORT(names), ","), systems = MV_COUNT(systems)
        | KEEP names, systems, n, user.name""",
        """SELECT array_to_string(array_sort(array_agg(DISTINCT process.name)), ',') AS names,
            count(DISTINCT host.os.type) AS systems, count(*) AS n, user.name AS u FROM $events
        WHERE event.category = 'process' AND process.parent.name IN ('sshd', 'bash', 'cron')
        GROUP BY u""",
        clickhouse={
            "array_to_string(array_sort(": "arrayStringConcat(arraySort(",
            "array_agg(DISTINCT": "groupUniqArray(",
        },
        polars={"array_sort(": "(", "process.name))": "process.name ORDER BY process.name))"},
    ),
    hunt(
        "failure_ratio",
        """WHERE event.category IN ("authentication", "network")
        | EVAL failed = CASE(event.outcome == "failure", 1, 0)
        | STATS bad = SUM(failed), n = COUNT(), first = MIN(@timestamp) BY user.name, host.os.type
        | WHERE bad * 8 > n""",
        """SELECT * FROM (SELECT sum(CASE WHEN event.outcome = 'failure' THEN 1 ELSE 0 END) AS bad,
            count(*) AS n, min(@timestamp) AS lo, user.name AS u, host.os.type AS o FROM $events
        WHERE event.category IN ('authentication', 'network') GROUP BY u, o) t WHERE bad * 8 > n""",
    ),
    hunt(
        "parsed_logins",
        """WHERE STARTS_WITH(message, "Failed")
        | DISSECT message "%{} password for %{who} from %{address} port %{}"
        | STATS n = COUNT_DISTINCT(address) BY who | SORT n DESC, who | LIMIT 20""",
        """SELECT count(DISTINCT split_part(message, ' ', 6)) AS n,
            split_part(message, ' ', 4) AS who
        FROM $events WHERE message LIKE 'Failed%' GROUP BY who ORDER BY n DESC, who LIMIT 20""",
        clickhouse={
            "split_part(message, ' ', 6)": "splitByChar(' ', assumeNotNull(message))[6]",
            "split_part(message, ' ', 4)": "splitByChar(' ', assumeNotNull(message))[4]",
        },
    ),
    hunt(
        "path_shapes",
        """WHERE file.path IS NOT NULL | EVAL shape = REPLACE(TO_LOWER(file.path), "[0-9]+", "#")
        | STATS COUNT(), COUNT_DISTINCT(host.name) BY shape""",
        """SELECT count(*) AS n, count(DISTINCT host.name) AS h,
            regexp_replace(lower(file.path), '[0-9]+', '#', 'g') AS shape FROM $events
        WHERE file.path IS NOT NULL GROUP BY shape""",
        clickhouse={"regexp_replace": "replaceRegexpAll", ", 'g'": ""},
        polars=lambda pl, events: (
            events.select(
                path=pl.col("file").struct.field("path"), h=pl.col("host").struct.field("name")
            )
            .drop_nulls("path")
            .group_by(pl.col("path").str.to_lowercase().str.replace_all("[0-9]+", "#"))
            .agg(n=pl.len(), h=pl.n_unique("h"))
            .select("n", "h", "path")
        ),
    ),
    hunt(
        "arguments",
        """WHERE process.name == "curl" | MV_EXPAND process.args
        | WHERE STARTS_WITH(process.args, "http") | STATS n = COUNT() BY process.args
        | SORT n DESC, process.args | LIMIT 20""",
        """SELECT count(*) AS n, a FROM
            (SELECT unnest(process.args) AS a FROM $events WHERE process.name = 'curl') t
        WHERE a LIKE 'http%' GROUP BY a ORDER BY n DESC, a LIMIT 20""",
        clickhouse={"unnest": "arrayJoin"},
    ),
    hunt(
        "latest_of_a_user",
        """WHERE user.name == "archive700" AND event.outcome == "failure"
        | SORT @timestamp DESC | LIMIT 20
        | KEEP @timestamp, event.id, event.category, process.command_line, source.ip, message""",
        """SELECT @timestamp, event.id AS id, event.category AS c, process.command_line AS l,
            source.ip AS ip, message FROM $events
        WHERE user.name = 'archive700' AND event.outcome = 'failure'
        ORDER BY @timestamp DESC LIMIT 20""",
    ),
]
