"""Percentiles and the other aggregates of distributions over many pages, against DuckDB."""

import numpy as np
import pyarrow as pa
import pytest
from varied_rows import assert_same_rows, duckdb_table, esqlake_table, varied_rows, write_rows

AGGREGATES = {
    "MEDIAN(real)": "median(real)",
    "PERCENTILE(wide, 99.9)": "quantile_cont(wide::DOUBLE, 0.999)",
    "PERCENTILE(small, 30)": "quantile_cont(small, 0.3)",
    "MEDIAN_ABSOLUTE_DEVIATION(medium)": "mad(medium::DOUBLE)",
    "STD_DEV(real)": "stddev_pop(real)",
    "VARIANCE(id)": "var_pop(id)",
    "WEIGHTED_AVG(medium, id + 1)": "sum(medium * (id + 1)) / sum(id + 1)",
    "VALUES(word)": "list_sort(list(DISTINCT word) FILTER (word IS NOT NULL))",
    "VALUES(real)": "list_sort(list(DISTINCT real) FILTER (real IS NOT NULL))",
    "VALUES(path)": "list_sort(list(DISTINCT path) FILTER (path IS NOT NULL))",
    "VALUES(many)": "nullif(list_sort(list_distinct(flatten(list(many)))), [])",
    'TOP(path, 5, "desc")': "max(path, 5)",
    'TOP(huge, 3, "asc", id)': "arg_min(id, huge, 3)",
    "FIRST(path, id)": "arg_min_null(path, id)",
    "LAST(many, id)": "arg_max_null(many, id)",
    "PRESENT(flag)": "count(flag) > 0",
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_rows(varied_rows(120_000, seed=5), tmp_path_factory.mktemp("s") / "rows.parquet")


@pytest.mark.parametrize("key", ["", "small", "medium", "path"])
def test_aggregates_agree_with_duckdb(source, key):
    by, sql_by = (
        (f"BY {key} | SORT {key} | DROP {key}", f"GROUP BY {key} ORDER BY {key}")
        if key
        else ("", "")
    )
    expected = duckdb_table(f"SELECT {', '.join(AGGREGATES.values())} FROM {source} {sql_by}")
    for threads in (1, 4):
        text = f"FROM {source} | STATS {', '.join(AGGREGATES)} {by}"
        assert_same_rows(esqlake_table(text, "--threads", threads), expected)


ROWS = 400_000
NUMBERS = np.arange(ROWS)
# Each of these misleads a sample, or fills the window that it suggests.
SHAPES = {
    "ascending": NUMBERS,
    "constant": NUMBERS * 0,
    "two values": NUMBERS % 2,
    "mostly one value": np.where(NUMBERS % 10, 7, NUMBERS - ROWS // 2),
    "saw": NUMBERS % 1024,
    "steps": NUMBERS // 100_000,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_percentiles_of_awkward_shapes(tmp_path, shape):
    values = SHAPES[shape]
    source = write_rows(pa.table({"x": values}), tmp_path / "x.parquet", 50_000)
    percents = [0, 0.001, 5, 25, 50, 75, 99.999, 100]
    text = f"FROM {source} | STATS " + ", ".join(f"PERCENTILE(x, {p})" for p in percents)
    for options in ((), ("--memory-limit", "8MB", "--threads", 1)):
        row = [column[0].as_py() for column in esqlake_table(text, *options).columns]
        assert row == pytest.approx(np.percentile(values, percents), rel=1e-9)


def test_sample_favours_no_rows(source):
    picked = esqlake_table(f"FROM {source} | STATS s = SAMPLE(id, 4000)", "--threads", 4)["s"][0]
    ids = np.array(picked.as_py())
    assert len(set(ids)) == 4000
    assert np.bincount(ids // 30_000) == pytest.approx([1000] * 4, rel=0.2)


def test_input_that_keeps_bettering_itself_takes_no_more_memory(tmp_path):
    texts = [f"{n:07}" + "x" * (n % 90) for n in range(300_000)]
    source = write_rows(pa.table({"s": texts, "n": range(len(texts))}), tmp_path / "s.parquet")
    text = f'FROM {source} | STATS top = TOP(s, 2, "desc"), last = LAST(s, n)'
    result = esqlake_table(text, "--memory-limit", "6MB", "--threads", 1)
    assert result.to_pylist() == [{"top": texts[:-3:-1], "last": texts[-1]}]


def test_values_of_many_repeats(tmp_path):
    table = pa.table({"k": NUMBERS % 7, "v": NUMBERS * 31 % 20_011})
    source = write_rows(table, tmp_path / "v.parquet", 50_000)
    result = esqlake_table(f"FROM {source} | STATS v = VALUES(v) BY k", "--threads", 1)
    assert result["v"].to_pylist() == [list(range(20_011))] * 7
