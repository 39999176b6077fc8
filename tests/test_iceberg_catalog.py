"""Tables in Iceberg's own REST catalog, and on every store.

That catalog checks no token and vends nothing, so a proxy before it does both.
"""

import itertools
import json
import time

import pyarrow as pa
import pytest
from harness import query, query_error
from pyiceberg.catalog.rest import RestCatalog
from remote_files import source

from bench.iceberg_writer import TableWriter
from loopback.proxy import Reply, Upstream

ROWS = pa.table({"n": [1, 2, 3]})
ALL = [[1], [2], [3]]


@pytest.fixture(scope="module")
def client(iceberg_catalog):
    client = RestCatalog("test", uri=iceberg_catalog.endpoint)
    for namespace in [("a",), ("a", "b"), ("a", "c.d é")]:
        client.create_namespace(namespace)
    client.create_table(("a", "b", "t"), ROWS.schema).append(ROWS)
    return client


@pytest.fixture
def start(iceberg_catalog, client):
    return lambda name, **options: source(
        f"iceberg://{name}", {"catalog": iceberg_catalog.endpoint, **options}
    )


@pytest.fixture
def proxy(iceberg_catalog, web):
    """The URL of the catalog behind a function, which may change the JSON of a loaded table."""
    upstream = Upstream(iceberg_catalog.port)

    def through(change):
        def answer(request):
            reply = upstream.fetch(request)
            if "/tables/" not in request.path:
                return reply
            loaded = json.loads(reply.body)
            return change(request, loaded) or Reply(200, json.dumps(loaded).encode())

        return web(answer).endpoint

    return through


def test_names(start, client):
    assert query(start("a.b.t")).rows == query(start("a/b/t", warehouse="w")).rows == ALL
    client.create_table(("a", "c.d é", "t"), ROWS.schema).append(ROWS[:1])
    assert query(start("a/c.d é/t")).rows == [[1]]
    for name in ("a.b.other", "z.t"):
        assert "the catalog has no such table" in query_error(start(name))


def test_each_query_sees_the_latest_commit(start, client):
    table = client.create_table("a.changing", ROWS.schema)
    assert query(start("a.changing")).rows == []
    table.append(ROWS)
    first = table.current_snapshot().snapshot_id
    table.delete("n == 2")
    with table.update_schema() as schema:
        schema.rename_column("n", "m")
    assert query(start("a.changing") + " | WHERE m > 1").rows == [[3]]
    assert query(start("a.changing", snapshot_id=first) + " | KEEP n").rows == ALL


def test_signing_in(start, proxy):
    seen = []
    url = proxy(lambda request, _: seen.append(request.headers["authorization"]))
    for access in ({"token": "t0ken"}, {"credential": "me&you:secret"}):
        assert query(start("a.b.t", catalog=url, **access)).rows == ALL
    assert seen == ["Bearer t0ken", "Bearer client-credentials-token:sub=me&you"]


def test_a_refusal_shows_no_secret(start, web):
    url = web(lambda request: Reply(401, request.body + request.head)).endpoint
    for access in ({"token": "wr0ng"}, {"credential": "me:wr0ng"}):
        refused = query_error(start("a.b.t", catalog=url, **access))
        assert "401" in refused
        assert "wr0ng" not in refused


def test_a_prefix_and_a_warehouse(start, iceberg_catalog, web):
    upstream = Upstream(iceberg_catalog.port)

    def answer(request):
        if request.target == "/api/v1/config?warehouse=w%201":
            return Reply(200, b'{"defaults": {"prefix": "no"}, "overrides": {"prefix": "p"}}')
        request.head = request.head.replace(b"/api/v1/p/", b"/v1/", 1)
        return upstream.fetch(request)

    assert (
        query(start("a.b.t", catalog=f"{web(answer).endpoint}/api/", warehouse="w 1")).rows == ALL
    )


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"scan-planning-mode": "server"}, "server-side"),
        ({"s3.remote-signing-enabled": "true"}, "remote signing"),
    ],
)
def test_what_needs_the_server_is_refused(start, proxy, config, cause):
    url = proxy(lambda _, loaded: loaded.update(config=config))
    assert cause in query_error(start("a.b.t", catalog=url))


# ---- Stores

ROOTS = {
    "minio": "s3://data",
    "gcs": "gs://data",
    "azurite": "abfss://data@esqlake.dfs.core.windows.net",
}
LEFT = [[1], [3], [1], [2], [3]]


def upload(folder, server, root):
    table = TableWriter(folder, ROWS.schema, location=f"{root}/{folder.name}")
    file = table.data(ROWS)
    table.commit(file, table.data(ROWS), table.position_deletes([(file, [1])]))
    server.put({str(f.relative_to(folder.parent)): f.read_bytes() for f in folder.glob("*/*")})
    return table


@pytest.mark.parametrize("store", ROOTS)
def test_a_table_in_a_folder_of_every_store(request, tmp_path, store):
    server = request.getfixturevalue(store)
    table = upload(tmp_path, server, ROOTS[store])
    assert query(source(table.location, server.options)).rows == LEFT


def test_the_metadata_folder_is_listed_once(tmp_path, minio, web):
    table, proxy = upload(tmp_path, minio, "s3://data"), web(Upstream(minio.port).fetch)
    assert query(source(table.location, minio.options, endpoint=proxy.endpoint)).rows == LEFT
    prefixes = [request.query.get("prefix") for request in proxy.requests]
    assert prefixes.count(f"{tmp_path.name}/metadata/") == 1


def vended(store, server, expires):
    """What the catalog says, and what the user must add."""
    if store == "minio":
        key = {"s3.access-key-id": server.access_key, "s3.secret-access-key": server.secret_key}
        return {
            **key,
            "s3.session-token-expires-at-ms": expires,
            "s3.endpoint": server.endpoint,
        }, {}
    if store == "gcs":
        token = {"gcs.oauth2.token": "lent", "gcs.oauth2.token-expires-at": expires}
        return {**token, "gcs.service.host": server.endpoint}, {}
    host = "esqlake.dfs.core.windows.net"
    return {
        "adls.sas-token.another": "sig=wrong",
        f"adls.sas-token.{host}": server.shared_access_signature,
        f"adls.sas-token-expires-at-ms.{host}": expires,
    }, {"endpoint": server.options["endpoint"]}


def in_seconds(seconds):
    return str(int((time.time() + seconds) * 1000))


@pytest.mark.parametrize("store", ROOTS)
def test_vended_credentials_open_the_store(request, tmp_path, start, proxy, store):
    server = request.getfixturevalue(store)
    table, loads = upload(tmp_path, server, ROOTS[store]), []
    config, options = vended(store, server, in_seconds(3600))

    def vend(_, loaded):
        loads.append(loaded)
        loaded["metadata"] = table.metadata
        loaded["storage-credentials"] = [
            {"prefix": ROOTS[store], "config": dict.fromkeys(config, "wrong")},
            {"prefix": table.location, "config": config},
        ]

    assert query(start("a.b.t", catalog=proxy(vend), **options)).rows == LEFT
    assert len(loads) == 1


def test_vended_credentials_are_renewed_before_they_expire(tmp_path, start, proxy, gcs, web):
    table, loads, tokens = upload(tmp_path, gcs, "gs://data"), itertools.count(), []
    upstream = Upstream(gcs.port)

    def slow_store(request):
        tokens.append(request.headers["authorization"])
        time.sleep(0.3 * (len(tokens) == 1))
        return upstream.fetch(request)

    endpoint = web(slow_store).endpoint

    def vend(_, loaded):
        load = next(loads)
        loaded["metadata"] = table.metadata
        loaded["config"] = {
            "gcs.oauth2.token": "new" if tokens else "old",
            "gcs.oauth2.token-expires-at": in_seconds(3600 if tokens else 0.3),
            "gcs.service.host": endpoint,
        }
        # The catalog's own token has expired by then.
        return Reply(401) if load == 1 else None

    assert query(start("a.b.t", catalog=proxy(vend), credential="me:secret")).rows == LEFT
    assert (tokens[0], set(tokens[1:])) == ("Bearer old", {"Bearer new"})


def test_a_users_key_replaces_all_that_is_vended(tmp_path, start, proxy, minio):
    table = upload(tmp_path, minio, "s3://data")
    config = {"s3.access-key-id": "x", "s3.secret-access-key": "y", "s3.session-token": "z"}
    url = proxy(lambda _, loaded: loaded.update(metadata=table.metadata, config=config))
    assert query(start("a.b.t", catalog=url, **minio.options)).rows == LEFT
