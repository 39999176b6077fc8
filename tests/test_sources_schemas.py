"""Files that differ in schema, and the catalog's declared mappings."""

import json
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query, query_error, run


def build(root, *tables, **options):
    for number, columns in enumerate(tables):
        pq.write_table(pa.table(columns), root / f"{number}.parquet", **options)
    return root


def ask(root, rest="", *options):
    return query(f'FROM "*" {rest}', *options, cwd=root)


def resolution(name):
    return f'WITH {{"schema_resolution": "{name}"}}'


def test_a_later_column_is_kept(tmp_path):
    build(tmp_path, {"a": [1]}, {"b": [1], "a": [2]})
    result = ask(tmp_path)
    assert (result.columns, result.rows) == ([("a", "long"), ("b", "long")], [[1, None], [2, 1]])
    assert ask(tmp_path, "| WHERE b IS NULL").rows == [[1, None]]
    assert ask(tmp_path, "| STATS COUNT(b), COUNT(*), MIN(b)").rows == [[1, 2, 1]]
    assert ask(tmp_path, "| WHERE b == 1").profile["files_read"] == 1


@pytest.mark.parametrize("name", ["union_by_name", "first_file_wins", "strict"])
def test_an_empty_file_has_no_say_in_the_schema(tmp_path, name):
    for number, text in enumerate(["", "a,b\n", "a,b\n1,x\n", ""]):
        (tmp_path / f"{number}.csv").write_text(text)
    assert ask(tmp_path, resolution(name)).rows == [[1, "x"]]


def instant(unit, ticks):
    return pa.array([ticks], pa.timestamp(unit))


@pytest.mark.parametrize(
    ("first", "second", "kind", "values"),
    [
        (pa.array([1], pa.int32()), [2**40], "long", [1, 2**40]),
        ([1], [2.5], "double", [1.0, 2.5]),
        ([1], ["x"], "keyword", ["1", "x"]),
        ([True], [3], "keyword", ["true", "3"]),
        (pa.nulls(1), [3], "long", [None, 3]),
        ([1], [[2, 3]], "long", [1, [2, 3]]),
        (
            instant("ms", 1),
            instant("ns", 1),
            "date_nanos",
            ["1970-01-01T00:00:00.001Z", "1970-01-01T00:00:00.000000001Z"],
        ),
    ],
)
def test_types_widen(tmp_path, first, second, kind, values):
    result = ask(build(tmp_path, {"v": first}, {"v": second}))
    assert (result.columns, result.rows) == ([("v", kind)], [[value] for value in values])


@pytest.mark.parametrize(
    ("narrow", "wide", "rest", "expected"),
    [
        (pa.array([1, 2], pa.int32()), [9.5], "WHERE v > 1.5", [2.0, 9.5]),
        (pa.array([1, 2], pa.int32()), [2**40], "WHERE v != 4294967297", [1, 2, 2**40]),
        (pa.array([1, 2], pa.int32()), [2**40], "WHERE v IN (2, 1099511627776)", [2, 2**40]),
        ([2**60], [0.5], "WHERE v == 1152921504606846976.0", [2.0**60]),
        ([9, 10], ["x"], 'WHERE v < "9"', ["10"]),
        ([9, 10], ["5"], "STATS v = MIN(v)", ["10"]),
        (pa.array([1, 7], pa.int32()), [0.5], "STATS v = MAX(v)", [7.0]),
    ],
)
def test_pushdown_follows_the_merged_type(tmp_path, narrow, wide, rest, expected):
    build(tmp_path, {"other": [0] * len(narrow), "v": narrow}, {"v": wide})
    assert ask(tmp_path, f"| {rest} | KEEP v").rows == [[value] for value in expected]


@pytest.mark.parametrize(
    "whole", [[1, None, 2**53 + 1], [[0, -(2**53) - 1]], pa.array([2**64 - 1], pa.uint64())]
)
def test_no_whole_number_is_rounded_to_meet_a_double(tmp_path, whole):
    build(tmp_path, {"v": whole}, {"v": [0.5]})
    last = pq.read_table(tmp_path / "0.parquet")["v"].to_pylist()[-1]
    last = last[-1] if isinstance(last, list) else last
    for sources in '"*"', '"1.parquet", (FROM "0.parquet")':
        assert f"would round {last};" in query_error(f"FROM {sources}", cwd=tmp_path)
    cast = 'FROM "1.parquet", (FROM "0.parquet" | EVAL v = v::{}) | MV_EXPAND v'
    assert query(cast.format("keyword"), cwd=tmp_path).rows[-1] == [str(last)]
    assert query(cast.format("double"), cwd=tmp_path).rows[-1] == [float(last)]
    for kind, value in ("keyword", str(last)), ("double", float(last)):
        dataset = {"resource": "0.parquet", "mappings": {"properties": {"v": {"type": kind}}}}
        (tmp_path / ".catalog").write_text(json.dumps({"datasets": {"d": dataset}}))
        assert query("FROM d | MV_EXPAND v", "--catalog", tmp_path / ".catalog").rows[-1] == [value]


def test_a_number_that_is_filtered_out_is_not_rounded(tmp_path):
    build(tmp_path, {"v": [1, 2**53 + 1] * 50}, {"v": [0.5]})
    text = 'FROM "1.parquet", (FROM "0.parquet" | WHERE v < 2) | STATS SUM(v)'
    assert query(text, cwd=tmp_path).rows == [[50.5]]


def test_text_keeps_its_spelling_when_a_column_widens_to_keyword(tmp_path):
    (tmp_path / "a.csv").write_text("v,d\n1.50,2024-05-01\n")
    (tmp_path / "b.csv").write_text("v,d\nnone,never\n")
    assert ask(tmp_path).rows == [["1.50", "2024-05-01"], ["none", "never"]]


def test_formats_mix(tmp_path):
    build(tmp_path, {"n": [1]})
    (tmp_path / "a.csv").write_text("n\n2\n")
    (tmp_path / "b.ndjson").write_text('{"n": 3}\n')
    assert ask(tmp_path, "| SORT n DESC | LIMIT 2").rows == [[3], [2]]


def test_a_column_that_one_sample_missed(tmp_path):
    (tmp_path / "a.ndjson").write_text('{"a": 0, "b": 1}\n')
    (tmp_path / "b.ndjson").write_text('{"a": 0}\n' * 200_000 + '{"a": 0, "b": 2.5}\n')
    sample = 'WITH {"schema_sample_size": 10}'
    assert ask(tmp_path, f"{sample} | STATS SUM(b)").rows == [[3.5]]
    assert ask(tmp_path, f"{sample} | WHERE b > 2 | KEEP b").rows == [[2.5]]


def test_a_far_date_in_one_int96_file(tmp_path):
    dates = [datetime(2024, 5, 1), datetime(9999, 12, 31)]
    build(tmp_path, *({"t": [date]} for date in dates), use_deprecated_int96_timestamps=True)
    result = ask(tmp_path)
    assert result.columns == [("t", "date")]
    assert result.rows == [["2024-05-01T00:00:00.000Z"], ["9999-12-31T00:00:00.000Z"]]


def test_first_file_wins(tmp_path):
    build(tmp_path, {"a": pa.array([1], pa.int32()), "b": ["x"]}, {"a": [2.0], "c": [3]})
    result = ask(tmp_path, resolution("first_file_wins"))
    assert result.columns == [("a", "integer"), ("b", "keyword")]
    assert result.rows == [[1, "x"], [2, None]]


@pytest.mark.parametrize("misfit", [2.5, 2**40, "x"])
def test_first_file_wins_loses_no_value(tmp_path, misfit):
    build(tmp_path, {"a": pa.array([1], pa.int32())}, {"a": [misfit]})
    message = query_error(f'FROM "*" {resolution("first_file_wins")}', cwd=tmp_path)
    assert "1.parquet: column [a]" in message


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"a": [1], "b": [1], "c": [1]}, "has a column [c] that 0.parquet lacks"),
        ({"a": [1]}, "lacks the column [b] of 0.parquet"),
        ({"a": [1], "b": ["x"]}, "column [b] is keyword here, but long in 0.parquet"),
    ],
)
def test_strict(tmp_path, second, message):
    build(tmp_path, {"a": [1], "b": [2]}, {"b": [4], "a": [3]})
    assert ask(tmp_path, resolution("strict")).rows == [[1, 2], [3, 4]]
    pq.write_table(pa.table(second), tmp_path / "2.parquet")
    error = query_error(f'FROM "*" {resolution("strict")}', cwd=tmp_path)
    assert "2.parquet" in error and message in error


def test_datasets_share_a_data_source(tmp_path):
    (tmp_path / "t.txt").write_text("a^b\n1^-\n")
    shared = {"type": "file", "settings": {"format": "csv", "delimiter": "^", "null_value": "1"}}
    dataset = {"data_source": "lake", "resource": "t.txt", "settings": {"null_value": "-"}}
    path = tmp_path / "catalog.json"
    path.write_text(json.dumps({"data_sources": {"lake": shared}, "datasets": {"d": dataset}}))
    assert query("FROM d", "--catalog", path).rows == [[1, None]]
    path.write_text(json.dumps({"datasets": {"d": dataset}}))
    assert "[data_sources] has no [lake]" in run("--catalog", path, "FROM d").stderr


def catalog(root, **datasets):
    (root / "catalog.json").write_text(json.dumps({"datasets": datasets}))
    return "--catalog", root / "catalog.json"


def test_declared_types_override_inferred_ones(tmp_path):
    build(tmp_path, {"address": ["::1"], "n": [7], "code": [5]})
    properties = {
        "address": {"type": "ip"},
        "status": {"type": "keyword", "path": "code"},
        "user": {"properties": {"name": {"type": "text"}}},
    }
    options = catalog(
        tmp_path,
        open={"resource": "*.parquet", "mappings": {"properties": properties}},
        closed={"resource": "0.parquet", "mappings": {"dynamic": False, "properties": properties}},
    )
    declared = [("address", "ip"), ("status", "keyword"), ("user.name", "text")]
    result = query('FROM closed | WHERE status == "5"', *options)
    assert (result.columns, result.rows) == (declared, [["::1", "5", None]])
    assert query("FROM open", *options).columns == [declared[0], ("n", "long"), *declared[1:]]


def test_a_declared_partition_column(tmp_path):
    for day in ("2024-05-01", "2024-05-02"):
        (tmp_path / f"day={day}").mkdir()
        build(tmp_path / f"day={day}", {"n": [1]})
    mappings = {"properties": {"day": {"type": "date"}}}
    options = catalog(tmp_path, days={"resource": "day=*", "mappings": mappings})
    result = query('FROM days | WHERE day >= "2024-05-02T00:00:00Z"', *options)
    assert result.rows == [[1, "2024-05-02T00:00:00.000Z"]]
    assert result.profile["files_read"] == 1


def test_dataset_patterns_and_settings(tmp_path):
    (tmp_path / "rows.txt").write_text("a|b\n1|2\n")
    dataset = {"resource": "rows.txt", "settings": {"format": "csv", "delimiter": "|"}}
    options = catalog(tmp_path, **dict.fromkeys(["logs-a", "logs-b", "logs-old", "other"], dataset))
    result = query("FROM logs-*, logs-a, -logs-old METADATA _index", *options)
    assert result.rows == [[1, 2, "logs-a"], [1, 2, "logs-b"]]
    assert query('FROM "other" WITH {"delimiter": ";"}', *options).rows == [["1|2"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"datasets": {"d": {"resorce": "x"}}}', "did you mean [resource]"),
        ('{"datasets": {"d": {}}}', "dataset [d]: [resource]"),
        (
            '{"datasets": {"d": {"resource": "x", "mappings": {"properties": {"a": {"type": '
            '"keywrd"}}}}}}',
            "column [a]: unknown type [keywrd], did you mean [keyword]",
        ),
        ('{"datasets": {\n"d": {"settings": {"key": "hush" "hush"}}}}', "line 2:"),
        ("[]", "expected an object"),
    ],
)
def test_a_bad_catalog(tmp_path, text, message):
    (tmp_path / "catalog.json").write_text(text)
    done = run("--catalog", tmp_path / "catalog.json", "FROM d")
    assert done.returncode != 0
    assert "catalog.json" in done.stderr and message in done.stderr
    assert "hush" not in done.stderr
