"""Who may use the server, and how much of it."""

import base64
import contextlib
import gzip
import http.client
import select
import signal
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import SANITIZED, run
from served import (
    address,
    call,
    eventually,
    metric,
    post,
    raw_request,
    read_to_end,
    receive,
    send_raw,
    serve,
    write_large,
)

TOKEN = "not-a-real:token"


@pytest.fixture(scope="module")
def huge(folder):
    """Some 700 MB as JSON."""
    return f"{write_large(folder)} | EVAL n = {list(range(100))} | MV_EXPAND n"


def ended(server, outcome):
    return metric(server, "queries_total", protocol="http", outcome=outcome)


def test_host_and_origin():
    with serve() as server:
        port = address(server)[1]
        for host in ["localhost", f"LOCALHOST:{port}", "127.0.0.2:1", f"[::1]:{port}"]:
            assert post(server, "ROW a = 1", headers={"Host": host}).status == 200
        for host in ["example.com", "localhost.example.com", "127.0.0.1.example.com", "[", ""]:
            assert "Host" in call(server, "GET", "/ui", headers={"Host": host}).reason(403)
        assert post(server, "ROW a = 1", headers={"Origin": server.http}).status == 200
        for origin in ["null", "http://example.com", "http://127.0.0.1:1", server.http + ".com"]:
            assert "Origin" in post(server, "ROW a = 1", headers={"Origin": origin}).reason(403)


def test_the_token(tmp_path):
    def status(authorization, **more):
        return post(server, "ROW a = 1", headers={"Authorization": authorization, **more}).status

    def encoded(text):
        return base64.b64encode(text.encode()).decode()

    (tmp_path / "token").write_text(TOKEN + "\r\n")
    with serve("--token-file", tmp_path / "token") as server:
        pair = encoded(f"anyone:{TOKEN}")
        for right in [f"Bearer {TOKEN}", f"apikey {TOKEN}", f"ApiKey {pair}", f"Basic {pair}"]:
            assert status(right) == 200
        guesses = [TOKEN[:-1], TOKEN * 2, TOKEN.upper(), "", "x" * 9000]
        wrong = [TOKEN, "Bearer", "Basic !", f"Basic {TOKEN}", f"Basic {encoded(TOKEN)}"]
        wrong += [f"Bearer {g}" for g in guesses] + [f"Basic {encoded(':' + g)}" for g in guesses]
        assert {status(authorization) for authorization in wrong} == {401}
        assert status(f"Bearer {TOKEN}", Host="lake.example.com") == 200
        assert status(f"Bearer {TOKEN}", Origin="http://example.com") == 403
        for path in ["/", "/metrics", "/_query/dataset", "/_query/async/1", "/nothing"]:
            assert TOKEN not in call(server, "GET", path).reason(401, "security_exception")
        assert [call(server, "GET", path).status for path in ["/health", "/ui"]] == [200, 200]


@pytest.mark.parametrize(
    "options, status, message",
    [
        (["--http=0.0.0.0:0"], 2, "needs a token"),
        (["--http=localhost"], 2, "not HOST:PORT"),
        (["--token-file=/dev/null"], 2, "the token must be"),
        (["--token-file=missing"], 1, "cannot read [missing]"),
        (["--tls-key=key.pem"], 2, "go together"),
        (["--http=0", "--tls-key=catalog.json", "--tls-cert=catalog.json"], 1, "as PEM"),
        (["--query-timeout=5"], 2, "a time such as"),
        (["--max-body=big"], 2, "a size such as"),
    ],
)
def test_wrong_usage(options, status, message, monkeypatch):
    monkeypatch.delenv("ESQLAKE_TOKEN", raising=False)
    done = run("serve", *options)
    assert done.returncode == status and message in done.stderr


def test_tls(tmp_path):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    make += " -keyout key -out cert -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(make.split(), cwd=tmp_path, check=True, capture_output=True)
    with serve("--tls-cert=cert", "--tls-key=key", cwd=tmp_path) as server:
        assert server.http.startswith("https://")
        with pytest.raises((OSError, http.client.HTTPException)):
            call(server, "GET", "/")
        trust = ssl.create_default_context(cafile=tmp_path / "cert")
        with contextlib.closing(http.client.HTTPSConnection(*address(server), context=trust)) as c:
            c.request("POST", "/_query", '{"query": "ROW a = 1"}')
            assert receive(c).values == [[1]]


def test_body_size():
    with serve("--max-body=1kb") as server:
        fits = b'{"query": "ROW a = 1"}'.ljust(1024)
        assert call(server, "POST", "/_query", fits).values == [[1]]
        for body in [fits + b" ", fits * 20_000, iter([fits] * 100)]:
            assert "--max-body" in call(server, "POST", "/_query", body).reason(413)
        packed = gzip.compress(fits * 100)
        zipped = {"Content-Encoding": "gzip"}
        call(server, "POST", "/_query", packed, zipped).reason(413)
        call(server, "POST", "/_query", packed[:-4] + b"\1\0\0\0", zipped).reason(400)
        call(server, "POST", "/_query", None, {"Content-Length": str(1 << 40)}).reason(413)


def test_the_row_limit_is_an_error():
    with serve("--max-rows=3") as server:
        assert len(post(server, "FROM requests | LIMIT 3").values) == 3
        for path in ["/_query", "/_query/async"]:
            wait = "wait_for_completion_timeout=1m" if "async" in path else ""
            answer = post(server, "FROM requests | LIMIT 4", wait, path=path)
            answer.reason(400, "result_too_large_exception")


def test_the_memory_limit(folder, huge):
    with serve("--allow", folder, "--total-memory=64MB") as server:
        post(server, huge, columnar=True).reason(429, "circuit_breaking_exception")
        assert post(server, "ROW a = 1").values == [[1]]


def test_queries_queue_and_the_queue_is_bounded(gate):
    with serve(*gate.options, "--max-running=1", "--max-queued=2") as server:
        with ThreadPoolExecutor() as pool:
            answers = [pool.submit(post, server, gate.query) for _ in range(3)]
            eventually(lambda: metric(server, "queries_queued") == 2)
            assert metric(server, "queries_running") == 1
            post(server, "ROW a = 1").reason(429, "es_rejected_execution_exception")
            gate.opened.set()
        assert [answer.result().values for answer in answers] == [[[7]]] * 3


def test_hanging_up_cancels_a_query_that_runs_or_waits(gate):
    with serve(*gate.options, "--max-running=1") as server:
        running = send_raw(server, raw_request(gate.query))
        eventually(lambda: metric(server, "queries_running") == 1)
        with send_raw(server, raw_request(gate.query)):
            eventually(lambda: metric(server, "queries_queued") == 1)
        eventually(lambda: ended(server, "cancelled") == 1)
        running.close()
        eventually(lambda: ended(server, "cancelled") == 2)
        assert post(server, "ROW a = 1").values == [[1]]


def test_the_time_limit_outlasts_the_idle_limit(gate):
    with serve(*gate.options, "--query-timeout=1s", "--idle-timeout=0.5s") as server:
        assert "--query-timeout" in post(server, gate.query).reason(500, "timeout_exception")


def test_idle_and_slow_clients_are_dropped(folder, huge):
    with serve("--allow", folder, "--idle-timeout=0.5s") as server:
        idle = send_raw(server, b"")
        with send_raw(server, raw_request(huge)):
            with send_raw(server, b"POST /_query HTTP/1.1\r\nX: ") as dripping:
                with contextlib.suppress(ConnectionError):
                    eventually(
                        lambda: dripping.send(b"x") and select.select([dripping], [], [], 0)[0]
                    )
            assert read_to_end(idle) == b""
            eventually(lambda: ended(server, "cancelled") == 1)


def test_connections_are_limited():
    with serve("--max-connections=2") as server, contextlib.ExitStack() as held:
        for _ in range(2):
            client = held.enter_context(send_raw(server, b"HEAD / HTTP/1.1\r\n\r\n"))
            assert client.recv(12) == b"HTTP/1.1 200"
        with pytest.raises(ConnectionError):
            call(server, "GET", "/")


@pytest.mark.skipif(SANITIZED, reason="a sanitizer keeps freed memory")
@pytest.mark.parametrize("form", ["json", "arrow"])
def test_a_slow_reader_holds_bounded_memory(folder, huge, form):
    def sent():
        return metric(server, "sent_bytes_total", protocol="http")

    with serve("--allow", folder, "--threads=2") as server:
        with send_raw(server, raw_request(huge, f"format={form}")) as client:
            for _ in range(4):
                assert len(client.recv(30 << 20, socket.MSG_WAITALL)) > 0
                totals = [-1, sent()]
                eventually(lambda t=totals: t.append(sent()) or t[-6:] == [t[-1]] * 6)
                assert ended(server, "ok") + ended(server, "cancelled") == 0
                assert server.resident_bytes() < 150 << 20


def test_a_slow_reader_gives_up_its_turn(folder, huge):
    with serve("--allow", folder, "--max-running=1", "--idle-timeout=1h") as server:
        with send_raw(server, raw_request(huge)) as slow:
            assert slow.recv(12) == b"HTTP/1.1 200"
            assert post(server, "ROW a = 1").values == [[1]]
            assert metric(server, "queries_stalled") == 1
            assert len(slow.makefile("rb").read(20 << 20)) == 20 << 20
            assert ended(server, "cancelled") == 0
        eventually(lambda: ended(server, "cancelled") == 1)
        assert metric(server, "queries_stalled") + metric(server, "queries_running") == 0


def test_sigterm_lets_queries_end(gate):
    with serve(*gate.options) as server, ThreadPoolExecutor() as pool:
        answer = pool.submit(post, server, gate.query)
        eventually(lambda: metric(server, "queries_running") == 1)
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: call(server, "GET", "/health").status == 503)
        post(server, "ROW a = 1").reason(503)
        gate.opened.set()
        assert answer.result().values == [[7]]
        assert server.process.wait(60) == 0


def test_draining_has_an_end(gate, folder, huge):
    options = [*gate.options, "--allow", folder, "--drain-timeout=0.1s"]
    with serve(*options) as server, ThreadPoolExecutor() as pool:
        answer = pool.submit(post, server, gate.query)
        post(server, gate.query, path="/_query/async", wait_for_completion_timeout="0s")
        with send_raw(server, raw_request(huge)):
            eventually(
                lambda: metric(server, "queries_running") + metric(server, "queries_stalled") == 3
            )
            server.process.send_signal(signal.SIGTERM)
            assert "shutting down" in answer.result().reason(503)
            assert server.process.wait(60) == 0
