"""Finding a table's metadata, in a folder; its schema; and what is wrong with it."""

import gzip
import json
import random

import fastavro
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from harness import query, query_error, run_query
from remote_files import ranged, source

from bench.iceberg_writer import TableWriter, field, record
from loopback.proxy import Reply

ROWS = pa.table({"n": [1, 2, 3]})


@pytest.fixture
def table(tmp_path):
    table = TableWriter(tmp_path, ROWS.schema, version=3)
    table.commit(table.data(ROWS))
    return table


def add_column(table, kind, **more):
    column = {"id": 9, "name": "c", "type": kind, "required": False, **more}
    table.metadata["schemas"][0]["fields"].append(column)
    table.save()


def count(table, **options):
    return query(source(str(table.folder), options) + " | STATS COUNT(*)").rows[0][0]


def test_the_highest_version_wins_over_a_stale_hint(table):
    for _ in range(9):
        table.commit(table.data(ROWS))
    folder = table.folder / "metadata"
    (folder / "version-hint.text").write_text("2")
    latest = folder / "v10.metadata.json"
    (folder / "v10.gz.metadata.json").write_bytes(gzip.compress(latest.read_bytes()))
    latest.unlink()
    assert count(table) == 30


def test_rival_versions_are_refused_unless_the_hint_decides(table):
    folder = table.folder / "metadata"
    (folder / "v1.metadata.json").rename(folder / "00005-a.metadata.json")
    (folder / "00005-b.metadata.json").write_text("{}")
    assert "several metadata files have the version 5" in query_error(f'FROM "{table.folder}"')
    (folder / "version-hint.text").write_text("00005-a\n")
    assert count(table) == 3


def files_of(table):
    def serve(request):
        file = table.folder / request.path.removeprefix("/t/")
        return ranged(request, file.read_bytes()) if file.is_file() else Reply(404)

    return serve


def test_a_web_server_needs_the_hint(table, web):
    table.commit(table.data(ROWS))
    (table.folder / "metadata/version-hint.text").write_text("1")
    assert len(query(source(f"{web(files_of(table)).endpoint}/t", format="iceberg")).rows) == 6


def test_a_token_stays_with_the_server_that_the_query_names(table, web):
    own, other = web(files_of(table)), web(files_of(table))
    table.commit(table.data(ROWS) | {"file_path": f"{other.endpoint}/t/data/00001.parquet"})
    url = f"{own.endpoint}/t/metadata/v2.metadata.json"
    assert len(query(source(url, bearer_token="sesame")).rows) == 6
    assert {request.headers.get("authorization") for request in own.requests} == {"Bearer sesame"}
    assert {request.headers.get("authorization") for request in other.requests} == {None}


def test_signed_metadata_and_escaped_names_on_the_web(table, web):
    file, path = table.data(ROWS), table.folder / "data/at=10%3A30#?.parquet"
    (table.folder / file["file_path"]).rename(path)
    table.commit(file | {"file_path": str(path)})
    url = f"{web(files_of(table)).endpoint}/t/metadata/v2.metadata.json?signature=a/b"
    assert query(source(url)).rows == [[1], [2], [3]] * 2


def test_field_ids_may_start_at_zero(tmp_path):
    rows = pa.table({"n": [1], "s": ["a"]})
    table = TableWriter(tmp_path, rows.schema)
    table.ids = {"n": 0, "s": 1, "stray": 0}
    for column in table.metadata["schemas"][0]["fields"]:
        column["id"] -= 1
    table.commit(table.data(rows))
    assert query(f'FROM "{tmp_path}"').rows == [[1, "a"]]
    table.commit(table.data(rows.append_column("stray", [[2]])))
    assert "column [n] fits two" in query_error(f'FROM "{tmp_path}"')


def test_an_array_of_empty_items_is_refused(table):
    schema = record("entry", field(1, "none", {"type": "array", "items": record("nothing")}))
    name = table.write_avro(schema, [], {})
    table.metadata["snapshots"][0]["manifest-list"] = str(table.folder / name)
    table.save()
    assert "an array of empty items" in query_error(f'FROM "{table.folder}"')


def test_other_folders_named_metadata_stay_plain(tmp_path):
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata/a.csv").write_text("n\n1\n")
    assert query(f'FROM "{tmp_path}"').rows == [[1]]


def test_other_json_stays_plain_under_a_glob_or_a_format(tmp_path):
    (tmp_path / "a.metadata.json").write_text('{"n": 1}\n')
    assert query(f'FROM "{tmp_path}/*.metadata.json"').rows == [[1]]
    assert query(source(f"{tmp_path}/a.metadata.json", format="ndjson")).rows == [[1]]
    assert "set [format]" in query_error(f'FROM "{tmp_path}/a.metadata.json"')


def test_a_default_in_a_struct_that_may_be_null_is_refused(tmp_path):
    inner = pa.field("x", pa.int64(), metadata={"PARQUET:field_id": "2"})
    table = TableWriter(tmp_path, ROWS.schema, version=3)
    fields = [{"id": 2, "name": "x", "type": "long"}]
    fields.append({"id": 3, "name": "y", "type": "int", "initial-default": 7})
    table.metadata["schemas"][0]["fields"][0]["type"] = {"type": "struct", "fields": fields}
    table.commit(table.data(pa.table({"n": pa.array([{"x": 1}], pa.struct([inner]))})))
    assert query(f'FROM "{tmp_path}"').rows == [[1, 7]]
    table.commit(table.data(pa.table({"n": pa.array([None], pa.struct([inner]))})))
    assert "[n.y] has a default inside a struct" in query_error(f'FROM "{tmp_path}"')


def test_version_1_may_inline_its_manifests(table):
    metadata = table.metadata
    metadata |= {"format-version": 1, "schema": metadata.pop("schemas")[0], "partition-spec": []}
    del metadata["partition-specs"], metadata["snapshots"][0]["manifest-list"]
    metadata["snapshots"][0]["manifests"] = [table.manifests[0]["manifest_path"]]
    metadata["snapshots"][0]["snapshot-id"] = metadata["current-snapshot-id"] = 2**64 - 5
    table.save()
    assert count(table) == 3


@pytest.mark.parametrize(
    ("kind", "default", "expected"),
    [
        ("int", 7, 7),
        ("float", 0.5, 0.5),
        ("decimal(9, 2)", "14.20", 14.2),
        ("date", "2017-11-16", "2017-11-16T00:00:00.000Z"),
        ("timestamptz", "2017-11-16T22:31:08.123456+00:00", "2017-11-16T22:31:08.123456Z"),
        ("binary", "000102ff", "AAEC/w=="),
        ("unknown", None, None),
    ],
)
def test_old_files_get_the_initial_default(table, kind, default, expected):
    add_column(table, kind, **{"initial-default": default})
    assert query(f'FROM "{table.folder}" | KEEP c').rows == [[expected]] * 3
    assert query(f'FROM "{table.folder}" | STATS COUNT(c)').rows == [[3 * (default is not None)]]


def test_an_unsupported_type_is_refused_when_read(table):
    add_column(table, "geometry")
    assert "column [c] has the type [geometry]" in query_error(f'FROM "{table.folder}"')
    assert query(f'FROM "{table.folder}" | DROP c').rows == [[1], [2], [3]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"file_format": "AVRO"}, "00004.parquet: the file format [AVRO] is not supported"),
        ({"key_metadata": b"key"}, "00005.avro: encrypted tables are not supported"),
        ({"record_count": 2}, "00004.parquet: it has 3 rows, but its manifest counts 2"),
    ],
)
def test_files_that_cannot_be_honoured(table, change, message):
    table.commit(table.data(ROWS) | change)
    assert message in query_error(f'FROM "{table.folder}"')


def test_a_later_format_version_is_refused(table):
    table.metadata["format-version"] = 4
    table.save()
    assert "format version 4 is not supported" in query_error(f'FROM "{table.folder}"')


@pytest.mark.parametrize("codec", ["null", "deflate"])
def test_damage_names_the_file_and_never_crashes(tmp_path, codec):
    table = TableWriter(tmp_path, ROWS.schema, ("n", "bucket[1]"), version=3, codec=codec)
    file = table.data(ROWS, 0)
    table.commit(file, *table.deletion_vectors([(file, [1])]))
    text, chance = f'FROM "{tmp_path}" | WHERE n IN (1, 2)', random.Random(1)
    for path in [*tmp_path.glob("metadata/*"), *tmp_path.glob("data/*.puffin")]:
        whole = path.read_bytes()
        # An Avro file that ends after its header is well formed.
        header = whole.find(whole[-16:]) + 16 if path.suffix == ".avro" else 9
        for length in (0, 20, header, 30 if path.suffix == ".puffin" else len(whole) - 1):
            path.write_bytes(whole[:length])
            assert path.name in query_error(text), length
        for _ in range(25):
            damaged = bytearray(whole)
            damaged[chance.randrange(chance.choice([0, header]), len(whole))] = chance.randrange(
                256
            )
            path.write_bytes(damaged)
            assert run_query(text).returncode in (0, 1)
        path.write_bytes(whole)


def rewrite(path, change):
    """Leaves good Avro, as a cut between two blocks does."""
    with open(path, "rb") as file:
        reader = fastavro.reader(file)
        schema, records = json.loads(reader.metadata["avro.schema"]), list(reader)
    with open(path, "wb") as file:
        fastavro.writer(file, change(schema, records) or schema, records)


def cut_to(length):
    return lambda _, records: records.__delitem__(slice(length, None))


def forget_counts(schema, records):
    schema["fields"] = [each for each in schema["fields"] if not each["name"].endswith("_count")]


@pytest.mark.parametrize("has_counts", [True, False])
@pytest.mark.parametrize(
    ("length", "cause"),
    [(0, "0 data files"), (1, "1 data files"), (2, "0 delete files, but the snapshot counts 1")],
)
def test_a_manifest_list_cut_between_blocks_is_refused(table, has_counts, length, cause):
    file = table.data(ROWS)
    table.commit(file, table.position_deletes([(file, [0])]))
    path = table.metadata["snapshots"][-1]["manifest-list"]
    if not has_counts:
        rewrite(path, forget_counts)
    assert count(table) == 5
    rewrite(path, cut_to(length))
    assert f"{path}: it leads to {cause}" in query_error(f'FROM "{table.folder}" | STATS COUNT(*)')


def test_a_wrong_count_of_files_is_forgiven_where_all_rows_are_there(table):
    table.metadata["snapshots"][0]["summary"] |= {"total-data-files": "2", "total-records": "3"}
    table.save()
    assert count(table) == 3


@pytest.mark.parametrize(("has_counts", "cause"), [(True, "names 1 files"), (False, "bytes, but")])
def test_a_manifest_cut_between_blocks_is_refused(table, has_counts, cause):
    table.commit(*(table.data(ROWS) for _ in range(3)))
    del table.metadata["snapshots"][-1]["summary"]
    table.save()
    if not has_counts:
        rewrite(table.metadata["snapshots"][-1]["manifest-list"], forget_counts)
    rewrite(table.manifests[-1]["manifest_path"], cut_to(1))
    assert cause in query_error(f'FROM "{table.folder}"')


def test_the_metadata_counts_against_the_memory_limit(table):
    table.metadata["properties"] = {f"key{n}": "" for n in range(200_000)}
    table.save()
    assert count(table) == 3
    assert "memory" in query_error(f'FROM "{table.folder}"', "--memory-limit", "16MB")


def test_the_metadata_folder_stands_for_its_table(table):
    for path, folder in [(f"{table.folder}/metadata/", "/"), ("metadata", table.folder)]:
        assert query(f'FROM "{path}"', cwd=folder).rows == [[1], [2], [3]]


def test_file_columns_describe_the_data_file(table):
    second = table.data(pa.table({"n": [4]}))
    table.commit(second)
    start = f'FROM "{table.folder}" METADATA _file.*'
    path, size = second["file_path"], second["file_size_in_bytes"]
    expected = [[4, path, "00004.parquet", f"{table.folder}/data", size, None]]
    assert query(f"{start} | SORT n DESC | LIMIT 1").rows == expected
    found = query(f'{start} | WHERE _file.name == "00004.parquet"')
    assert (found.rows, found.profile["files_read"]) == (expected, 1)
    assert query(f"{start} | STATS COUNT(*) BY _file.name | SORT _file.name").rows == [
        [3, "00001.parquet"],
        [1, "00004.parquet"],
    ]


def numbered(name, kind, number):
    ids = dict.fromkeys(["PARQUET:field_id", "iceberg.id"], str(number)) if number else None
    return pa.field(name, kind, nullable=name != "key", metadata=ids)


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("kind", ["parquet", "orc"])
def test_structs_inside_maps_follow_the_schema(tmp_path, kind, has_ids):
    def stored(name, kind, number):
        return numbered(name, kind, number * has_ids)

    def struct(*members):
        fields = [
            {"id": id, "name": name, "type": kind, **more} for id, name, kind, more in members
        ]
        return {"type": "struct", "fields": fields}

    inner = pa.list_(stored("element", pa.struct([stored("x", pa.int64(), 8)]), 7))
    members = [stored("a", pa.int64(), 4), stored("b", pa.binary(), 5), stored("l", inner, 6)]
    value = pa.struct([*members, stored("gone", pa.int64(), 9)])
    column = stored("m", pa.map_(stored("key", pa.string(), 2), stored("value", value, 3)), 1)
    cells = [
        [("k", {"a": n, "b": b"text", "l": [{"x": n}], "gone": 0}), ("j", None)] for n in (1, 2)
    ]
    table = TableWriter(tmp_path, ROWS.schema, version=3)
    write = pq.write_table if kind == "parquet" else pa.orc.write_table
    write(pa.table([cells], pa.schema([column])), tmp_path / f"data/a.{kind}")

    listed = {"type": "list", "element-id": 7, "element": struct((8, "y", "long", {}))}
    now = struct(
        (5, "a", "string", {}),
        (4, "b", "long", {}),
        (6, "l", listed, {}),
        (10, "gone", "long", {}),
        (11, "day", "date", {"initial-default": "2020-01-02"}),
    )
    mapped = {"type": "map", "key-id": 2, "key": "string", "value-id": 3, "value": now}
    table.metadata["schemas"][0] |= struct((1, "m", mapped, {}))

    def names(number, name, *fields):
        return {"field-id": number, "names": [name], "fields": fields}

    below = [names(4, "a"), names(5, "b"), names(6, "l", names(7, "element", names(8, "x")))]
    mapping = [names(1, "m", names(3, "value", *below, names(9, "gone")))]
    table.metadata["properties"]["schema.name-mapping.default"] = json.dumps(mapping)
    table.commit(table.describe(f"data/a.{kind}", 0, 2, None))
    rest = '"gone":null,"day":"2020-01-02T00:00:00.000Z"},"j":null}'
    assert query(f'FROM "{tmp_path}"').rows == [
        [f'{{"k":{{"a":"text","b":{n},"l":[{{"y":{n}}}],{rest}'] for n in (1, 2)
    ]
