"""The endpoints under /_query/async."""

import pytest
from served import LARGE_ROWS, call, eventually, metric, post, serve


@pytest.fixture
def server(folder, gate):
    with serve("--allow", folder, *gate.options, "--async-memory=10MB") as started:
        yield started


def submit(server, text, url="", wait="60s", **fields):
    return post(server, text, url, path="/_query/async", wait_for_completion_timeout=wait, **fields)


def path_of(answer):
    assert answer.headers["X-Elasticsearch-Async-Id"] == answer.json["id"]
    return f"/_query/async/{answer.json['id']}"


def test_a_quick_query_is_answered_at_once_and_not_kept(server):
    reply = submit(server, "ROW a = 1").json
    assert (reply["values"], reply["is_running"], "id" in reply) == ([[1]], False, False)
    eventually(lambda: metric(server, "async_bytes") == 0)
    submit(server, "ROW a = b").reason(400, "verification_exception")


def test_a_slow_query_is_polled(server, gate):
    answer = submit(server, gate.query, wait="10ms", columnar=True, profile=True)
    path = path_of(answer)
    assert answer.headers["X-Elasticsearch-Async-Is-Running"] == "?1"
    assert call(server, "GET", path + "?format=csv").json["is_running"]
    gate.opened.set()
    done = call(server, "GET", path + "?wait_for_completion_timeout=60s")
    assert (done.values, done.json["is_running"]) == ([[7]], False)
    assert done.json["profile"]["requests"] > 0
    assert call(server, "DELETE", path).json == {"acknowledged": True}
    call(server, "GET", path).reason(404, "resource_not_found_exception")
    call(server, "DELETE", path).reason(404)


@pytest.mark.parametrize(
    "text",
    [
        "FROM requests | EVAL none = null, t = url::text, u = bytes::unsigned_long, z = 1 / 0",
        'ROW `a.b` = 1, a = "2024-01-01T00:00:00.123456789Z"::date_nanos, `_file.path` = ""',
        "FROM requests | LIMIT 0",
        "FROM requests | KEEP id | DROP id",
    ],
)
def test_a_stored_result_comes_in_any_form(server, text):
    path = path_of(submit(server, text, keep_on_completion=True))
    for url in ["format=csv", "format=txt", "format=tsv&drop_null_columns", "format=ndjson"]:
        stored, fresh = call(server, "GET", f"{path}?{url}"), post(server, text, url)
        assert (stored.status, stored.body) == (200, fresh.body)
        assert stored.headers.get_all("Warning") == fresh.headers.get_all("Warning")


def test_a_failure_is_kept(server, gate):
    path = path_of(submit(server, gate.query + " | KEEP b", wait=0))
    gate.opened.set()
    assert "[b]" in call(server, "GET", path + "?wait_for_completion_timeout=1m").reason(400)


def test_deleting_cancels(server, gate):
    path = path_of(submit(server, gate.query, wait="0s"))
    call(server, "DELETE", path)
    eventually(lambda: metric(server, "queries_total", protocol="http", outcome="cancelled") == 1)


def test_stopping_before_any_rows(server, gate):
    reply = call(server, "POST", path_of(submit(server, gate.query, wait=0)) + "/stop").json
    assert (reply["values"], reply["is_partial"], reply["is_running"]) == ([], True, False)


def test_stopping_gives_the_rows_so_far(folder, large):
    """The second half of the rows would take hours."""
    text = f"{large} | EVAL a = CASE(id >= {LARGE_ROWS // 2}, {list(range(200))}), b = a, c = a"
    text += " | MV_EXPAND a | MV_EXPAND b | MV_EXPAND c | WHERE COALESCE(a + b + c, 0) == 0"
    with serve("--allow", folder) as server:
        path = path_of(submit(server, text + " | KEEP id, text", wait=0))
        eventually(lambda: metric(server, "async_bytes") > 0)
        reply = call(server, "POST", path + "/stop").json
    ids = [row[0] for row in reply["values"]]
    assert reply["is_partial"] and ids == list(range(len(ids))) != []


def test_results_expire(server):
    path = path_of(submit(server, "ROW a = 1", keep_on_completion=True, keep_alive="1h"))
    assert call(server, "GET", path + "?keep_alive=1ms").values == [[1]]
    eventually(lambda: call(server, "GET", path).status == 404)
    assert "a time" in submit(server, "ROW a = 1", keep_alive="soon").reason(400)


def test_storage_is_bounded_and_no_result_is_pushed_out(server, large):
    first = submit(server, large, keep_on_completion=True)
    assert "--async-memory" in submit(server, large).reason(400, "result_too_large_exception")
    assert len(call(server, "GET", path_of(first)).values) == LARGE_ROWS
    call(server, "DELETE", path_of(first))
    eventually(lambda: metric(server, "async_bytes") == 0)
    assert len(submit(server, large).values) == LARGE_ROWS
