"""Data nodes over stores and services, which they reach with credentials of their own."""

import pyarrow as pa
import pytest
from harness import BINARY, query, query_error, run
from meddler import Meddler
from pyiceberg.catalog.rest import RestCatalog
from remote_files import FORMATS, TOTALS, encoded, ranged, source, totals
from spread_tables import was_distributed, write_catalog
from test_flight_source import Service, numbers

from loopback.nodes import data_nodes, node_list

SPREAD = "--pragma=external_distribution=weighted_round_robin"


def catalog_of(folder, resource, settings):
    return write_catalog(folder / "catalog.json", d={"resource": resource, "settings": settings})


def on_nodes(nodes, text, *options):
    result = query(text, node_list(nodes), SPREAD, *options)
    assert was_distributed(result.profile)
    return result.rows


@pytest.mark.parametrize(("store", "scheme"), [("minio", "s3"), ("azurite", "az"), ("gcs", "gs")])
def test_stores(request, tmp_path, store, scheme):
    server = request.getfixturevalue(store)
    kinds = FORMATS if store == "minio" else FORMATS[:1]
    server.put({f"spread/t.{kind}": encoded(kind) for kind in kinds})
    catalog = catalog_of(tmp_path, f"{scheme}://data/spread/*", server.options)
    text = f"FROM d METADATA _file.name | {TOTALS} BY _file.name | DROP _file.name"
    with data_nodes(BINARY, 3, *catalog) as nodes:
        assert on_nodes(nodes, text, *catalog) == totals() * len(kinds)


def test_a_node_takes_no_endpoint_from_a_fragment(minio, tmp_path):
    minio.put({"endpoint/t.parquet": encoded("parquet")})
    catalog = catalog_of(tmp_path, "s3://data/endpoint/", minio.options)
    with data_nodes(BINARY, 1, "--allow", "s3://data") as nodes:
        message = query_error(f"FROM d | {TOTALS}", node_list(nodes), SPREAD, *catalog)
    assert "option [endpoint] is not allowed" in message


def test_the_version_of_a_remote_file_is_pinned(web):
    versions = [encoded("parquet")]

    def replace(fragment):
        versions.append(encoded("parquet", 2))
        return fragment

    url = web(lambda request: ranged(request, versions[-1])).endpoint
    text = f"{source(f'{url}/t.parquet')} | {TOTALS}"
    with data_nodes(BINARY, 2, "--allow", url) as nodes:
        assert on_nodes(nodes, text) == totals()
        with Meddler(nodes[0], replace) as meddler:
            assert "changed" in query_error(text, node_list([meddler]), SPREAD)


def test_an_iceberg_catalog(iceberg_catalog, tmp_path, tmp_path_factory):
    client = RestCatalog("test", uri=iceberg_catalog.endpoint)
    client.create_namespace("spread")
    table = client.create_table("spread.t", pa.schema({"n": pa.int64()}))
    for first in range(0, 40, 10):
        table.append(numbers(first, first + 10))
    catalog = catalog_of(tmp_path, "iceberg://spread.t", {"catalog": iceberg_catalog.endpoint})
    with data_nodes(BINARY, 3, *catalog, "--allow", table.location()) as nodes:
        assert on_nodes(nodes, "FROM d | STATS SUM(n)", *catalog) == [[sum(range(40))]]


def test_a_flight_service():
    parts = [numbers(first, first + 5000) for first in range(0, 25_000, 5000)]
    with Service(parts) as service, data_nodes(BINARY, 3, "--allow", service.url) as nodes:
        text = f'FROM "{service.url}/some/name"'
        assert on_nodes(nodes, text) == [[n] for n in range(25_000)]
        assert len(service.descriptors) == 1
        plan = query(f"EXPLAIN {text}", node_list(nodes), SPREAD).rows
        assert any(": round_robin, 5 splits" in line for (line,) in plan)


def test_an_index(opensearch, tmp_path):
    fields = {"n": {"type": "long"}, "word": {"type": "keyword"}, "body": {"type": "text"}}
    documents = ({"n": n, "word": f"w{n % 7}", "body": f"b{n % 3} x"} for n in range(3000))
    opensearch.create("spread", fields, documents, shards=4)
    opensearch.add("spread", [{"n": 3001, "word": ["w1", "w2"]}])
    (tmp_path / "more.csv").write_text("n,word\n3000,w0\n")
    cluster = ["--es", opensearch.url]
    with data_nodes(BINARY, 3, *cluster, "--allow", tmp_path) as nodes:
        for text in [
            "FROM spread | STATS MEDIAN(n), COUNT(*) BY word | SORT word",
            "FROM spread METADATA _index, _id | WHERE n < 5 | SORT n % 9 | KEEP n, _index, _id",
            f'FROM spread, "{tmp_path}/more.csv" | STATS SUM(n * 2) BY word | SORT word',
        ]:
            assert on_nodes(nodes, text, *cluster) == query(text, *cluster).rows
        lists = "FROM spread | WHERE n > 2998 | KEEP n, word"
        done = run(*cluster, node_list(nodes), SPREAD, "--format=arrow", lists, binary=True)
        words = pa.ipc.open_stream(done.stdout).read_all().sort_by("n")["word"]
        assert words.to_pylist() == [["w3"], ["w1", "w2"]]
        searched = 'FROM spread | WHERE MATCH(body, "b1") | STATS MEDIAN(n)'
        assert query(searched, *cluster, node_list(nodes), SPREAD).rows == [[1499.5]]
    assert opensearch.open_contexts() == 0
