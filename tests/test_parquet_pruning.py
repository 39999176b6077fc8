"""Each way to skip Parquet rows skips some, says so in the profile, and loses none."""

import datetime
import random
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query

ROWS = 40000
GROUP = 10000


def write(folder, table, **options):
    path = folder / "t.parquet"
    pq.write_table(pa.table(table), path, **options)
    return f'FROM "{path}"'


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    ids = random.Random(1).sample(range(0, 10**9, 2), ROWS)
    ids[25000] = 500_000_001
    table = {
        "row": range(ROWS),
        "id": ids,
        "kind": ["m" if i == 15000 else "az"[i % 2] for i in range(ROWS)],
        "gap": [None if 12000 <= i < 14000 else i for i in range(ROWS)],
        "list": [[i, i + 1] if i % 2 else [i] for i in range(ROWS)],
    }
    return write(
        tmp_path_factory.mktemp("pruning"),
        table,
        row_group_size=GROUP,
        max_rows_per_page=1000,
        write_batch_size=1000,
        use_dictionary=["kind"],
        write_page_index=True,
        bloom_filter_options={"id": {"ndv": GROUP, "fpp": 0.001}},
    )


@pytest.mark.parametrize(
    ("condition", "rows", "rule", "counter", "count"),
    [
        ("row == 5", [5], "statistics", "row_groups_skipped_by_statistics", 3),
        ('kind == "m"', [15000], "dictionary", "row_groups_skipped_by_dictionary", 3),
        ('kind IN ("b", "m")', [15000], "dictionary", "row_groups_skipped_by_dictionary", 3),
        ("id == 500000001", [25000], "bloom_filter", "row_groups_skipped_by_bloom_filter", 3),
        ("row == 5 OR gap == 7777", [5, 7777], "page_index", "rows_skipped_by_page_index", 8000),
        ("gap IS NULL", range(12000, 14000), "page_index", "rows_skipped_by_page_index", 8000),
        ("list == 3500", [3500], "page_index", "rows_skipped_by_page_index", 9000),
    ],
)
def test_methods(source, condition, rows, rule, counter, count):
    text = f"{source} | WHERE {condition} | KEEP row"
    pruned = query(text)
    unpruned = query(text, "--pragma", f"disable=skip_by_{rule}")
    assert pruned.rows == unpruned.rows == [[row] for row in rows]
    assert pruned.profile[counter] == count
    assert unpruned.profile.get(counter, 0) == 0


def test_skipped_pages_are_not_read(source):
    few = query(f"{source} | WHERE row == 9500 | KEEP id")
    assert few.profile["rows_read"] == 1000
    whole_group = query(f"{source} | WHERE row < {GROUP} | STATS SUM(id), SUM(row)")
    assert few.profile["bytes_read"] < whole_group.profile["bytes_read"]


def test_a_column_that_is_never_loaded_is_not_read(source):
    text = f"{source} | WHERE row % 7 == 9"
    assert query(text).profile["bytes_read"] == query(f"{text} | KEEP row").profile["bytes_read"]


@pytest.mark.parametrize("threads", [2, 4])
def test_a_long_page_is_read_once_a_thread_however_it_is_cut(tmp_path, threads):
    rows = 3_000_000
    numbers = pa.array(range(rows), pa.int32())
    one_page = {"row_group_size": rows, "max_rows_per_page": rows, "data_page_size": 2**30}
    source = write(tmp_path, {"n": numbers}, use_dictionary=False, **one_page)
    result = query(f"{source} | WHERE n % 99991 == 5", "--threads", threads)
    assert result.rows == [[n] for n in range(5, rows, 99991)]
    assert (
        result.profile["bytes_read"] < (2 * threads + 1) * (tmp_path / "t.parquet").stat().st_size
    )


def test_exact_statistics_answer(source):
    result = query(f"{source} | STATS COUNT(*), COUNT(gap), MIN(gap), MAX(kind)")
    assert result.rows == [[ROWS, ROWS - 2000, 0, "z"]]
    assert result.profile["row_groups_read"] == 0
    assert query(f"{source} | STATS COUNT(list)").rows == [[ROWS * 3 // 2]]


def test_bounds_of_doubles_say_nothing_of_nan_or_the_sign_of_zero(tmp_path):
    source = write(tmp_path, {"x": [1.0, float("nan"), 1.0], "zero": [0.0, 1.0, 2.0]})
    assert query(f"{source} | WHERE x != 1 | KEEP x").rows == [["NaN"]]
    assert query(f"{source} | WHERE x > 0 | STATS COUNT(*)").rows == [[2]]
    assert query(f"{source} | STATS m = MIN(zero) | EVAL m = m::keyword").rows == [["0.0"]]


IDS = [uuid.UUID(int=n * 0x0123456789ABCDEF0FEDCBA987654321) for n in (1, 10, 20, 30)]
DAYS = [datetime.date(2024, 1, day) for day in (1, 5, 9)]


@pytest.mark.parametrize(
    ("column", "present", "absent"),
    [
        (pa.array([b"\0", b"\xff", b"\xff\xff"]), '"/w=="', '"/g=="'),
        (pa.array([-1.0, -0.0, 1.0]), "0.0", "0.5"),
        (pa.array([-1.0, 0.0, 1.0], pa.float32()), "-0.0", "0.1"),
        (pa.array([-7, -3, 9], pa.int8()), "-3", "4"),
        (pa.array([1, 2**31 + 5, 2**32 - 1], pa.uint32()), "2147483653", "5"),
        (pa.array(["a", "é", "ü"]), '"é"', '"b"'),
        (pa.array(DAYS), '"2024-01-05"', '"2024-01-06"'),
        (pa.array([i.bytes for i in IDS[:3]], pa.uuid()), f'"{IDS[1]}"', f'"{IDS[3]}"'),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("method", ["bloom_filter", "dictionary"])
def test_values_are_probed_as_stored(tmp_path, column, present, absent, method):
    options = {"use_dictionary": False, "bloom_filter_options": {"v": {"ndv": 100, "fpp": 0.001}}}
    source = write(tmp_path, {"v": column}, **(options if method == "bloom_filter" else {}))
    assert len(query(f"{source} | WHERE v == {present}").rows) == 1
    missed = query(f"{source} | WHERE v == {absent}")
    assert missed.rows == []
    assert missed.profile[f"row_groups_skipped_by_{method}"] == 1


def test_a_dictionary_that_overflowed_rules_nothing_out(tmp_path):
    words = [f"w{i * 7919 % 5000:04}" for i in range(5000)]
    source = write(tmp_path, {"w": words}, dictionary_pagesize_limit=100)
    assert query(f'{source} | WHERE w == "{words[-1]}"').rows == [[words[-1]]]
