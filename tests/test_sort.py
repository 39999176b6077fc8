"""SORT, top-N, LIMIT BY and SAMPLE over many pages and splits, against DuckDB."""

from random import Random

import numpy as np
import pyarrow as pa
import pytest
from varied_rows import assert_same_rows, duckdb_table, esqlake_table, varied_rows, write_rows

ROWS = 150_000

# Each order in ES|QL and in SQL, where ties are then broken by the row's number.
ORDERS = {
    "wide": "wide",
    "huge DESC": "huge DESC",
    "real DESC": "real DESC NULLS FIRST",
    "small": "small NULLS LAST",
    "word DESC NULLS LAST": "word DESC NULLS LAST",
    "path": "path NULLS LAST",
    "flag NULLS FIRST, word, medium DESC": "flag NULLS FIRST, word, medium DESC NULLS FIRST",
    "many, path DESC": "list_min(many) NULLS LAST, path DESC NULLS FIRST",
    "many DESC NULLS LAST": "list_max(many) DESC NULLS LAST",
    "id DESC": "id DESC",
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_rows(varied_rows(ROWS, seed=1), tmp_path_factory.mktemp("sort") / "rows.parquet")


@pytest.mark.parametrize("order", ORDERS)
def test_sort_is_stable_and_top_is_its_start(source, order):
    expected = duckdb_table(f"SELECT id, path, many FROM {source} ORDER BY {ORDERS[order]}, id")
    for threads, counts in ((1, [None, 1, 3000]), (4, [None, 20, 70_000])):
        for count in counts:
            limit = f"| LIMIT {count}" if count else ""
            text = f"FROM {source} | SORT {order} {limit} | KEEP id, path, many"
            assert_same_rows(esqlake_table(text, "--threads", threads), expected[:count])


def test_nan_is_greatest_and_the_zeros_tie(tmp_path):
    values = [0.0, np.nan, -0.0, np.inf, -np.inf, -np.nan, 5e-324, -5e-324] * 2000
    table = pa.table({"id": np.arange(len(values)), "x": values})
    source = write_rows(table, tmp_path / "doubles.parquet", 3000)
    for order in ("x", "x DESC"):
        expected = duckdb_table(f"SELECT id FROM {source} ORDER BY {order}, id")
        for count in (10, 4100, len(values)):
            text = f"FROM {source} | SORT {order} | LIMIT {count} | KEEP id"
            assert_same_rows(esqlake_table(text), expected[:count])


def test_strings_that_are_prefixes_of_each_other(tmp_path):
    lengths = np.random.default_rng(2).permutation(3000)
    source = write_rows(
        pa.table({"n": lengths, "s": ["a" * n for n in lengths]}), tmp_path / "a.parquet"
    )
    result = esqlake_table(f"FROM {source} | SORT s | KEEP n")
    assert result["n"].to_pylist() == list(range(3000))


@pytest.mark.parametrize("keys", ["small", "path", "word, medium", "many"])
@pytest.mark.parametrize("threads", [1, 4])
def test_limit_by_keeps_the_first_rows_of_each_key(source, keys, threads):
    expected = duckdb_table(f"""
        SELECT id, word FROM {source}
        QUALIFY row_number() OVER (PARTITION BY {keys} ORDER BY id) <= 2 ORDER BY id""")
    text = f"FROM {source} | LIMIT 2 BY {keys} | KEEP id, word"
    assert_same_rows(esqlake_table(text, "--threads", threads), expected)


def test_limit_by_after_a_sort(source):
    expected = duckdb_table(f"""
        SELECT id FROM {source}
        QUALIFY row_number() OVER (PARTITION BY medium ORDER BY wide, id) <= 3 ORDER BY wide, id""")
    text = f"FROM {source} | SORT wide | LIMIT 3 BY medium | KEEP id"
    assert_same_rows(esqlake_table(text, "--threads", 4), expected)


def test_sample_is_even_and_seen_alike_by_inline_stats(source):
    result = esqlake_table(
        f"""FROM {source} | SAMPLE 0.1 | INLINE STATS inner = SUM(id)
        | STATS n = COUNT(*), mean = AVG(id), outer = SUM(id), inner = MAX(inner)""",
        "--threads",
        4,
    ).to_pylist()[0]
    assert result["n"] == pytest.approx(ROWS / 10, rel=0.06)
    assert result["mean"] == pytest.approx(ROWS / 2, rel=0.04)
    assert result["inner"] == result["outer"]


@pytest.mark.parametrize("before", ["WHERE small != 0", "SORT word"])
def test_sample_keeps_the_same_rows_at_any_thread_count(source, before):
    text = f"FROM {source} | {before} | SAMPLE 0.01 | KEEP id"
    one, four = (esqlake_table(text, "--pragma", "seed=5", "--threads", n) for n in (1, 4))
    assert_same_rows(four, one)
    assert esqlake_table(text, "--pragma", "seed=6") != one


@pytest.mark.parametrize("alphabet", ["01", "0123456789.", "\0abcdefghijklmnopqrstuvwxyzé世"])
def test_random_text_of_an_alphabet(tmp_path, alphabet):
    random = Random(alphabet)
    texts = ["".join(random.choices(alphabet, k=random.randrange(20))) for _ in range(30_000)]
    source = write_rows(pa.table({"s": texts}), tmp_path / "text.parquet")
    result = esqlake_table(f"FROM {source} | SORT s DESC")
    assert result["s"].to_pylist() == sorted(texts, reverse=True)


@pytest.mark.parametrize("distinct", [3, 10**9])
def test_a_count_so_large_that_sorted_runs_give_the_cutoff(tmp_path, distinct):
    keys = np.random.default_rng(9).integers(0, distinct, 1_200_000)
    table = pa.table({"k": keys, "id": np.arange(len(keys))})
    text = f"FROM {write_rows(table, tmp_path / 'k.parquet', 70_000)} | SORT k | LIMIT 150000"
    for threads in (1, 4):
        result = esqlake_table(text, "--threads", threads)
        assert np.array_equal(result["id"].to_numpy(), np.argsort(keys, kind="stable")[:150_000])


def test_ties_keep_their_order_when_runs_span_many_small_splits(tmp_path):
    table = varied_rows(60_000, seed=10).select(["id", "small", "word"])
    source = write_rows(table, tmp_path / "small.parquet", 150)
    expected = duckdb_table(f"SELECT * FROM {source} ORDER BY word, id")
    assert_same_rows(esqlake_table(f"FROM {source} | SORT word", "--threads", 4), expected)
