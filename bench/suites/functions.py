"""A sweep over the functions, to find any that is out of line with its family."""

import re

from bench.model import Query, Suite

# `latency + 0`, BYTE_LENGTH, MV_COUNT and COUNT cost little more than reading their columns.
OVER_LOGS = r"""
    latency + 0; ABS(latency); ACOS(1 / (latency + 1)); ATAN2(latency, 2); CBRT(latency);
    CEIL(latency); CLAMP(latency, 5.0, 50.0); COPY_SIGN(latency, -1); COS(latency); EXP(-latency);
    GREATEST(bytes, user_id); HYPOT(latency, 3); LOG(2, latency); LOG10(latency); POW(latency, 1.5);
    ROUND(latency, 1); ROUND_TO(bytes, 0, 1000, 10000); SCALB(latency, 2); SIGNUM(latency);
    SQRT(latency); TANH(latency); bytes % 7; COALESCE(user_id, 0);
    TO_INTEGER(latency); TO_LONG(latency); TO_UNSIGNED_LONG(bytes); TO_BOOLEAN(bytes);
    TO_STRING(latency); TO_STRING(request_id); TO_STRING(ts); TO_DOUBLE(TO_STRING(latency));
    TO_DATETIME(TO_STRING(ts)); TO_DATE_NANOS(ts); TO_IP(client_ip); TO_VERSION(client_ip);
    DATE_DIFF("day", ts, NOW()); DATE_EXTRACT("hour_of_day", ts); DATE_FORMAT("dd/MMM/yyyy", ts);
    DATE_PARSE("yyyy-MM-dd", DATE_FORMAT("yyyy-MM-dd", ts)); DATE_TRUNC(1 month, ts); DAY_NAME(ts);
    MONTH_NAME(ts); ts + 1 month;
    BYTE_LENGTH(message); LENGTH(message); CONCAT(host, message); CONTAINS(message, "reset");
    ENDS_WITH(message, "7"); STARTS_WITH(message, "lamp"); LEFT(message, 9); RIGHT(message, 9);
    LOCATE(message, "ms"); TRIM(message); REPEAT(message, 2); REVERSE(message); SPLIT(message, " ");
    SUBSTRING(message, 5, 9); TO_LOWER(message); TO_UPPER(message); REPLACE(message, "rate", "r");
    message LIKE "*from*worker 1?"; message RLIKE "[a-m].*[0-9]{2} ms.*"; MATCH(message, "timeout");
    MATCH_PHRASE(message, "rate limit"); TO_BASE64(message); FROM_BASE64(TO_BASE64(message));
    URL_ENCODE(message); URL_DECODE(message); MD5(message); SHA1(message); SHA256(message);
    JSON_EXTRACT(CONCAT("{\"a\":\"", message, "\"}"), "a");
    CIDR_MATCH(TO_IP(client_ip), "10.0.0.0/8"); IP_PREFIX(TO_IP(client_ip), 24, 64)
"""
OVER_TAGGED = """
    MV_COUNT(tags); MV_APPEND(tags, tags); MV_AVG(scores); MV_CONCAT(tags, ","); MV_DEDUPE(tags);
    MV_CONTAINS(tags, "lamp-3"); MV_FIRST(tags); MV_INTERSECTION(tags, ["lamp-3", "rug-1"]);
    MV_MAX(tags); MV_MEDIAN(scores); MV_PERCENTILE(scores, 90); MV_SLICE(tags, 1, 2); MV_SORT(tags);
    MV_SUM(scores); MV_UNION(tags, "sale"); MV_ZIP(tags, tags)
"""
AGGREGATES = """
    COUNT(latency); SUM(latency); MIN(message); STD_DEV(latency); WEIGHTED_AVG(latency, bytes);
    MEDIAN_ABSOLUTE_DEVIATION(latency); TOP(latency, 5, "desc"); FIRST(bytes, ts);
    SAMPLE(bytes, 5); PRESENT(user_id); COUNT_DISTINCT(user_id, 3000)
"""


def sweep(calls: str, template: str) -> list[Query]:
    texts = [call.strip() for call in calls.split(";")]
    return [
        Query(re.sub(r"\W+", "_", text).strip("_").lower()[:24], template % text) for text in texts
    ]


SUITE = Suite(
    "functions",
    "One function at a time, over 10M rows; the multivalue functions over 5M rows of 15M tags.",
    layouts=("pyarrow",),
    queries=[
        *sweep(OVER_LOGS, "FROM $logs | EVAL v = %s | STATS COUNT(v)"),
        *sweep(OVER_TAGGED, "FROM $tagged | EVAL v = %s | STATS COUNT(v)"),
        *sweep(AGGREGATES, "FROM $logs | STATS %s BY host"),
    ],
    peers=(),
    runs=1,
)
