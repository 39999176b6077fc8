"""An export from a cluster is whole or fails, and its point in time is closed once."""

import base64
import json
import signal
import subprocess
import threading
import time

import pytest
from harness import BINARY, check_health, query, query_error, run, signals_the_command
from index_proxy import ClusterProxy

from loopback.proxy import Reply

ROWS = 1500
SHARDS = (1, 3, 6, 12)
SMALL_PAGES = ("--es-option", "page_size=100")


def numbered(count, first=0):
    return ({"n": n, "pad": "x" * 200} for n in range(first, first + count))


@pytest.fixture(scope="module")
def cluster(opensearch):
    mapping = {"n": {"type": "long"}, "pad": {"type": "keyword"}}
    for place, shards in enumerate(SHARDS):
        window = {"max_result_window": 400}
        opensearch.create(f"paged-{shards}", mapping, numbered(ROWS, place * ROWS), shards, window)
    return opensearch


@pytest.fixture
def proxy(cluster):
    started = []

    def start(**how):
        started.append(ClusterProxy(cluster, **how))
        return started[-1]

    yield start
    for each in started:
        each.close()
        assert each.count("DELETE") == each.count("POST")


def numbers(text, server, *options):
    rows = query(f"{text} | KEEP n", "--es", server.endpoint, *options).rows
    return [n for (n,) in rows]


@pytest.mark.parametrize("max_slices", [1, 4, None])
@pytest.mark.parametrize("shards", SHARDS)
def test_every_document_once(proxy, shards, max_slices):
    server = proxy()
    cap = ["--es-option", f"max_slices={max_slices}"] if max_slices else []
    text = f"FROM paged-{shards} METADATA _id | KEEP _id, n"
    rows = query(text, "--es", server.endpoint, *SMALL_PAGES, *cap).rows
    first = SHARDS.index(shards) * ROWS
    assert sorted(n for _, n in rows) == list(range(first, first + ROWS))
    assert len({id_ for id_, _ in rows}) == ROWS
    count = min(shards, max_slices or 8)
    assert server.slices == {(i, count) for i in range(count) if count > 1}
    assert server.count("POST") == 1


def test_several_indices(proxy):
    server = proxy()
    text = "FROM paged-*, -paged-3 METADATA _index | STATS COUNT_DISTINCT(n), COUNT(*) BY _index"
    rows = query(text, "--es", server.endpoint).rows
    assert sorted(rows) == sorted([ROWS, ROWS, f"paged-{shards}"] for shards in (1, 6, 12))
    assert server.count("POST") == 1


def test_while_documents_are_written(cluster, proxy):
    cluster.create("growing", {"n": {"type": "long"}}, numbered(ROWS), 3)

    def write(number, _):
        if number % 4 == 1:
            cluster.add("growing", numbered(20, ROWS + number * 20))

    assert sorted(numbers("FROM growing", proxy(spoil=write), *SMALL_PAGES)) == list(range(ROWS))


def test_limit_and_sort_are_sequential_and_pass_the_window(proxy):
    server = proxy()
    assert len(set(numbers("FROM paged-* | LIMIT 1300", server))) == 1300
    top = list(range(4 * ROWS - 1, 2 * ROWS - 1, -1))
    assert numbers(f"FROM paged-* | SORT pad, n DESC | LIMIT {2 * ROWS}", server) == top
    assert len(set(numbers("FROM paged-* | SORT pad | LIMIT 100000", server))) == 4 * ROWS
    assert not server.slices


def test_a_small_limit_asks_for_little(proxy):
    server = proxy()
    assert numbers("FROM paged-* | WHERE n > 10 | SORT n | LIMIT 3", server) == [11, 12, 13]
    assert sum(page["size"] for page in server.pages) < 400


@pytest.mark.parametrize(
    ("version", "slices"),
    [
        ({"number": "7.12.0"}, 0),
        ({"number": "7.14.2"}, 0),
        ({"number": "7.15.0"}, 6),
        ({"number": "9.1.0"}, 6),
        ({"number": "2.4.0", "distribution": "opensearch"}, 6),
    ],
)
def test_versions_that_work(cluster, proxy, version, slices):
    if "distribution" in version and not cluster.is_opensearch:
        pytest.skip("the proxy does not translate that way")
    server = proxy(version=version)
    assert len(set(numbers("FROM paged-6", server, *SMALL_PAGES))) == ROWS
    assert len(server.slices) == slices
    assert not any("_shard_doc" in page["sort"] for page in server.pages)


@pytest.mark.parametrize(
    ("version", "name"),
    [
        ({"number": "7.11.2"}, "Elasticsearch 7.11.2"),
        ({"number": "6.8.23"}, "Elasticsearch 6.8.23"),
        ({"number": "2.3.0", "distribution": "opensearch"}, "OpenSearch 2.3.0"),
    ],
)
def test_versions_that_are_refused(proxy, version, name):
    assert f"{name} is too old" in query_error(
        "FROM paged-6", "--es", proxy(version=version).endpoint
    )


def fail_shard(kind):
    failure = {"shard": 0, "reason": {"type": kind, "reason": "injected"}}
    return lambda reply: reply["_shards"].update(failed=1, failures=[failure])


def lose_hit(reply):
    del reply["hits"]["hits"][0]


def lose_cursor(reply):
    del reply["hits"]["hits"][-1]["sort"]


EXPIRED = {"error": {"type": "search_context_missing_exception", "reason": "No search context"}}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (fail_shard("node_disconnected_exception"), "shards failed, node_disconnected_exception"),
        (lambda reply: reply["_shards"].update(successful=0), "shards failed"),
        (lambda reply: reply.update(timed_out=True), "timed out"),
        (lose_hit, f"sent {ROWS - 1} documents, but counts {ROWS}"),
        (lambda reply: reply["hits"].update(hits=[]), f"but counts {ROWS}"),
        (lose_cursor, "no sort values"),
        (lambda reply: Reply(200, json.dumps(reply).encode()[:2000]), "malformed"),
        (lambda _: Reply(200, b"<html>"), "malformed"),
        (lambda _: Reply(404, json.dumps(EXPIRED).encode()), "search_context_missing_exception"),
    ],
)
def test_a_failed_slice_fails_the_export(proxy, tmp_path, fault, message):
    server = proxy(spoil=lambda number, reply: fault(reply) if number == 2 else None)
    done = run("--es", server.endpoint, *SMALL_PAGES, "-o", tmp_path / "x.parquet", "FROM paged-3")
    assert done.returncode == 1
    assert message in done.stderr
    assert not list(tmp_path.iterdir())
    assert server.count("DELETE") == 1


@pytest.mark.parametrize(
    "refuse", [lambda _: Reply(429), fail_shard("rejected_execution_exception")]
)
def test_a_busy_cluster_is_asked_again(proxy, refuse):
    server = proxy(spoil=lambda number, reply: refuse(reply) if number in {2, 5, 6} else None)
    assert sorted(numbers("FROM paged-3", server, *SMALL_PAGES)) == list(range(ROWS, 2 * ROWS))


def test_a_busy_cluster_is_asked_no_more_than_max_retries_allows(proxy):
    refused = []
    server = proxy(spoil=lambda number, _: refused.append(number) or Reply(429))
    text = 'FROM paged-3 WITH {"max_retries": 1} | LIMIT 5'
    assert "HTTP 429" in query_error(text, "--es", server.endpoint)
    assert len(refused) == 2


def test_the_quota_counts_all_slices(proxy):
    server = proxy()
    assert len(numbers(f'FROM paged-6 WITH {{"max_rows": {ROWS}}}', server)) == ROWS
    own = ("--es", server.endpoint, "--es-option", f"max_rows={ROWS - 1}")
    for text in ("FROM paged-6", 'FROM paged-6 WITH {"max_rows": 9999} | LIMIT 5000'):
        assert "[max_rows]" in query_error(text, *own)


def start_export(server, *options):
    command = [BINARY, "--es", server.endpoint, *SMALL_PAGES, *options, "FROM paged-*"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@signals_the_command
def test_a_signal_closes_the_point(cluster, proxy, stop):
    stalled, release = threading.Event(), threading.Event()

    def stall(number, _):
        if number == 3:
            stalled.set()
            release.wait(30)

    server = proxy(spoil=stall)
    with start_export(server) as process:
        assert stalled.wait(30)
        process.send_signal(stop)
        process.communicate(timeout=30)
    release.set()
    assert process.returncode != 0
    assert server.count("DELETE") == 1
    assert cluster.open_contexts() == 0


def test_a_met_limit_waits_for_no_other_page(proxy):
    release, released = threading.Event(), []

    def stall(number, _):
        if number > 1:
            released.append(release.wait(20))

    server = proxy(spoil=stall)
    # One page is enough, and takes so long that the other thread starts to wait for the next.
    slow = 'WHERE MD5(REPEAT(CONCAT(pad, n::keyword), 500)) != ""'
    text = f"FROM paged-6 | {slow} | EVAL m = [1, 2] | MV_EXPAND m | LIMIT 150"
    assert len(numbers(text, server, *SMALL_PAGES, "--threads", "2")) == 150
    assert not released
    release.set()


def test_a_closed_pipe_closes_the_point(proxy):
    server = proxy()
    with start_export(server) as process:
        process.stdout.read(100)
        process.stdout.close()
        process.wait(30)
    assert server.count("DELETE") == 1


def test_a_slow_reader_holds_back_the_slices_and_keeps_the_point(cluster, proxy):
    cluster.create("heavy", {}, ({"n": n, "pad": "x" * 8000} for n in range(2000)), dynamic=True)
    server = proxy()
    options = ["--es-option", "page_size=20", "--es-option", "keep_alive=1", "--threads", "1"]
    command = [BINARY, "--es", server.endpoint, *options, "FROM heavy"]

    def renewals():
        return sum(b'"size":0,"track_total_hits":false' in each.body for each in server.requests)

    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while renewals() < 6 and process.poll() is None:
            time.sleep(0.1)
        assert len(server.pages) < 50
        rows, complaints = process.communicate(timeout=60)
    check_health(process.returncode, complaints.decode())
    assert (process.returncode, rows.count(b"\n")) == (0, 2001)


@pytest.mark.parametrize(
    ("options", "environment", "header"),
    [
        (["username=u", "password=s3cret"], {}, "Basic " + base64.b64encode(b"u:s3cret").decode()),
        (["username=u"], {"ESQLAKE_ES_PASSWORD": "pw"}, "Basic dTpwdw=="),
        (["api_key=id:key"], {}, "ApiKey aWQ6a2V5"),
        ([], {"ESQLAKE_ES_API_KEY": "aWQ6a2V5"}, "ApiKey aWQ6a2V5"),
        (["bearer_token=s3cret"], {"ESQLAKE_ES_API_KEY": "other"}, "Bearer s3cret"),
    ],
)
def test_credentials_go_to_their_own_cluster_alone(proxy, options, environment, header):
    own, other = proxy(), proxy()
    flags = [part for option in options for part in ("--es-option", option)]
    text = f'FROM paged-1, "es+{other.endpoint}/paged-3" | STATS COUNT(n)'
    assert query(text, "--es", own.endpoint, *flags, env=environment).rows == [[2 * ROWS]]
    assert {request.headers.get("authorization") for request in own.requests} == {header}
    assert {request.headers.get("authorization") for request in other.requests} == {None}


def test_a_query_cannot_move_the_cluster(proxy, web):
    server, elsewhere = proxy(), web(lambda _: Reply(500))
    for key in ("endpoint", "url", "api_key"):
        text = f'FROM paged-1 WITH {{"{key}": "{elsewhere.endpoint}"}}'
        assert f"[{key}]" in query_error(text, "--es", server.endpoint)
    moved = web(lambda _: Reply(307, headers={"location": elsewhere.endpoint}))
    assert "HTTP 307" in query_error("FROM paged-1", "--es", moved.endpoint)
    assert not elsewhere.requests


def test_a_refusal_shows_no_secret(web):
    server = web(lambda request: Reply(401, json.dumps({"error": request.headers}).encode()))
    url = server.endpoint.replace("//", "//u:s3cret@")
    for text in ("FROM logs", f'FROM "es+{url}/logs"'):
        message = query_error(text, "--es", url)
        assert "HTTP 401" in message
        assert "s3cret" not in message


def test_a_private_authority(proxy, certified):
    context, certificate = certified
    server = proxy(tls=context)
    assert len(numbers("FROM paged-3", server, "--es-option", f"ca_file={certificate}")) == ROWS
    text = f'FROM paged-3 WITH {{"ca_file": "{certificate}"}}'
    assert "certificate" in query_error(text, "--es", server.endpoint)
