"""String, pattern and multivalue functions, one at a time, beside their counterparts."""

from collections.abc import Callable
from typing import Any

from bench.model import Query, Suite


def compare(
    name: str,
    esql: str,
    duckdb: str | None,
    clickhouse: str,
    polars: Callable[[Any], Any] | None,
    reduce: str = "max",
    table: str = "logs",
) -> Query:
    """`esql` is an expression, or a command that makes `v`. `polars` gets the module."""
    command = esql if esql.startswith(("DISSECT", "GROK")) else f"EVAL v = {esql}"
    is_test = reduce == "count"
    total = "WHERE v | STATS COUNT(*)" if is_test else f"STATS {reduce}(v)"
    sql = (
        f"SELECT count(*) FROM ${table} WHERE %s"
        if is_test
        else f"SELECT {reduce}(%s) FROM ${table}"
    )

    def on_frame(pl: Any, **frames: Any) -> Any:
        assert polars
        return frames[table].select(getattr(polars(pl), "sum" if is_test else reduce)())

    return Query(
        name,
        f"FROM ${table} | {command} | {total}",
        sql % (duckdb or clickhouse),
        duckdb={} if duckdb else None,
        clickhouse=sql % clickhouse,
        polars=on_frame if polars else None,
    )


def message(pl: Any) -> Any:
    return pl.col("message").str


def tags(pl: Any) -> Any:
    return pl.col("tags").list


QUERIES = [
    compare(
        "length",
        "LENGTH(message)",
        "length(message)",
        "lengthUTF8(message)",
        lambda pl: message(pl).len_chars(),
        "sum",
    ),
    compare(
        "substring",
        "SUBSTRING(message, 5, 9)",
        "substring(message, 5, 9)",
        "substringUTF8(message, 5, 9)",
        lambda pl: message(pl).slice(4, 9),
    ),
    compare(
        "to_upper",
        "TO_UPPER(message)",
        "upper(message)",
        "upperUTF8(message)",
        lambda pl: message(pl).to_uppercase(),
    ),
    compare(
        "trim",
        "TRIM(message)",
        "trim(message)",
        "trimBoth(message)",
        lambda pl: message(pl).strip_chars(),
    ),
    compare(
        "concat",
        "CONCAT(host, message)",
        "host || message",
        "concat(host, message)",
        lambda pl: pl.col("host") + pl.col("message"),
    ),
    compare(
        "reverse",
        "REVERSE(message)",
        "reverse(message)",
        "reverseUTF8(message)",
        lambda pl: message(pl).reverse(),
        table="logs_2m",
    ),
    compare(
        "locate",
        'LOCATE(message, "ms")',
        "strpos(message, 'ms')",
        "positionUTF8(message, 'ms')",
        None,
        "sum",
    ),
    compare(
        "starts_with",
        'STARTS_WITH(message, "lamp")',
        "starts_with(message, 'lamp')",
        "startsWith(message, 'lamp')",
        lambda pl: message(pl).starts_with("lamp"),
        "count",
    ),
    compare(
        "like_list",
        'message LIKE ("*time*", "*rate*", "*login*")',
        "message LIKE '%time%' OR message LIKE '%rate%' OR message LIKE '%login%'",
        "multiSearchAny(message, ['time', 'rate', 'login'])",
        lambda pl: message(pl).contains_any(["time", "rate", "login"]),
        "count",
    ),
    compare(
        "rlike",
        'message RLIKE "[a-m].*[0-9]{2} ms.*"',
        "regexp_matches(message, '^[a-m].*[0-9]{2} ms')",
        "match(message, '^[a-m].*[0-9]{2} ms')",
        lambda pl: message(pl).contains("^[a-m].*[0-9]{2} ms"),
        "count",
    ),
    compare(
        "match",
        'MATCH(message::text, "origin")',
        r"regexp_matches(message, '(?i)\borigin\b')",
        "hasTokenCaseInsensitive(message, 'origin')",
        lambda pl: message(pl).contains(r"(?i)\borigin\b"),
        "count",
    ),
    compare(
        "replace_literal",
        'REPLACE(message, "request", "r")',
        "replace(message, 'request', 'r')",
        "replaceAll(message, 'request', 'r')",
        lambda pl: message(pl).replace_all("request", "r", literal=True),
    ),
    compare(
        "replace_class",
        'REPLACE(message, "[^a-z]", "")',
        "regexp_replace(message, '[^a-z]', '', 'g')",
        "replaceRegexpAll(message, '[^a-z]', '')",
        lambda pl: message(pl).replace_all("[^a-z]", ""),
        table="logs_200k",
    ),
    compare(
        "replace_group",
        'REPLACE(message, "in ([0-9]+) ms", "$1")',
        r"regexp_replace(message, 'in ([0-9]+) ms', '\1', 'g')",
        r"replaceRegexpAll(message, 'in ([0-9]+) ms', '\\1')",
        lambda pl: message(pl).replace_all("in ([0-9]+) ms", "$1"),
        table="logs_2m",
    ),
    compare(
        "split",
        'MV_LAST(SPLIT(message, " "))',
        "string_split(message, ' ')[-1]",
        "splitByChar(' ', message)[-1]",
        lambda pl: message(pl).split(" ").list.last(),
        table="logs_2m",
    ),
    compare(
        "to_base64",
        "TO_BASE64(message)",
        "base64(encode(message))",
        "base64Encode(message)",
        lambda pl: message(pl).encode("base64"),
        table="logs_2m",
    ),
    compare(
        "url_encode",
        "URL_ENCODE_COMPONENT(url)",
        "url_encode(url)",
        "encodeURLComponent(url)",
        None,
        table="logs_2m",
    ),
    compare(
        "url_decode",
        "URL_DECODE(url)",
        "url_decode(url)",
        "decodeURLFormComponent(url)",
        None,
        table="logs_2m",
    ),
    compare(
        "md5", "MD5(message)", "md5(message)", "lower(hex(MD5(message)))", None, table="logs_2m"
    ),
    compare(
        "sha256",
        "SHA256(message)",
        "sha256(message)",
        "lower(hex(SHA256(message)))",
        None,
        table="logs_2m",
    ),
    compare(
        "json_extract",
        r'JSON_EXTRACT(CONCAT("{\"a\":\"", message, "\",\"b\":\"", host, "\"}"), "b")',
        """json_extract_string(concat('{"a":"', message, '","b":"', host, '"}'), 'b')""",
        """JSONExtractString(concat('{"a":"', message, '","b":"', host, '"}'), 'b')""",
        None,
        table="logs_2m",
    ),
    compare(
        "cidr_match",
        'CIDR_MATCH(TO_IP(client_ip), "63.0.0.0/8")',
        None,
        "isIPAddressInRange(client_ip, '63.0.0.0/8')",
        None,
        "count",
        "logs_2m",
    ),
    compare(
        "mv_concat",
        'MV_CONCAT(tags, ",")',
        "array_to_string(tags, ',')",
        "arrayStringConcat(tags, ',')",
        lambda pl: tags(pl).join(","),
        table="tagged",
    ),
    compare(
        "mv_contains",
        'MV_CONTAINS(tags, "lamp-3")',
        "list_contains(tags, 'lamp-3')",
        "has(tags, 'lamp-3')",
        lambda pl: tags(pl).contains("lamp-3"),
        "count",
        "tagged",
    ),
    compare(
        "mv_dedupe",
        "MV_COUNT(MV_DEDUPE(tags))",
        "list_unique(tags)",
        "arrayUniq(tags)",
        None,
        "sum",
        "tagged",
    ),
    compare(
        "mv_sort",
        "MV_FIRST(MV_SORT(tags))",
        "list_sort(tags)[1]",
        "arraySort(tags)[1]",
        None,
        table="tagged",
    ),
]

SUITE = Suite(
    "strings",
    "One function at a time, reduced to one value, over 10M rows; the costly ones over fewer.",
    layouts=("pyarrow",),
    queries=QUERIES,
    peers=("duckdb", "polars", "clickhouse"),
    goal=2.0,
    runs=2,
)
