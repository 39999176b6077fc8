"""Elastic's own clients."""

import json
import os
import subprocess

import elasticsearch
import pytest
from harness import ROOT, TIMEOUT_SECONDS
from served import LARGE_ROWS, large_table, serve

from loopback.servers import NODE

TOKEN = "not-a-real-token"


@pytest.fixture(scope="module")
def server(folder, shared_gate):
    options = ["--allow", folder, *shared_gate.options, f"--max-rows={LARGE_ROWS * 2}"]
    # With a second thread, the limit might be met before the first rows have left.
    with serve(*options, "--threads=1", ESQLAKE_TOKEN=TOKEN) as started:
        yield started


@pytest.fixture
def client(server):
    with elasticsearch.Elasticsearch(server.http, api_key=TOKEN, http_compress=True) as opened:
        yield opened.options(request_timeout=TIMEOUT_SECONDS)


def too_many_rows(large):
    return f"{large} | EVAL n = [1, 2, 3] | MV_EXPAND n"


def test_python_queries(client, large):
    assert client.ping() and client.info()["name"] == "esqlake"
    assert client.esql.query(query="ROW a = ?x", params=[{"x": 5}])["values"] == [[5]]
    assert client.esql.query(query="ROW a = 1, b = 2", columnar=True)["values"] == [[1], [2]]
    assert client.esql.query(query="ROW a = 1", format="csv").body == "a\r\n1\r\n"
    assert client.esql.query(query=large, format="arrow").body == large_table()


def test_python_credentials(client):
    for how in [{"bearer_auth": TOKEN}, {"basic_auth": ("u", TOKEN)}, {"api_key": ("id", TOKEN)}]:
        assert client.options(**how).info()
    with pytest.raises(elasticsearch.AuthenticationException):
        client.options(api_key="wrong").info()


def test_python_errors_and_warnings(client, large):
    with pytest.raises(elasticsearch.BadRequestError, match=r"verification_exception.*line 1:9"):
        client.esql.query(query="ROW a = b")
    with pytest.warns(elasticsearch.ElasticsearchWarning) as caught:
        client.esql.query(query='ROW a = "x"::integer')
    assert len(caught) == 1 and "'x'::integer" in str(caught[0].message)
    for form in ["json", "csv", "arrow"]:
        with pytest.raises(elasticsearch.TransportError):
            client.options(max_retries=0).esql.query(query=too_many_rows(large), format=form)


def test_python_async(client, shared_gate):
    started = client.esql.async_query(query=shared_gate.query, wait_for_completion_timeout="1ms")
    assert client.esql.async_query_get(id=started["id"])["is_running"]
    assert client.esql.async_query_stop(id=started["id"])["is_partial"]
    assert client.esql.async_query_delete(id=started["id"])["acknowledged"]
    with pytest.raises(elasticsearch.NotFoundError):
        client.esql.async_query_get(id=started["id"])


def test_javascript(server, large, elasticsearch_js):
    given = {"url": server.http, "token": TOKEN, "large": large, "broken": too_many_rows(large)}
    done = subprocess.run(
        [NODE, ROOT / "tests" / "elasticsearch_client.js", json.dumps(given)],
        env={**os.environ, "NODE_PATH": str(elasticsearch_js)},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    assert (done.returncode, done.stdout) == (0, f"{LARGE_ROWS}\n"), done.stderr
