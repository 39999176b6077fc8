"""Finding a table's metadata, in a folder or a mock REST catalog; and what is wrong with it."""

import gzip
import json
import random
from urllib.parse import parse_qs

import fastavro
import pyarrow as pa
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


def test_a_manifest_list_cut_between_blocks_is_refused(table):
    for _ in range(39):
        table.commit(table.data(ROWS))
    assert count(table) == 120
    name = table.metadata["snapshots"][-1]["manifest-list"].rpartition("/")[2]
    path = table.folder / "metadata" / name
    with path.open("rb") as file:
        reader = fastavro.reader(file)
        schema, manifests = json.loads(reader.metadata["avro.schema"]), list(reader)
    with path.open("wb") as file:
        fastavro.writer(file, schema, manifests[:36])
    error = query_error(f'FROM "{table.folder}" | STATS COUNT(*)')
    assert name in error
    assert "leads to 36 data files, but the snapshot counts 40" in error


def catalog_of(loaded):
    def serve(request):
        if request.path == "/api/v1/oauth/tokens":
            form = parse_qs(request.body.decode())
            is_known = (form["client_id"], form["client_secret"]) == (["me"], ["s3cr&t"])
            return Reply(200, b'{"access_token": "t0ken"}') if is_known else Reply(401)
        if request.headers.get("authorization") != "Bearer t0ken":
            return Reply(401)
        replies = {
            "/api/v1/config?warehouse=w%201": {"defaults": {}, "overrides": {"prefix": "p"}},
            "/api/v1/p/namespaces/a%1Fb/tables/t": loaded,
        }
        reply = replies.get(request.target)
        return Reply(200, json.dumps(reply).encode()) if reply else Reply(404)

    return serve


def test_a_rest_catalog(table, web):
    loaded = {"metadata": table.metadata}
    options = {"catalog": web(catalog_of(loaded)).endpoint + "/api/", "warehouse": "w 1"}
    for name, access in [("a.b.t", {"token": "t0ken"}), ("a/b/t", {"credential": "me:s3cr&t"})]:
        assert query(source(f"iceberg://{name}", options, **access)).rows == [[1], [2], [3]]
    refused = query_error(source("iceberg://a.b.t", options, credential="me:wr0ng"))
    assert "401" in refused
    assert "wr0ng" not in refused
    assert "no such table" in query_error(source("iceberg://a.c", options, token="t0ken"))
    loaded["config"] = {"scan-planning-mode": "server"}
    assert "server-side" in query_error(source("iceberg://a.b.t", options, token="t0ken"))


def test_vended_credentials_open_the_store(tmp_path, web, minio):
    table = TableWriter(tmp_path, ROWS.schema, location="s3://data/vended")
    table.commit(table.data(ROWS))
    minio.put({f"vended/{f.relative_to(tmp_path)}": f.read_bytes() for f in tmp_path.glob("*/*")})
    key = {"s3.access-key-id": minio.access_key, "s3.secret-access-key": minio.secret_key}
    loaded = {
        "metadata": table.metadata,
        "config": {"s3.endpoint": minio.endpoint, "client.region": minio.region},
        "storage-credentials": [
            {"prefix": "s3://data/vended", "config": key},
            {"prefix": "s3://data", "config": {**key, "s3.secret-access-key": "wrong"}},
        ],
    }
    options = {"catalog": web(catalog_of(loaded)).endpoint + "/api", "warehouse": "w 1"}
    assert query(source("iceberg://a.b.t", options, token="t0ken")).rows == [[1], [2], [3]]
