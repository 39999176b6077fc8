"""LOOKUP JOIN, INLINE STATS and MV_EXPAND over many pages and splits, against DuckDB."""

import pyarrow as pa
import pytest
from varied_rows import assert_same_rows, duckdb_table, esqlake_table, varied_rows, write_rows

pytestmark = pytest.mark.parametrize("threads", [1, 4])


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    folder = tmp_path_factory.mktemp("join")
    left = varied_rows(40_000, seed=3)
    right = pa.concat_tables([left[::5], varied_rows(6000, seed=4)])
    right = right.rename_columns({"id": "key", "real": "weight", "many": "labels"})
    right = right.append_column("place", pa.array(range(len(right))))
    return write_rows(left, folder / "left.parquet"), write_rows(right, folder / "r.parquet", 2500)


@pytest.mark.parametrize("keys", ["medium", "path", "huge", "word, small, medium"])
def test_lookup_join_keeps_the_order_of_rows_and_matches(sides, keys, threads):
    left, right = sides
    expected = duckdb_table(f"""
        SELECT id, place, r.wide, labels FROM {left} l LEFT JOIN {right} r USING ({keys})
        ORDER BY id, place""")
    text = f"FROM {left} | LOOKUP JOIN {right} ON {keys} | KEEP id, place, wide, labels"
    assert_same_rows(esqlake_table(text, "--threads", threads), expected)


def test_one_row_may_match_more_than_a_page(sides, threads):
    left, right = sides
    expected = duckdb_table(f"""
        SELECT id, place FROM {left} l LEFT JOIN {right} r USING (flag) WHERE id < 12
        ORDER BY id, place""")
    text = f"FROM {left} | WHERE id < 12 | LOOKUP JOIN {right} ON flag | KEEP id, place"
    assert_same_rows(esqlake_table(text, "--threads", threads), expected)


@pytest.mark.parametrize(
    "condition", ["f == flag AND x > weight", "x > weight", "m == medium AND x < weight"]
)
def test_rows_whose_pairs_all_fail_the_condition_stay(sides, condition, threads):
    left, right = sides
    expected = duckdb_table(f"""
        SELECT id, place FROM (
            SELECT id, flag AS f, medium AS m, -abs(real) * 1000 AS x FROM {left} WHERE id < 60
        ) LEFT JOIN {right} ON {condition} ORDER BY id, place""")
    text = f"""FROM {left} | WHERE id < 60 | EVAL f = flag, m = medium, x = -ABS(real) * 1000
        | KEEP id, f, m, x | LOOKUP JOIN {right} ON {condition} | KEEP id, place"""
    assert_same_rows(esqlake_table(text, "--threads", threads), expected)


@pytest.mark.parametrize("keys", ["small", "path", "word, medium"])
def test_inline_stats(sides, keys, threads):
    left, _ = sides
    expected = duckdb_table(f"""
        SELECT id, count(*) OVER keyed, max(path) OVER keyed FROM {left}
        WINDOW keyed AS (PARTITION BY {keys}) ORDER BY id""")
    text = f"FROM {left} | INLINE STATS n = COUNT(*), p = MAX(path) BY {keys} | KEEP id, n, p"
    assert_same_rows(esqlake_table(text, "--threads", threads), expected)


def test_mv_expand(sides, threads):
    left, _ = sides
    expected = duckdb_table(f"SELECT id, word, unnest(coalesce(many, [NULL])) FROM {left}")
    text = f"FROM {left} | MV_EXPAND many | KEEP id, word, many"
    assert_same_rows(esqlake_table(text, "--threads", threads), expected)


def test_mv_expand_of_a_row_longer_than_a_page(sides, threads):
    left, _ = sides
    text = f"FROM {left} | STATS id = VALUES(id) | MV_EXPAND id"
    assert esqlake_table(text, "--threads", threads)["id"].to_pylist() == list(range(40_000))


def test_mv_expand_of_a_constant(sides, threads):
    left, _ = sides
    text = f"FROM {left} | EVAL n = {list(range(11))} | MV_EXPAND n | KEEP id, n"
    expected = duckdb_table(f"SELECT id, unnest(range(11)) FROM {left}")
    assert_same_rows(esqlake_table(text, "--threads", threads), expected)


@pytest.mark.parametrize("least", [-(2**63), -2, 2**63 - 4])
def test_close_integer_keys_at_the_ends_of_the_range(tmp_path, least, threads):
    keys = [least + 3, None, least, least + 3]
    probes = [-(2**63), -1, 0, None, 2**63 - 1, *range(least, least + 4)]
    right = write_rows(pa.table({"k": keys, "place": range(4)}), tmp_path / "right.parquet")
    left = write_rows(pa.table({"k": probes}), tmp_path / "left.parquet")
    expected = [
        place
        for probe in probes
        for place in [n for n, key in enumerate(keys) if key == probe is not None] or [None]
    ]
    result = esqlake_table(f"FROM {left} | LOOKUP JOIN {right} ON k", "--threads", threads)
    assert result["place"].to_pylist() == expected
