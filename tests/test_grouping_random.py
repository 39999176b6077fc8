"""Random STATS, and what may follow them, over runs, skew and nulls, against DuckDB."""

import os
from random import Random

import numpy as np
import pyarrow as pa
import pytest
from harness import seeds
from varied_rows import assert_same_rows, duckdb_table, esqlake_table, write_rows

ROWS = 300_000
MANY_KEYS = ["runs", "skewed", "name", "run_name", "real", "dense"]
FEW_KEYS = ["status", "flag", "label", "tags"]
COUNTS = [
    ("COUNT(*)", "count(*)"),
    ("COUNT(status)", "count(status)"),
    ("COUNT(*) WHERE flag", "count(*) FILTER (flag)"),
    ("COUNT(MV_MAX(scores))", "count(list_max(scores))"),
    ("COUNT(scores)", "sum(coalesce(len(scores), 0))"),
    ("COUNT_DISTINCT(status)", "count(DISTINCT status)"),
]
# Enough of these make a tally pay.
OF_STATUS = [
    ("COUNT(*) WHERE status >= 400", "count(*) FILTER (status >= 400)"),
    ("SUM(status * 2)", "sum(status * 2)"),
    ("SUM(status::long * 1000000007)", "sum(status::BIGINT * 1000000007)"),
    ("AVG(status / 4.0)", "avg(status / 4.0)"),
    ("MIN(status - 300)", "min(status - 300)"),
    ("MAX(status > 250)", "max(status > 250)"),
    ("VARIANCE(status % 7)", "var_pop(status % 7)"),
    ("SUM(MV_APPEND(status, 1)) WHERE status > 0", "sum(status + 1)"),
    ("COUNT_DISTINCT(status / 100)", "count(DISTINCT status // 100)"),
    ("ABSENT(status) WHERE status == 404", "count(*) FILTER (status = 404) = 0"),
]
OTHERS = [
    ("MAX(name)", "max(name)"),
    ("MIN(real)", "min(real)"),
    ("MEDIAN(dense)", "median(dense)"),
    ("SUM(dense)", "sum(dense)"),
    ("COUNT_DISTINCT(label)", "count(DISTINCT label)"),
]
FILTERS = [("true", "true"), ("true", "true"), ("dense % 5 != 0", "dense % 5 != 0")]
# `n` is the count, `a0` another aggregate, and `by` the keys.
ENDS = [
    ("SORT {by}", "SELECT * FROM g ORDER BY {by}"),
    ("SORT n DESC, {by} | LIMIT {few}", "SELECT * FROM g ORDER BY n DESC, {by} LIMIT {few}"),
    ("SORT n, {by} | LIMIT {few}", "SELECT * FROM g ORDER BY n, {by} LIMIT {few}"),
    ("WHERE n > {few} | SORT {by}", "SELECT * FROM g WHERE n > {few} ORDER BY {by}"),
    (
        "WHERE n >= 2 AND a0 IS NOT NULL | SORT n DESC, {by} | LIMIT 3000",
        "SELECT * FROM g WHERE n >= 2 AND a0 IS NOT NULL ORDER BY n DESC, {by} LIMIT 3000",
    ),
    (
        "EVAL z = [1, 2] | MV_EXPAND z | SORT n DESC, {by}, z | LIMIT {few}",
        "SELECT * FROM g, (VALUES (1), (2)) v(z) ORDER BY n DESC, {by}, z LIMIT {few}",
    ),
    (
        "INLINE STATS z = SUM(n) | SORT n DESC, {by} | LIMIT {few}",
        "SELECT *, sum(n) OVER () FROM g ORDER BY n DESC, {by} LIMIT {few}",
    ),
    (
        "FORK (WHERE n > 3) (WHERE n < 2) | DROP _fork | SORT n DESC, {by} | LIMIT 3000",
        "SELECT * FROM g WHERE n > 3 OR n < 2 ORDER BY n DESC, {by} LIMIT 3000",
    ),
]
OPTIONS = [["--threads", 1], ["--threads", 3], ["--threads", 2, "--memory-limit", "100MB"]]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    random = np.random.default_rng(5)

    def some_null(values):
        return pa.array(values, mask=random.random(ROWS) < 0.02)

    def lists(items):
        offsets = np.concatenate([[0], np.cumsum(random.integers(0, 3, ROWS))]).astype(np.int32)
        return pa.ListArray.from_arrays(offsets, items(offsets[-1]))

    # Each run's key comes back later, as in files that were each sorted.
    runs = np.cumsum(random.random(ROWS) < 0.35) % 70_000 * 1_000_003
    skewed = (random.random(ROWS) ** 3 * 400_000).astype(np.int64) * 999_983
    odd_reals = random.choice([0.0, -0.0, np.nan, -np.nan, np.inf], ROWS)
    table = {
        "runs": some_null(runs),
        "skewed": some_null(skewed),
        "name": some_null(random.permutation(skewed)).cast(pa.string()),
        "run_name": pa.array(runs).cast(pa.string()),
        "real": some_null(np.where(random.random(ROWS) < 0.001, odd_reals, skewed / 8 + 1)),
        "dense": some_null(random.integers(0, 90_000, ROWS)),
        "status": some_null(random.choice([200, 200, 200, 301, 404, 500], ROWS).astype(np.int32)),
        "flag": some_null(np.arange(ROWS) // 5000 % 3 > 0),
        "label": some_null(np.array(["", "a", "b"])[np.arange(ROWS) // 700 % 3]),
        "scores": lists(lambda count: pa.array(random.integers(0, 9, count))),
        "tags": lists(lambda count: pa.array(np.arange(count) % 4)),
    }
    path = tmp_path_factory.mktemp("random_groups") / "rows.parquet"
    return write_rows(pa.table(table), path, row_group_size=50_000)


@pytest.mark.parametrize("seed", seeds(12))
def test_random_stats_agree_with_duckdb(source, seed, monkeypatch):
    random = Random(seed)
    keys = random.sample(MANY_KEYS, random.choice([0, 1, 1, 1, 2]))
    keys += random.sample(FEW_KEYS, random.randint(not keys, 1))
    calls = [random.choice(COUNTS), *random.sample(OF_STATUS, random.choice([1, 1, 6]))]
    calls += random.sample(OTHERS, random.choice([0, 0, 1]))
    names = ["n"] + [f"a{i}" for i in range(len(calls) - 1)]
    blanks = {"by": ", ".join(keys), "few": random.choice([1, 2, 5, 40])}
    where, where_sql = random.choice(FILTERS)
    end, end_sql = (text.format(**blanks) for text in random.choice(ENDS))

    ours = ", ".join(f"{name} = {call}" for name, (call, _) in zip(names, calls))
    theirs = ", ".join(f"{call} AS {name}" for name, (_, call) in zip(names, calls))
    tags = "unnest(if(len(tags) = 0, [NULL], tags))" if "tags" in keys else "NULL"
    expected = duckdb_table(f"""WITH g AS (SELECT {theirs}, {blanks["by"]}
        FROM (SELECT * REPLACE ({tags} AS tags) FROM {source} WHERE {where_sql})
        GROUP BY {blanks["by"]}) {end_sql}""")
    if random.random() < 0.2:
        monkeypatch.setitem(os.environ, "ESQLAKE_SIMD", "off")
    text = f"FROM {source} | WHERE {where} | STATS {ours} BY {blanks['by']} | {end}"
    assert_same_rows(esqlake_table(text, *random.choice(OPTIONS)), expected)
