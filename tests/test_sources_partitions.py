"""Columns from the names of folders, and the pruning that they allow."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query, query_error


def build(root, *folders):
    """Each folder gets a file whose one row has the folder's position as `n`."""
    for number, folder in enumerate(folders):
        (root / folder).mkdir(parents=True, exist_ok=True)
        with open(root / folder / "part.parquet", "wb") as file:
            pq.write_table(pa.table({"n": [number]}), file)
    return root


def ask(root, rest, *options):
    return query(f'FROM "." {rest}', *options, cwd=root)


@pytest.mark.parametrize(
    ("texts", "kind", "values"),
    [
        (["1", "02", "-3"], "integer", [1, 2, -3]),
        (["1", "3000000000"], "long", [1, 3000000000]),
        (["1", "18446744073709551615"], "unsigned_long", [1, 2**64 - 1]),
        (["1", "2.5"], "double", [1.0, 2.5]),
        (["true", "FALSE"], "boolean", [True, False]),
        (["01", "x"], "keyword", ["01", "x"]),
        (["12e4", "7"], "keyword", ["12e4", "7"]),
        (["123456789012345678901234567890"], "keyword", ["123456789012345678901234567890"]),
        (["NULL", "ok"], "keyword", ["NULL", "ok"]),
        (["__HIVE_DEFAULT_PARTITION__", "4"], "integer", [None, 4]),
        (["a%2Fb%3D", "a+b", "100%", ""], "keyword", ["a/b=", "a+b", "100%", ""]),
        (["%C3%A9", "%FF", "\udce9"], "keyword", ["é", "%FF", "%E9"]),
        (["2024-05-01"], "keyword", ["2024-05-01"]),
    ],
)
def test_values_and_types(tmp_path, texts, kind, values):
    result = ask(build(tmp_path, *(f"p={text}" for text in texts)), "| SORT n")
    assert result.columns == [("n", "long"), ("p", kind)]
    assert [p for _, p in result.rows] == values


@pytest.fixture(scope="module")
def calendar(tmp_path_factory):
    folders = [f"year={year}/month={month}" for year in (2023, 2024, 2025) for month in (1, 9, 10)]
    return build(tmp_path_factory.mktemp("calendar"), *folders)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("year == 2024", [3, 4, 5]),
        ("year == 2024 AND month > 9", [5]),
        ('month >= "9" AND year < 2024', [1, 2]),
        ("month < 1.5 AND year != 2024", [0, 6]),
        ("year IN (2023, 2025) AND month NOT IN (1, 10)", [1, 7]),
        ("NOT (year <= 2024 OR month < 10)", [8]),
        ("year == 2023 AND month == 1 OR n == 8", [0, 8]),
        ("year + month == 2035", [8]),
        ("year IS NULL", []),
        ("year == 1999", []),
    ],
)
def test_pruning_changes_no_answer(calendar, condition, expected):
    for disable in ("", "skip_by_partition", "all"):
        options = ("--pragma", f"disable={disable}") if disable else ()
        result = ask(calendar, f"| WHERE {condition} | SORT n | KEEP n, year, month", *options)
        assert result.columns == [("n", "long"), ("year", "integer"), ("month", "integer")]
        assert [row[0] for row in result.rows] == expected


def test_pruned_folders_are_not_listed(calendar):
    profile = ask(calendar, "| WHERE year == 2024 AND month == 9 | KEEP n").profile
    assert (profile["files_total"], profile["files_read"]) == (1, 1)
    assert profile["folders_skipped_by_partition"] == 4
    profile = ask(calendar, "| WHERE year == 2024", "--pragma", "disable=all").profile
    assert (profile["files_total"], profile["files_read"]) == (9, 9)


def test_pruned_files_are_not_opened(tmp_path):
    build(tmp_path, "p=1", "p=2")
    (tmp_path / "p=1/part.parquet").write_text("damaged")
    assert ask(tmp_path, "| WHERE p == 2 | KEEP n, p").rows == [[1, 2]]
    assert "p=1/part.parquet" in query_error('FROM "."', cwd=tmp_path)


def test_a_pruned_value_still_decides_the_type(tmp_path):
    result = ask(build(tmp_path, "p=10", "p=9", "p=x"), '| WHERE p < "2" | KEEP n, p')
    assert (result.columns[1], result.rows) == (("p", "keyword"), [[0, "10"]])


def test_a_column_of_pruned_files_is_still_known(tmp_path):
    build(tmp_path, "p=1", "p=2")
    pq.write_table(pa.table({"n": [7], "extra": ["x"]}), tmp_path / "p=1/more.parquet")
    assert ask(tmp_path, "| WHERE p == 2 | KEEP n, extra").rows == [[1, None]]


def test_the_first_file_wins_even_when_it_is_pruned(tmp_path):
    build(tmp_path, "p=1", "p=2")
    pq.write_table(pa.table({"first": [7]}), tmp_path / "p=1/part.parquet")
    result = ask(
        tmp_path, 'WITH {"schema_resolution": "first_file_wins"} | WHERE p == 2 | KEEP first, p'
    )
    assert (result.columns[0], result.rows) == (("first", "long"), [[None, 2]])


def test_statistics_answer_for_partition_columns(calendar):
    result = ask(calendar, "| WHERE month > 1 | STATS COUNT(*), MIN(month), MAX(year)")
    assert result.rows == [[6, 9, 2025]]
    assert result.profile["files_read"] == 0


def test_a_folder_overrides_a_stored_column(tmp_path):
    assert ask(build(tmp_path, "n=x"), "").rows == [["x"]]


def test_a_key_may_start_with_an_underscore(tmp_path):
    assert ask(build(tmp_path, "_p=1", "_temporary"), "").rows == [[0, 1]]


def test_differing_keys(tmp_path):
    build(tmp_path, "a=1", "b=2")
    result = ask(tmp_path, "")
    assert (result.rows, result.warnings) == ([[0, 1, None], [1, None, 2]], [])
    assert ask(tmp_path, "| WHERE a == 1 | KEEP n").rows == [[0]]
    assert ask(tmp_path, "| WHERE a IS NULL | KEEP n, b").rows == [[1, 2]]


def test_the_marks_that_hadoop_leaves(tmp_path):
    build(tmp_path, "a=1")
    for name in ["_SUCCESS", "a=1_$folder$", "a=1/.part.crc"]:
        (tmp_path / name).touch()
    assert ask(tmp_path, "").rows == [[0, 1]]


@pytest.mark.parametrize("commit", ["_delta_log/00000000000000000001.json", ".hoodie/1.commit"])
def test_a_table_whose_log_replaces_files_is_refused(tmp_path, commit):
    build(tmp_path, "a=1")
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / "_delta_log" / "00000000000000000000.json").touch()
    assert ask(tmp_path, "").rows == [[0, 1]]
    (tmp_path / commit).parent.mkdir(exist_ok=True)
    (tmp_path / commit).touch()
    for pattern in [".", "**/*.parquet"]:
        assert "replaced rows" in query_error(f'FROM "{pattern}"', cwd=tmp_path)
    assert ask(tmp_path, 'WITH {"file_exclusions": "_*,.*"}').rows == [[0, 1]]


@pytest.mark.parametrize("later", ["delete_delta_0000002_0000002_0000", "base_0000002_v0000031"])
def test_a_hive_table_with_replaced_rows_is_refused(tmp_path, later):
    build(tmp_path, "delta_0000001_0000001_0000", "base_2024010")
    assert len(ask(tmp_path, "").rows) == 2
    build(tmp_path, later)
    assert "Hive ACID" in query_error('FROM "."', cwd=tmp_path)
    assert len(query(f'FROM "{later}", "delta_*"', cwd=tmp_path).rows) == 2


@pytest.mark.parametrize("later", ["00002-a1.metadata.json", "v2.metadata.json"])
def test_a_search_for_the_files_of_an_iceberg_table_is_refused(tmp_path, later):
    build(tmp_path, "t/data/a=1")
    (tmp_path / "t/metadata").mkdir()
    (tmp_path / "t/metadata/00001-b2.metadata.json").touch()
    text = 'FROM "**/*.parquet"'
    assert query(text, cwd=tmp_path).rows == [[0, 1]]
    (tmp_path / "t/metadata" / later).touch()
    assert "Iceberg table, whose files may hold replaced rows" in query_error(text, cwd=tmp_path)
    for allowed in text + ' WITH {"file_exclusions": "_*,.*"}', 'FROM "t/data/**/*.parquet"':
        assert query(allowed, cwd=tmp_path).rows == [[0, 1]]


def test_a_key_that_is_a_stored_column_elsewhere(tmp_path):
    build(tmp_path, "old/p=1", "old/p=2")
    pq.write_table(pa.table({"n": [8, 9], "p": [2, 2**40]}), tmp_path / "new.parquet")
    result = query('FROM "old", "new.parquet" | WHERE p >= 2 | KEEP n, p', cwd=tmp_path)
    assert result.rows == [[1, 2], [8, 2], [9, 2**40]]


@pytest.mark.parametrize("option", ['"partition_detection": "none"', '"hive_partitioning": false'])
def test_detection_can_be_switched_off(calendar, option):
    assert ask(calendar, f"WITH {{{option}}}").columns == [("n", "long")]


def test_template(tmp_path):
    build(tmp_path, "logs/2024/m05-eu", "logs/2024/m06-us", "logs/2025/m05-eu")
    template = 'WITH {"partition_path": "{year}/m{month}-{zone}"}'
    result = ask(tmp_path, f'{template} | WHERE zone == "eu" | KEEP n, year, month, zone')
    assert result.rows == [[0, 2024, 5, "eu"], [2, 2025, 5, "eu"]]
    assert result.profile["files_skipped_by_partition"] == 1
    build(tmp_path, "logs/2025/other")
    assert "does not fit [partition_path]" in query_error(f'FROM "." {template}', cwd=tmp_path)
