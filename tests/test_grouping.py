"""STATS on keys that send it down each of its paths, against DuckDB."""

import os

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from harness import FINDS_RACES, query
from varied_rows import assert_same_rows, duckdb_table, esqlake_table, write_rows

ROWS = 400_000

KEYS = {
    "crowded": "crowded",
    "few": "crowded, label",
    "dense": "dense",
    "dense_near_the_limit": "topmost",
    "dense_with_strays": "strays",
    "rising": "rising",
    "sparse": "sparse",
    "doubles": "real",
    "strings": "name",
    "telling_string": "name, label",
    "string_that_grows_varied": "drifting, sparse",
    "wide_key": "dense, sparse, real, crowded",
}

AGGREGATES = {
    "compact": (
        "COUNT(*), COUNT(late), SUM(dense), SUM(big), AVG(late), MIN(real), MAX(big)",
        "count(*), count(late), sum(dense), sum(big)::BIGINT, avg(late), min(real), max(big)",
    ),
    "varied": (
        "MAX(name), COUNT_DISTINCT(dense), COUNT(tags), MIN(tags), SUM(scores)",
        """max(name), count(DISTINCT dense), sum(coalesce(len(tags), 0)), min(list_min(tags)),
        sum(list_sum(scores))""",
    ),
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    random = np.random.default_rng(11)
    row = np.arange(ROWS)

    def below(count):
        return random.integers(0, count, ROWS)

    def some_null(values):
        return pa.array(values, mask=random.random(ROWS) < 0.03)

    def text(numbers):
        padded = pc.binary_repeat("x", pa.array(numbers % 71))
        return pc.binary_join_element_wise(padded, some_null(numbers).cast(pa.string()), "")

    # Lists of several values, and nulls in `late`, only appear halfway.
    sizes = np.where(row < ROWS // 2, 1, below(4))
    offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    items = pa.array(random.integers(0, 9000, offsets[-1]))
    table = {
        "crowded": some_null(np.minimum(random.geometric(0.5, ROWS), 30).astype(np.int32)),
        "label": text(below(5)),
        "dense": some_null(below(150_000) - 70_000),
        "topmost": (2**31 - 1 - below(150_000)).astype(np.int32),
        "strays": np.where((row > ROWS // 2) & (row % 3 == 0), below(2**62), below(150_000)),
        "rising": row // 3,
        "sparse": some_null(below(250_000) * 1_000_003),
        "real": some_null(below(200_000) / 8 - 100),
        "name": text(below(200_000)),
        "drifting": text(np.where(row < ROWS // 2, below(50), below(100_000))),
        "late": pa.array(below(1000), mask=(row > ROWS // 2) & (row % 5 == 0)),
        "big": np.where(row == 77, 2**62 + 5, below(1000)),
        "scores": pa.ListArray.from_arrays(offsets, items),
        "tags": pa.ListArray.from_arrays(offsets, items.cast(pa.string())),
    }
    path = tmp_path_factory.mktemp("grouping") / "rows.parquet"
    return write_rows(pa.table(table), path, row_group_size=50_000)


@pytest.mark.parametrize("aggregates", AGGREGATES)
@pytest.mark.parametrize("keys", KEYS)
def test_groups_agree_with_duckdb(source, keys, aggregates, monkeypatch):
    ours, theirs = AGGREGATES[aggregates]
    by = KEYS[keys]
    expected = duckdb_table(f"SELECT {theirs}, {by} FROM {source} GROUP BY {by} ORDER BY {by}")
    text = f"FROM {source} | STATS {ours} BY {by} | SORT {by}"
    assert_same_rows(esqlake_table(text, "--threads", 3), expected)
    if FINDS_RACES:  # one thread has none
        return
    monkeypatch.setitem(os.environ, "ESQLAKE_SIMD", "off")
    assert_same_rows(esqlake_table(text, "--threads", 1, "--memory-limit", "40MB"), expected)


def test_a_row_joins_each_of_its_groups_once(source):
    expected = duckdb_table(f"""SELECT count(*), tag, dense FROM (
        SELECT unnest(if(len(tags) = 0, [NULL], list_distinct(tags))) AS tag, dense FROM {source})
        GROUP BY tag, dense ORDER BY tag, dense""")
    text = f"FROM {source} | STATS COUNT(*) BY tags, dense | SORT tags, dense"
    assert_same_rows(esqlake_table(text, "--threads", 3), expected)


def test_a_sum_may_pass_the_limits_of_a_long_on_its_way(tmp_path):
    swings = np.repeat([2**63 - 1, -(2**63), 2**62, -(2**62)], 20_000)
    source = write_rows(
        pa.table({"x": swings, "k": np.arange(80_000) % 40}), tmp_path / "x.parquet"
    )
    result = query(f"FROM {source} | STATS s = SUM(x) BY k | STATS MIN(s), MAX(s)", "--threads", 4)
    assert (result.rows, result.warnings) == ([[-500, -500]], [])
    result = query(f"FROM {source} | WHERE x > 0 | STATS SUM(x), AVG(x)", "--threads", 4)
    assert result.rows == [[None, 1.5 * 2**62]]
    assert "long overflow" in result.warnings[0]


@pytest.mark.parametrize("by", KEYS.values())
def test_the_groups_that_a_limit_takes_are_whole(source, by):
    stats = f"FROM {source} | STATS n = COUNT(*), u = COUNT_DISTINCT(dense) BY {by}"
    every = esqlake_table(stats)
    some = esqlake_table(f"{stats} | LIMIT 20", "--threads", 3)
    assert len(some) == min(20, len(every))
    sql = "SELECT * FROM some_groups EXCEPT ALL SELECT * FROM every"
    with duckdb.connect() as connection:
        connection.register("some_groups", some).register("every", every)
        assert connection.sql(sql).fetchall() == []


def test_a_limit_takes_whole_groups_where_statistics_answer_some(tmp_path):
    keys = np.concatenate([np.arange(3000), np.full(3000, 1), np.full(3000, 2999)])
    source = write_rows(pa.table({"k": keys}), tmp_path / "k.parquet", 3000)
    result = query(f"FROM {source} | STATS COUNT(*) BY k | LIMIT 5", "--threads", 1)
    assert len(result.rows) == 5
    assert all(n == (3001 if k in (1, 2999) else 1) for n, k in result.rows)


SEVERAL_RANGES = """COUNT(*) WHERE crowded < 2, COUNT(*) WHERE crowded > 4, COUNT(crowded),
    SUM(crowded * 3), AVG(crowded + 0.25), MIN(crowded + 7), MAX(-crowded),
    COUNT_DISTINCT(crowded % 7), PRESENT(crowded) WHERE crowded > 12, ROUND(STD_DEV(crowded), 6)"""
SEVERAL_RANGES_SQL = """count(*) FILTER (crowded < 2), count(*) FILTER (crowded > 4),
    count(crowded), sum(crowded * 3), avg(crowded + 0.25), min(crowded + 7), max(-crowded),
    count(DISTINCT crowded % 7), count(*) FILTER (crowded > 12) > 0,
    round(stddev_pop(crowded), 6)"""


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("key", ["1 + 1", "label", "rising - rising % 1000", "drifting", "dense"])
def test_much_work_on_few_values_agrees_with_duckdb(source, key, threads):
    expected = duckdb_table(
        f"SELECT {SEVERAL_RANGES_SQL}, {key} AS k FROM {source} GROUP BY k ORDER BY k"
    )
    text = f"FROM {source} | STATS {SEVERAL_RANGES} BY k = {key} | SORT k"
    assert_same_rows(esqlake_table(text, "--threads", threads), expected)


def test_much_work_on_a_column_that_turns_multivalued(source):
    sums = ", ".join(f"SUM(MV_MAX(few) + {n}), COUNT(few) WHERE {n} > 0" for n in range(1, 4))
    text = f"FROM {source} | EVAL few = MV_SLICE(scores, 0, 1)::boolean::integer | STATS {sums}"
    total, rows, values = duckdb.sql(f"""SELECT sum((list_max(scores[:2]) > 0)::INT),
        count(scores[1]), sum(len(scores[:2])) FROM {source}""").fetchall()[0]
    assert query(text).rows == [[x for n in range(1, 4) for x in (total + n * rows, values)]]


def test_a_value_that_many_rows_hold_warns_and_overflows_as_they_would(source):
    sums = "SUM(12 / (crowded - 1)), SUM(crowded + 4611686018427387904), MIN(crowded + 1)"
    result = query(f"FROM {source} | STATS {sums}", "--threads", 1)
    sql = f"SELECT sum(12 // nullif(crowded - 1, 0)) FROM {source}"
    [(quotients,)] = duckdb.sql(sql).fetchall()
    assert result.rows == [[quotients, None, 2]]
    assert ["by zero" in result.warnings[0], "long overflow" in result.warnings[1]] == [True, True]


@pytest.mark.parametrize(
    "order", ["dense", "late DESC", "real NULLS FIRST", "crowded DESC NULLS LAST"]
)
def test_a_top_bound_before_the_filter_drops_no_winner(source, order):
    nulls = " NULLS FIRST" * order.endswith("DESC")
    expected = duckdb_table(f"""SELECT name, rising, topmost FROM {source} WHERE name LIKE '%1%'
        ORDER BY {order}{nulls}, rising, topmost LIMIT 30""")
    text = f"""FROM {source} | WHERE name LIKE "*1*" | SORT {order}, rising, topmost | LIMIT 30
        | KEEP name, rising, topmost"""
    assert_same_rows(esqlake_table(text, "--threads", 3), expected)


# The end of a query after `STATS s = ..., n = ...`, and as SQL.
HIGH_COUNTS = {
    "top": ("SORT n DESC, {by} | LIMIT 40", "ORDER BY n DESC, {by} LIMIT 40"),
    "at_least": ("WHERE n >= 4 | SORT {by}", "HAVING n >= 4 ORDER BY {by}"),
    "top_of_some": (
        "WHERE n > 1 AND s % 3 == 0 | SORT n DESC, {by} | LIMIT 5",
        "HAVING n > 1 AND s % 3 = 0 ORDER BY n DESC, {by} LIMIT 5",
    ),
}


@pytest.mark.parametrize("rest", HIGH_COUNTS)
@pytest.mark.parametrize(
    ("count", "counted", "by"),
    [
        ("COUNT(*)", "count(*)", "sparse"),
        ("COUNT(late)", "count(late)", "name, label"),
        ("COUNT(tags)", "sum(coalesce(len(tags), 0))", "real"),
        ("COUNT_DISTINCT(crowded)", "count(DISTINCT crowded)", "name"),
    ],
)
def test_groups_with_high_counts_are_all_there_and_whole(source, count, counted, by, rest):
    ours, theirs = (text.format(by=by) for text in HIGH_COUNTS[rest])
    expected = duckdb_table(
        f"SELECT sum(dense) AS s, {counted} AS n, {by} FROM {source} GROUP BY {by} {theirs}"
    )
    text = f"FROM {source} | STATS s = SUM(dense), n = {count} BY {by} | {ours}"
    assert_same_rows(esqlake_table(text, "--threads", 3), expected)
    assert_same_rows(esqlake_table(text, "--threads", 1, "--memory-limit", "40MB"), expected)


def test_most_groups_with_low_counts_are_never_made(source):
    def groups_made(*options):
        text = f"FROM {source} | STATS n = COUNT(*) BY name | SORT n DESC | LIMIT 3"
        operators = query(text, "--profile", "--threads", 2, *options).profile["operators"]
        return next(each["rows_out"] for each in operators if each["operator"] == "Aggregate")

    assert groups_made() < groups_made("--pragma", "disable=sift_groups") / 4
