"""What holds on every object store, against MinIO, Azurite and a Cloud Storage emulator."""

import pytest
from harness import query, query_error
from remote_files import FORMATS, ROWS, TOTALS, encoded, source, table, totals

from loopback.proxy import Upstream

SCHEMES = {"minio": "s3", "azurite": "az", "gcs": "gs"}
ODD_KEYS = ["a:b+c", "with space", "50%25", "é&ü=<ß>", "q?x#y", "tilde~'(x)!"]


class Bucket:
    def __init__(self, server, scheme):
        self.server, self.scheme = server, scheme

    def source(self, key, **options):
        return source(f"{self.scheme}://data/{key}", self.server.options, **options)

    def through(self, proxy):
        return self.server.options["endpoint"].replace(self.server.endpoint, proxy.endpoint)


@pytest.fixture(scope="module", params=SCHEMES)
def bucket(request):
    server = request.getfixturevalue(request.param)
    objects = {f"table/rows.{kind}": encoded(kind) for kind in FORMATS}
    objects |= {f"odd/{key}/{key}.csv": f"n\n{i}\n".encode() for i, key in enumerate(ODD_KEYS)}
    objects |= {
        f"hive/year={year}/month={month}/part.csv": f"n\n{year * 100 + month}\n".encode()
        for year in (2023, 2024, 2025)
        for month in (1, 2)
    }
    objects |= {"hive/_SUCCESS": b"", "hive/_temporary/0/part.csv": b"n\n1\n", "empty.csv": b""}
    objects |= {"hive-old/year=2020/month=1/part.csv": b"n\n1\n"}
    server.put(objects)
    return Bucket(server, SCHEMES[request.param])


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format(bucket, kind):
    assert query(f"{bucket.source(f'table/rows.{kind}')} | {TOTALS}").rows == totals()


def test_top_rows_are_fetched_late(bucket):
    result = query(f"{bucket.source('table/rows.parquet')} | SORT noise DESC | LIMIT 3")
    best = table().sort_by([("noise", "descending")]).slice(0, 3)
    assert result.rows == [list(row.values()) for row in best.to_pylist()]


def test_keys_with_odd_characters(bucket):
    listed = bucket.source("odd/**/*.csv", partition_detection="none")
    assert query(f"{listed} | SORT n").rows == [[i] for i in range(len(ODD_KEYS))]
    for i, key in enumerate(ODD_KEYS):
        named = bucket.source(f"odd/{key}/{key}.csv", partition_detection="none")
        assert query(named).rows == [[i]]


@pytest.mark.parametrize("pattern", ["hive", "hive/", "hive/**/*.csv", "hive/year=*/*/part.csv"])
def test_a_folder_or_glob_finds_its_own_files(bucket, pattern):
    result = query(f"{bucket.source(pattern)} | STATS COUNT(*), MIN(n), MAX(year)")
    assert result.rows == [[6, 202301, 2025]]


def test_a_small_tree_takes_one_listing_and_a_request_a_file(bucket):
    assert query(f"{bucket.source('hive/**/*.csv')} | STATS SUM(n)").profile["requests"] == 1 + 6


def test_a_partition_filter_narrows_the_listing(bucket, web):
    proxy = web(Upstream(bucket.server.port).fetch)
    text = bucket.source("hive/**/*.csv", endpoint=bucket.through(proxy))
    assert query(f"{text} | WHERE year == 2024 AND month == 2 | KEEP n").rows == [[202402]]
    prefixes = [request.query.get("prefix") for request in proxy.requests]
    assert prefixes == ["hive/", "hive/year=2024/", None]


def test_a_glob_lists_from_its_prefix(bucket, web):
    proxy = web(Upstream(bucket.server.port).fetch)
    text = bucket.source("table/rows.p*", endpoint=bucket.through(proxy))
    assert query(f"{text} | STATS COUNT(*)").rows == [[ROWS]]
    assert [request.query.get("prefix") for request in proxy.requests] == ["table/rows.p", None]


def test_an_empty_object_has_no_rows(bucket):
    assert query(f"{bucket.source('empty.csv')} | STATS COUNT(*)").rows == [[0]]


@pytest.mark.parametrize("key", ["absent.csv", "absent/*.csv", "hiv"])
def test_a_missing_object_is_named(bucket, key):
    assert f"no file matches [{bucket.scheme}://data/{key}]" in query_error(bucket.source(key))


def test_an_object_replaced_after_its_listing_is_an_error(bucket, web):
    bucket.server.put({"moving/a.csv": b"n\n1\n"})
    upstream = Upstream(bucket.server.port)

    def replace_first(request):
        if "prefix" in request.query:
            return upstream.fetch(request)
        bucket.server.put({"moving/a.csv": b"n\n2\n"})
        reply = upstream.fetch(request)
        reply.headers.setdefault("x-goog-generation", "2")  # which the emulator leaves out
        return reply

    text = bucket.source("moving/*.csv", endpoint=bucket.through(web(replace_first)))
    assert "moving/a.csv: the file changed" in query_error(text)
