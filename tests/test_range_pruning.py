"""Filters on a bucket or cast of a column skip row groups, and lose no row."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query

ROWS = 4000
START = 1_698_000_000_000  # the data crosses the end of summer time, 2023-10-29
STEP = 1_200_007


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    millis = [START + i * STEP for i in range(ROWS)]
    table = {
        "n": pa.array(range(-2000, 2000), pa.int32()),
        "ts": pa.array(millis, pa.timestamp("ms")),
        "us": pa.array([m * 1000 + 999 for m in millis], pa.timestamp("us")),
        "ns": pa.array([m * 1000_000 + 999_999 for m in millis], pa.timestamp("ns")),
        "epoch": millis,
        "big": [2**62 + i * 100 for i in range(ROWS)],
        "d": [i / 10 - 200 for i in range(ROWS)],
        "s": [f"{i:04}" for i in range(ROWS)],
    }
    path = tmp_path_factory.mktemp("ranges") / "t.parquet"
    pq.write_table(pa.table(table), path, row_group_size=7)
    return f'FROM "{path}"'


EXPRESSIONS = [
    *(f"DATE_TRUNC(1 day, {column})" for column in ("ts", "us", "ns", "epoch::date")),
    *(f"BUCKET(ts, {span})" for span in ("1 hour", "5 hours", "1 week", "1 month")),
    'BUCKET(ts, 100, "2023-10-01", "2023-12-01")',
    "BUCKET(n, 50)",
    "BUCKET(d, 0.3)",
    *("ns::date", "ts::date_nanos", "us::long", "ns::long", "ts::double"),
    *("big::double", "big::unsigned_long", "d::integer", "d::long", "s::text"),
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
@pytest.mark.parametrize("zone", ["UTC", "Europe/Rome"])
def test_same_rows_from_fewer_groups(source, expression, zone):
    start = f'SET time_zone = "{zone}"; {source} | EVAL x = {expression}'
    every = query(f"{start} | KEEP x")
    values = [value for [value] in every.rows]
    rng = random.Random(expression)
    for pivot in (values[468], rng.choice(values)):
        literal = f'"{pivot}"::{every.columns[0][1]}'
        if "unsigned" in expression or isinstance(pivot, float):
            literal = repr(pivot)
        equal = query(f"{start} | WHERE x == {literal} | STATS COUNT()", "--profile")
        assert equal.rows == [[values.count(pivot)]]
        assert equal.profile["row_groups_read"] < equal.profile["row_groups_total"]
        if len(str(pivot)) == len(str(values[0])) or not isinstance(pivot, str):
            for test, count in (
                (f"x <= {literal}", sum(value <= pivot for value in values)),
                (f"NOT x < {literal}", sum(value >= pivot for value in values)),
            ):
                assert query(f"{start} | WHERE {test} | STATS COUNT()").rows == [[count]]


def test_a_filter_on_the_buckets_of_stats(source):
    text = f'{source} | STATS n = COUNT() BY day = BUCKET(ts, 1 day) | WHERE day == "2023-11-01"'
    result = query(text, "--profile")
    assert result.rows == [[72, "2023-11-01T00:00:00.000Z"]]
    assert result.profile["row_groups_read"] <= 12


@pytest.mark.parametrize("operator", ["==", "!=", "<", "<=", ">", ">="])
def test_bounds_decide_a_comparison_outside_where(tmp_path, operator):
    numbers = [1.0, 2.0, 3.0, 3.0, 3.0, 4.0, 5.0, 6.0, 1.0, None, 1.0, float("nan")]
    whole = [int(n) if n and n == n else None for n in numbers]
    table = {"d": numbers, "n": whole, "s": [n and str(n) for n in whole]}
    pq.write_table(pa.table(table), tmp_path / "t.parquet", row_group_size=2)
    text = f"""FROM "{tmp_path}/t.parquet"
        | EVAL a = d {operator} 3, b = CASE(n {operator} 3, 1, 0), c = s {operator} "3"
        | KEEP a, b, c"""
    assert query(text).rows == query(text, "--pragma", "disable=all").rows


def test_a_decided_comparison_reads_no_values(source):
    text = f'{source} | STATS n = SUM(CASE(s == "none", 1, 0))'
    decided, plain = query(text), query(text, "--pragma", "disable=trust_full_matches")
    assert decided.rows == plain.rows == [[0]]
    assert decided.profile["bytes_read"] < plain.profile["bytes_read"]
