"""NDJSON: flattening, types, layouts and syntax."""

import json

import pytest
from harness import query, query_error, run
from text_files import Folder, column, names, source, types

RECORDS = [{"id": 1, "user": {"name": 'a "{b}"\\'}}, {"id": 2, "user": {"name": "é\U0001f600"}}]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.fixture
def ndjson(tmp_path):
    return Folder(tmp_path, "data.ndjson")


SAME_RECORDS = {
    "lines": LINES,
    "bom and crlf": "\ufeff" + LINES.replace("\n", "\r\n"),
    "no final newline": LINES[:-1],
    "blank lines": "\n \n" + LINES.replace("\n", "\n\n"),
    "utf-16": LINES.encode("utf-16"),
    "unescaped": "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS),
    "uneven spaces": LINES.replace(": ", ":", 3).replace("2,", " 2 ,"),
    "one line": LINES.replace("\n", ""),
    "indented": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2) + "\n",
}


@pytest.mark.parametrize("variant", SAME_RECORDS)
@pytest.mark.parametrize("split_size", [1, 1000])
def test_ways_to_save_records(ndjson, variant, split_size):
    result = ndjson.read(SAME_RECORDS[variant], target_split_size=split_size)
    assert result.columns == [("id", "integer"), ("user.name", "keyword")]
    assert result.rows == [[record["id"], record["user"]["name"]] for record in RECORDS]


def test_flattening(ndjson):
    result = ndjson.read(
        '{"a":{"b":1},"list":[{"x":1},{"x":2,"y":[[true],null,[false]]}],"none":null}\n'
        '{"a.b":2,"list":[],"\\u0061":{"b":3},"empty":{}}\n'
        '{"a":null,"list":{"x":[4]}}\n'
    )
    assert names(result) == ["a.b", "list.x", "list.y", "none"]
    assert result.rows == [
        [1, [1, 2], [True, False], None],
        [[2, 3], None, None, None],
        [None, 4, None, None],
    ]


def test_keys_are_parsed_not_searched(ndjson):
    text = '{"note":"\\"id\\":5","x":{"id":6},"id":1}\n{"idx":7}\n'
    assert column(ndjson.read(text, "| KEEP id")) == [1, None]


@pytest.mark.parametrize(
    ("texts", "kind", "values"),
    [
        (["9007199254740993", "-1"], "long", [2**53 + 1, -1]),
        (["18446744073709551615"], "unsigned_long", [2**64 - 1]),
        (["7", "1.5", "1E2", "NaN", '"Infinity"'], "double", [7.0, 1.5, 100.0, "NaN", "Infinity"]),
        (["9007199254740993", "1.5"], "keyword", ["9007199254740993", "1.5"]),
        (['"12"'], "keyword", ["12"]),
        (["1", '"x"', "true"], "keyword", ["1", "x", "true"]),
        (['"2024-01-31T01:00:00+01:00"'], "date", ["2024-01-31T00:00:00.000Z"]),
        (['"2024-01-31"', '""'], "keyword", ["2024-01-31", ""]),
        (['"\\ud800\\n\\/"'], "keyword", ["\ufffd\n/"]),
    ],
)
def test_inferred_types(ndjson, texts, kind, values):
    result = ndjson.read("".join(f'{{"v":{text}}}\n' for text in texts))
    assert (types(result), column(result)) == ([kind], values)


def test_declared_types(ndjson):
    declared = {"n": "long", "at": "date", "raw": "keyword", "ip": "ip", "absent": "double"}
    text = '{"other":1,"ip":["::1","1.2.3.4"],"n":"12","at":1000,"raw":{"k": [1]}}\n'
    result = query("FROM data", *ndjson.catalog(text, declared, dynamic=False))
    assert result.columns == list(declared.items())
    assert result.rows == [[12, "1970-01-01T00:00:01.000Z", '{"k": [1]}', ["::1", "1.2.3.4"], None]]
    error = query_error("FROM data", *ndjson.catalog('{"n":1}\n{"n":1.5}\n', {"n": "long"}))
    assert "line 2, column [n]: [1.5] is not of type long" in error


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"a":1,"b":"x', "column 14: the record is cut short"),
        ('{"a":1,"b":tru}', "column 12: expected a value"),
        ('{"a":1,"b":01}', "column 12: a number cannot begin with a zero"),
        ('{"a":1,"b":1.}', "column 14: expected a digit"),
        ('{"a":1,"b":"\\x"}', "column 13: this is not an escape"),
        ('{"a":1,"b":"\t"}', "column 13: a control character"),
        ('{"a":1,"b":[1 2]}', "column 15: expected , or ]"),
        ('{"a":1,}', "column 8: expected a key"),
        ('{"a":1{"a":1}', "column 7: expected , or }"),
        ('{"a" 1}', "column 6: expected :"),
        ("[1]", "column 1: expected an object"),
        ('{"b":' + "[" * 300, "column 261: values are nested more than 256 deep"),
    ],
)
def test_syntax_is_checked_in_unwanted_columns_too(ndjson, line, message):
    text = f'{{"a":1}}\n{line}\n{{"a":2}}\n'
    assert f"line 2, {message}" in ndjson.refuse(text, "| STATS SUM(a)", schema_sample_size=1)
    result = ndjson.read(text, error_mode="skip_row")
    assert (result.columns, result.rows) == ([("a", "integer")], [[1], [2]])
    assert f"1 malformed row was skipped, at line 2, {message}" in result.warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"a":1},\n{"a":2}', "the array of records is cut short"),
        ('[{"a":1}\n{"a":2}]', "expected"),
        ('[{"a":1}]\n{"a":2}', "line"),
        ('[{"a":1},]', "expected an object"),
    ],
)
@pytest.mark.parametrize("split_size", [1, 1000])
def test_damaged_arrays(ndjson, text, message, split_size):
    options = {"target_split_size": split_size, "schema_sample_size": 1, "error_mode": "skip_row"}
    assert message in ndjson.refuse(text, **options)


def test_many_sparse_columns_fit_in_little_memory(ndjson):
    path = ndjson.write("".join(f'{{"k{i % 3000}":1}}\n' for i in range(4000)))
    done = run("--memory-limit", "64MB", "--threads", 1, "--format", "csv", source(path))
    assert (done.returncode, done.stdout.count("\n")) == (0, 4001), done.stderr


def test_filter_before_sparse_columns(ndjson):
    records = [
        {"n": n, "v": [None, n, [n], [n, n]][n % 4]} if n % 3 else {"n": n} for n in range(60)
    ]
    text = "\n".join(map(json.dumps, records))
    result = ndjson.read(text, "| WHERE n % 4 != 3 AND n % 5 > 1 | KEEP v")
    kept = [n for n in range(60) if n % 4 != 3 and n % 5 > 1]
    assert column(result) == [n if n % 3 and n % 4 else None for n in kept]


def test_keys_that_are_data(ndjson):
    text = "".join(f'{{"n":{i},"by_id":{{"id{i}":1}}}}\n' for i in range(120_000))
    assert ndjson.read(text, "| STATS MAX(n)").rows == [[119_999]]
    assert "more than 100000 columns" in ndjson.refuse(text)
