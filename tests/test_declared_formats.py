"""A mapping's format and path, in every kind of file; and why a column was left as text."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query, query_error, run

PROPERTIES = {
    "@timestamp": {"type": "date", "path": "us", "format": "MM/dd/yyyy HH:mm"},
    "eu": {"type": "date", "format": "dd/MM/yyyy||yyyyMMdd"},
    "seen": {"type": "date_nanos", "path": "at.s", "format": "epoch_second"},
}
ROWS = [
    {"us": "01/02/2024 10:30", "eu": "01/02/2024", "at": {"s": 86400}},
    {"us": None, "eu": "20240305", "at": {"s": 2024}},
]


def write(folder, extension, rows):
    path = folder / f"t.{extension}"
    if extension == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif extension == "ndjson":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        lines = [f"{row['us'] or ''},{row['eu']},{row['at']['s']}\n" for row in rows]
        path.write_text("us,eu,at.s\n" + "".join(lines))


def catalog(folder, resource, properties):
    dataset = {"resource": resource, "mappings": {"properties": properties}}
    (folder / "catalog.json").write_text(json.dumps({"datasets": {"d": dataset}}))
    return "--catalog", folder / "catalog.json"


@pytest.mark.parametrize("extension", ["csv", "ndjson", "parquet"])
def test_each_column_has_its_own_format(tmp_path, extension):
    options = catalog(tmp_path, f"t.{extension}", PROPERTIES)
    write(tmp_path, extension, ROWS)
    assert query("FROM d | KEEP @timestamp, eu, seen", *options).rows == [
        ["2024-01-02T10:30:00.000Z", "2024-02-01T00:00:00.000Z", "1970-01-02T00:00:00.000Z"],
        [None, "2024-03-05T00:00:00.000Z", "1970-01-01T00:33:44.000Z"],
    ]
    assert query('FROM d | WHERE seen > "1970-01-01T12:00" | STATS COUNT()', *options).rows == [[1]]
    write(tmp_path, extension, [{**ROWS[0], "eu": "2024-03-05"}])
    message = "[2024-03-05] is not of type date in its declared format"
    assert message in query_error("FROM d", *options)


def test_format_of_a_partition(tmp_path):
    for day in ("20240301", "20240302"):
        (tmp_path / f"day={day}").mkdir()
        (tmp_path / f"day={day}" / "t.csv").write_text(f"n\n{day[-1]}\n")
    options = catalog(tmp_path, "day=*/t.csv", {"day": {"type": "date", "format": "basic_date"}})
    assert query('FROM d | WHERE day > "2024-03-01" | KEEP n', *options).rows == [[2]]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"type": "long", "format": "yyyy"}, "is the pattern of a date"),
        ({"type": "date", "format": "yyyy{"}, "bad date pattern"),
    ],
)
def test_a_bad_format(tmp_path, mapping, message):
    done = run(*catalog(tmp_path, "t.csv", {"a": mapping}), "FROM d")
    assert done.returncode != 0 and message in done.stderr


@pytest.mark.parametrize(
    ("commands", "reason"),
    [
        ("STATS SUM(n)", "column [n] is read as text because it holds [n/a]"),
        ("RENAME n AS m | WHERE m > 5", "column [n] is read as text because it holds [n/a]"),
        ("EVAL x = 1 + n", "holds [n/a]"),
        ('LOOKUP JOIN "right.csv" ON n', "holds [n/a]"),
        ("STATS BY BUCKET(day, 1 day)", "its dates may begin with the day or the month"),
    ],
)
def test_a_type_error_says_why_the_column_is_text(tmp_path, commands, reason):
    cells = [1, 2, 3, "n/a", 5, 6]
    (tmp_path / "t.csv").write_text("n,day\n" + "".join(f"{n},01/02/2024\n" for n in cells))
    (tmp_path / "right.csv").write_text("n,r\n1,2\n")
    assert reason in run(f'FROM "t.csv" | {commands}', cwd=tmp_path).stderr
