"""Tables that pyiceberg writes: types, transforms, evolution and time travel."""

import base64
import datetime as dt
import json
import operator
import shutil
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query, query_error
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.transforms import parse_transform
from pyiceberg.types import LongType, StringType
from remote_files import source

STEPS = [-40, -21, -1, 0, 1, 2, 19, 20, 33, 400, 401]
EPOCH = dt.datetime(1970, 1, 1)
COLUMNS = {
    "int": (pa.int32(), lambda n: n),
    "long": (pa.int64(), lambda n: n * 10**10),
    "decimal": (pa.decimal128(9, 2), lambda n: Decimal(n * 7) / 100),
    "double": (pa.float64(), lambda n: n / 4),
    "string": (pa.string(), lambda n: f"é{n + 50:03}-{'z' * 20}"),
    "binary": (pa.binary(), lambda n: (n + 50).to_bytes(3, "little")),
    "date": (pa.date32(), lambda n: EPOCH.date() + dt.timedelta(days=n * 20)),
    "timestamp": (pa.timestamp("us"), lambda n: EPOCH + dt.timedelta(hours=n * 100, seconds=n)),
}
PARTITIONS = [
    *((kind, "identity") for kind in ("int", "decimal", "double", "string", "date", "timestamp")),
    *((kind, "bucket[5]") for kind in COLUMNS if kind != "double"),
    *((kind, "truncate[3]") for kind in ("int", "long", "decimal", "string")),
    *((kind, unit) for kind in ("date", "timestamp") for unit in ("year", "month", "day")),
    ("timestamp", "hour"),
]
COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


@pytest.fixture
def create(tmp_path):
    catalog = SqlCatalog("test", uri="sqlite:///:memory:", warehouse=f"file://{tmp_path}")
    catalog.create_namespace("db")
    yield lambda schema, properties=None: catalog.create_table(
        "db.t", schema, properties=properties or {}
    )
    catalog.close()


def rows_of(table, rest="", **options):
    return query(f"{source(table.location(), options)} {rest}").rows


def literal(value):
    if isinstance(value, bytes):
        return json.dumps(base64.b64encode(value).decode())
    if isinstance(value, dt.date):
        return f'"{value.isoformat()}"'
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else str(value)


def conditions(values, is_ordered):
    """Each with the rows that it keeps."""
    present = list(enumerate(values[:-1]))
    for probe in (values[2], values[3], values[7]):
        for sign, holds in COMPARISONS.items():
            if is_ordered or sign in ("==", "!="):
                yield f"v {sign} {literal(probe)}", [n for n, v in present if holds(v, probe)]
    pair = f"v IN ({literal(values[0])}, {literal(values[9])})"
    yield pair, [0, 9]
    yield f"NOT {pair}", [n for n, _ in present if n not in (0, 9)]
    yield f"v IS NULL OR {pair} AND n > 3", [9, len(present)]
    yield "v IS NOT NULL", [n for n, _ in present]


@pytest.mark.parametrize(("kind", "transform"), PARTITIONS)
def test_every_transform_prunes_and_loses_nothing(create, kind, transform):
    stored, make = COLUMNS[kind]
    values = [*map(make, STEPS), None]
    rows = pa.table({"n": range(len(values)), "v": pa.array(values, stored)})
    table = create(rows.schema)
    with table.update_spec() as spec:
        spec.add_field("v", parse_transform(transform), "p")
    table.append(rows[:6])
    table.append(rows[6:])
    start = source(table.location())
    for condition, kept in conditions(values, kind != "binary"):
        assert rows_of(table, f"| WHERE {condition} | SORT n | KEEP n") == [[n] for n in kept]

    text = f"{start} | WHERE v == {literal(values[9])} | KEEP n"
    pruned, plain = query(text), query(text, "--pragma", "disable=all")
    assert pruned.rows == plain.rows == [[9]]
    total = len(table.inspect.files())
    assert pruned.profile["files_total"] == plain.profile["files_read"] == total
    # A file is left of each commit at most, and the commit with 1970 in it may give one more.
    assert total - pruned.profile["files_skipped_by_partition"] <= 2


def test_bounds_prune_files(create):
    table = create(pa.schema({"n": pa.int64(), "x": pa.float64()}))
    for first in (0, 10, 20):
        table.append(pa.table({"n": range(first, first + 10), "x": [1.0] * 9 + [float("nan")]}))
    answer = query(source(table.location()) + " | WHERE n == 13 | KEEP x")
    assert answer.rows == [[1.0]]
    assert (answer.profile["files_read"], answer.profile["files_skipped_by_statistics"]) == (1, 2)
    counted = query(source(table.location()) + " | STATS COUNT(*), MIN(n), MAX(n)")
    assert (counted.rows, counted.profile["files_read"]) == ([[30, 0, 29]], 0)
    assert rows_of(table, "| WHERE x != 1.0 | STATS COUNT(*)") == [[3]]


def test_cut_bounds_are_no_answer(create):
    rows = pa.table({"s": ["a" * 30, "z" * 30]})
    table = create(rows.schema)
    table.append(rows)
    assert rows_of(table, "| STATS MIN(s), MAX(s)") == [["a" * 30, "z" * 30]]


@pytest.mark.parametrize("version", ["1", "2"])
def test_columns_follow_their_ids(create, version):
    rows = pa.table({"a": pa.array([1, 2], pa.int32()), "b": ["x", "y"], "c": ["old", "old"]})
    table = create(rows.schema, {"format-version": version})
    table.append(rows)
    first = table.current_snapshot().snapshot_id
    with table.update_schema() as schema:
        schema.rename_column("b", "renamed").update_column("a", LongType()).delete_column("c")
    with table.update_schema() as schema:
        schema.add_column("c", StringType())
    with table.update_spec() as spec:
        spec.add_identity("renamed")
    table.append(pa.table({"a": [2**40], "renamed": ["y"], "c": ["new"]}))
    assert rows_of(table, '| WHERE renamed == "y" | SORT a') == [
        [2, "y", None],
        [2**40, "y", "new"],
    ]
    assert rows_of(table, "| WHERE a < 2") == [[1, "x", None]]
    past = query(source(table.location(), snapshot_id=first))
    assert past.columns == [("a", "integer"), ("b", "keyword"), ("c", "keyword")]
    assert past.rows == [[1, "x", "old"], [2, "y", "old"]]


NESTED = pa.table(
    {
        "point": [{"x": 1, "tags": ["p", "q"]}, None],
        "items": [[{"k": 1}, {"k": 2}], []],
        "labels": pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int64())),
        "id": pa.array([uuid.UUID(int=5).bytes, None], pa.uuid()),
        "at": pa.array([dt.time(1, 2, 3), None], pa.time64("us")),
    }
)


@pytest.mark.parametrize("has_ids", [True, False])
def test_nested_columns_by_id_or_name_mapping(create, tmp_path, has_ids):
    table = create(NESTED.schema)
    if has_ids:
        table.append(NESTED)
    else:
        pq.write_table(NESTED, tmp_path / "outside.parquet")
        table.add_files([f"file://{tmp_path}/outside.parquet"])
    with table.update_schema() as schema:
        schema.rename_column("point", "place").add_column(("items", "added"), LongType())
    answer = query(source(table.location()))
    names = ["place.x", "place.tags", "items.k", "items.added", "labels", "id", "at"]
    assert [name for name, _ in answer.columns] == names
    assert answer.rows == [
        [1, ["p", "q"], [1, 2], None, '{"a":1}', str(uuid.UUID(int=5)), "01:02:03.000"],
        [None] * 7,
    ]


def test_time_travel(create):
    table = create(pa.schema({"n": pa.int64()}))
    assert rows_of(table) == []
    for n in (1, 2):
        table.append(pa.table({"n": [n]}))
    table.delete("n == 1")
    first, second, third = table.snapshots()
    with table.manage_snapshots() as refs:
        refs.create_tag(first.snapshot_id, "v1").create_branch(second.snapshot_id, "audit")
    time = EPOCH + dt.timedelta(milliseconds=second.timestamp_ms)
    assert rows_of(table) == rows_of(table, branch="main") == [[2]]
    assert rows_of(table, tag="v1") == rows_of(table, snapshot_id=first.snapshot_id) == [[1]]
    assert rows_of(table, "| SORT n", branch="audit") == [[1], [2]]
    assert rows_of(table, "| SORT n", as_of=time.isoformat()) == [[1], [2]]
    keep = "| KEEP snapshot_id, parent_id, operation, is_current, refs"
    assert rows_of(table, keep, metadata_table="snapshots") == [
        [first.snapshot_id, None, "append", False, "v1"],
        [second.snapshot_id, first.snapshot_id, "append", False, "audit"],
        [third.snapshot_id, second.snapshot_id, "delete", True, "main"],
    ]
    for options, message in [
        ({"snapshot_id": 7}, "has no snapshot 7"),
        ({"tag": "audit"}, "has no tag [audit]"),
        ({"as_of": "2001-01-01"}, "does not reach back"),
        ({"tag": "v1", "branch": "main"}, "only one of"),
        ({"snapshot": 7}, "[snapshot]"),
    ]:
        assert message in query_error(source(table.location(), options))


def test_a_moved_table_reads_from_where_it_is(create, tmp_path):
    table = create(pa.schema({"n": pa.int64()}))
    table.append(pa.table({"n": [1]}))
    moved = shutil.move(table.location().removeprefix("file://"), tmp_path / "moved")
    name = table.metadata_location.rpartition("/")[2]
    for path in ("moved", "moved/", f"moved/metadata/{name}"):
        assert query(f'FROM "{path}"', cwd=tmp_path).rows == [[1]]
    for path in (".", f"metadata/{name}"):
        assert query(f'FROM "{path}"', cwd=moved).rows == [[1]]
