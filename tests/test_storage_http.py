"""Web servers, and what every scheme shares: ranges, redirects, TLS, retries and read-ahead."""

import io
import itertools
import random
import signal
import subprocess
import threading
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import BINARY, check_health, query, query_error, run_query
from remote_files import FORMATS, ROWS, TOTALS, encoded, ranged, source, table, totals

from loopback.proxy import Reply

SMALL = b"n\n1\n"


def serving(content):
    return lambda request: ranged(request, content)


# ---- Ranges


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format(web, kind):
    server = web(serving(encoded(kind)))
    result = query(f"{source(f'{server.endpoint}/rows.{kind}')} | {TOTALS}")
    assert result.rows == totals()
    assert result.profile["requests"] == len(server.requests) < 24
    assert result.profile["bytes_read"] < len(encoded(kind)) * 1.5


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("chunked", [False, True])
def test_a_server_without_ranges_or_head_gets_a_plain_get(web, kind, chunked):
    content = encoded(kind)

    def answer(request):
        if request.method != "GET":
            return Reply(405)
        if not chunked:
            return Reply(200, content)
        head = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
        request.client.sendall(head + b"%x\r\n%b\r\n0\r\n\r\n" % (len(content), content))

    server = web(answer)
    assert query(f"{source(f'{server.endpoint}/rows.{kind}')} | {TOTALS}").rows == totals()
    assert sum("range" not in request.headers for request in server.requests) == 1


@pytest.mark.parametrize("refusal", [Reply(416), Reply(400), Reply(200, encoded("parquet"))])
def test_a_server_without_suffix_ranges_is_still_read_in_ranges(web, refusal):
    server = web(lambda r: refusal if "=-" in r.headers["range"] else ranged(r, encoded("parquet")))
    result = query(f"{source(server.endpoint + '/a.parquet')} | STATS SUM(id)")
    assert result.rows == [[totals()[0][1]]]
    assert result.profile["bytes_read"] < len(encoded("parquet")) / 3


def test_a_small_file_takes_one_request(web):
    server = web(serving(SMALL))
    assert query(source(f"{server.endpoint}/é x.csv?a=%2F")).rows == [[1]]
    assert [request.target for request in server.requests] == ["/%C3%A9%20x.csv?a=%2F"]


def test_a_missing_file_is_named(web):
    url = web(lambda _: Reply(404)).endpoint + "/a.csv"
    assert f"no file matches [{url}]" in query_error(source(url))
    assert "wildcards" in query_error(source(url.replace("a.csv", "*.csv")))


def test_a_sign_in_page_is_not_data(web):
    html = {"content-type": "text/html; charset=utf-8"}
    for padding in (0, 1 << 20):
        page = Reply(200, b"\n<!DOCTYPE html>\n<p>Sign in</p>\n" + b" " * padding, html)
        assert "a web page" in query_error(source(web(lambda _, p=page: p).endpoint + "/a.csv"))
    assert query(source(web(lambda _: Reply(200, SMALL, html)).endpoint + "/a.csv")).rows == [[1]]


# ---- Read-ahead


def wide_file(groups=40):
    chance, rows = random.Random(1), groups * 1000
    columns = {"key": [chance.randrange(10**9) * 2 for _ in range(rows)]}
    columns["load"] = [chance.randbytes(200).hex() for _ in range(rows)]
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, row_group_size=1000, use_dictionary=False)
    return file.getvalue()


def test_row_groups_are_fetched_at_once_on_one_thread(web):
    content, all_asked = wide_file(), threading.Barrier(30, timeout=60)
    arrivals = itertools.count()

    def answer(request):
        if 1 <= next(arrivals) <= all_asked.parties:
            all_asked.wait()
        return ranged(request, content)

    text = f"{source(web(answer).endpoint + '/a.parquet', max_retries=0)} | STATS SUM(key % 2)"
    result = query(text, "--threads", 1)
    assert result.rows == [[0]]
    assert result.profile["bytes_read"] < len(content) / 10


@pytest.mark.parametrize(
    "rest",
    [
        "WHERE tenant == 1000000000000 | STATS MAX(load)",
        "SORT key % 1000, key | LIMIT 1 | KEEP load",
        "SORT key | LIMIT 30 | KEEP load",
    ],
)
def test_a_wrong_first_guess_of_the_columns_is_corrected(web, rest):
    rows, file = pq.read_table(io.BytesIO(wide_file())), io.BytesIO()
    rows = rows.append_column("gap", rows["load"])
    rows = rows.append_column("tenant", [[n % 2 * 10**12 for n in range(len(rows))]])
    pq.write_table(rows.append_column("gap2", rows["load"]), file, row_group_size=1000)
    content, in_flight, waves = file.getvalue(), [], []

    def answer(request):
        waves.append(not in_flight)
        in_flight.append(request)
        time.sleep(0.1)
        in_flight.remove(request)
        return ranged(request, content)

    assert query(f"{source(web(answer).endpoint + '/a.parquet')} | {rest}", "--threads", 1).rows
    assert sum(waves) < 15


def test_text_is_fetched_at_once_on_one_thread(web):
    content, all_asked = encoded("ndjson") * 3, threading.Barrier(3, timeout=60)
    arrivals = itertools.count()

    def answer(request):
        first = request.headers["range"].removeprefix("bytes=").partition("-")[0]
        if int(first or 0) > 3 << 20 and next(arrivals) < all_asked.parties:
            all_asked.wait()
        return ranged(request, content)

    text = f"{source(web(answer).endpoint + '/a.ndjson', max_retries=0)} | STATS COUNT(*), SUM(id)"
    assert query(text, "--threads", 1).rows == [[3 * ROWS, 3 * totals()[0][1]]]


@pytest.mark.parametrize("in_braces", [True, False])
def test_listed_names_are_looked_up_at_once(web, in_braces):
    all_asked = threading.Barrier(20, timeout=60)

    def answer(request):
        if "{" in request.path:
            return Reply(404)
        all_asked.wait()
        return ranged(request, SMALL)

    start = web(answer).endpoint + "/part-"
    names = ["{01..20}"] if in_braces else range(20)
    text = source(",".join(f"{start}{name}.csv" for name in names), max_retries=0)
    assert query(f"{text} | STATS SUM(n)", "--threads", 1).rows == [[20]]


@pytest.mark.parametrize("codec", [None, "zstd"])
def test_arrow_batches_are_fetched_at_once_on_one_thread(web, codec):
    rows, file = pq.read_table(io.BytesIO(wide_file())), io.BytesIO()
    with pa.ipc.new_file(file, rows.schema, options=pa.ipc.IpcWriteOptions(compression=codec)) as f:
        f.write_table(rows, max_chunksize=1000)
    content, in_flight, most = file.getvalue(), [], {}

    def answer(request):
        first, _, last = request.headers["range"].removeprefix("bytes=").partition("-")
        is_body = int(last) - int(first or 0) > 1000
        in_flight.append(is_body)
        most[is_body] = max(most.get(is_body, 0), in_flight.count(is_body))
        time.sleep(0.2)
        in_flight.remove(is_body)
        return ranged(request, content)

    result = query(f"{source(web(answer).endpoint + '/a.arrow')} | STATS SUM(key)", "--threads", 1)
    assert result.rows == [[sum(rows["key"].to_pylist())]]
    assert result.profile["bytes_read"] < len(content) / 5
    assert min(most.values()) > 10


@pytest.mark.parametrize("row", [0, 4100, 31_234, ROWS - 1])
def test_a_needle_and_a_top_row_fetch_only_their_pages(web, row):
    rows, file = table().append_column("rank", [[n == row for n in range(ROWS)]]), io.BytesIO()
    options = {"write_page_index": True, "data_page_size": 64 << 10, "use_dictionary": False}
    pq.write_table(rows, file, **options)
    start = source(web(serving(file.getvalue())).endpoint + "/a.parquet")
    for rest in (f"WHERE noise == {rows['noise'][row]}", "SORT rank DESC | LIMIT 1"):
        result = query(f"{start} | {rest} | KEEP text", "--threads", 1)
        assert result.rows == [[rows["text"][row].as_py()]]
        assert result.profile["bytes_read"] < len(file.getvalue()) / 3
        assert result.profile["requests"] <= 5


def test_neighbouring_columns_share_a_request(web):
    server = web(serving(encoded("parquet")))
    result = query(f"{source(server.endpoint + '/a.parquet')} | STATS SUM(id), SUM(noise)")
    assert result.profile["requests"] == 1 + 4


def test_statistics_spare_the_requests(web):
    text = source(web(serving(encoded("parquet"))).endpoint + "/a.parquet")
    counted = query(f"{text} | STATS COUNT(*), MAX(id)")
    assert (counted.rows, counted.profile["requests"]) == ([[ROWS, ROWS - 1]], 1)
    found = query(f"{text} | WHERE id == 7 | KEEP noise")
    assert (found.rows, found.profile["requests"]) == ([[table()["noise"][7].as_py()]], 2)


def test_a_limit_reads_little(web):
    content = wide_file()
    text = source(web(serving(content)).endpoint + "/a.parquet")
    result = query(f"{text} | WHERE key % 4 == 0 | LIMIT 5", "--threads", 1)
    assert len(result.rows) == 5
    assert result.profile["bytes_read"] < len(content) / 5


def test_read_ahead_keeps_within_a_memory_limit_and_learns_what_is_loaded(web):
    content = wide_file(150)
    text = source(web(serving(content)).endpoint + "/a.parquet")
    limit = ["--memory-limit", "32MB", "--threads", 1]
    assert len(content) > 50 << 20
    assert query(f"{text} | STATS SUM(LENGTH(load))", *limit).rows == [[150_000 * 400]]
    nothing = query(f"{text} | WHERE key == 1000000001 | KEEP load", *limit)
    assert nothing.rows == []
    assert nothing.profile["bytes_read"] < len(content) / 5


# ---- Faults

FAULTS = {
    "reset": lambda request, reply: request.reset(),
    "unavailable": lambda request, reply: Reply(503),
    "throttled": lambda request, reply: Reply(429, headers={"retry-after": "0"}),
    "short body": lambda request, reply: request.break_off(reply),
    "stall": lambda request, reply: request.stall(),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_passing_faults_change_no_answer(web, fault):
    seen = set()

    def answer(request):
        reply = ranged(request, encoded("parquet"))
        if request.headers["range"] in seen:
            return reply
        seen.add(request.headers["range"])
        return FAULTS[fault](request, reply)

    text = source(web(answer).endpoint + "/a.parquet", request_timeout=1)
    assert query(f"{text} | {TOTALS}").rows == totals()


@pytest.mark.parametrize("fault", FAULTS)
def test_lasting_faults_fail_the_query(web, fault):
    def answer(request):
        reply = ranged(request, encoded("parquet"))
        return reply if "=-" in request.headers["range"] else FAULTS[fault](request, reply)

    url = web(answer).endpoint + "/a.parquet"
    message = query_error(f"{source(url, request_timeout=1, max_retries=1)} | {TOTALS}")
    assert f"{url}: " in message
    assert {"unavailable": "HTTP 503", "throttled": "HTTP 429"}.get(fault, "2 attempts") in message


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("seed", [1, 2])
def test_under_random_faults_the_answer_is_whole_or_absent(web, kind, seed):
    chance = random.Random(f"{kind}{seed}")
    faults = [FAULTS[name] for name in ("reset", "unavailable", "short body")]

    def answer(request):
        reply = ranged(request, encoded(kind))
        return chance.choice(faults)(request, reply) if chance.random() < 0.3 else reply

    done = run_query(f"{source(f'{web(answer).endpoint}/a.{kind}', max_retries=1)} | {TOTALS}")
    if done.returncode:
        assert f"a.{kind}: " in done.stderr and not done.stdout
    else:
        assert all(str(value) in done.stdout for value in totals()[0])


def test_a_plain_get_that_breaks_off_starts_again(web):
    attempts = itertools.count()

    def answer(request):
        reply = Reply(200, encoded("csv"))
        breaks = "range" not in request.headers and next(attempts) == 0
        return request.break_off(reply) if breaks else reply

    assert query(f"{source(web(answer).endpoint + '/a.csv')} | {TOTALS}").rows == totals()


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_replaced_between_reads_is_an_error(web, kind):
    seeds = itertools.chain([1], itertools.repeat(2))
    server = web(lambda request: ranged(request, encoded(kind, next(seeds))))
    assert "the file changed" in query_error(f"{source(f'{server.endpoint}/a.{kind}')} | {TOTALS}")


@pytest.mark.parametrize("header", ["bytes 1-2/3", "bytes 0-", "nonsense", "bytes 5-4/9", ""])
def test_a_wrong_range_is_refused(web, header):
    def answer(request):
        reply = ranged(request, encoded("parquet"))
        if "=-" not in request.headers["range"]:
            reply.headers["content-range"] = header
        return reply

    message = query_error(f"{source(web(answer).endpoint + '/a.parquet')} | {TOTALS}")
    assert "other bytes than those asked for" in message


def test_a_closed_port_is_an_error(closed_port):
    message = query_error(source(f"http://127.0.0.1:{closed_port}/a.csv", max_retries=1))
    assert "connect" in message and "2 attempts" in message


@pytest.mark.parametrize("later", ["stall", "back off"])
def test_an_interrupt_ends_a_waiting_query(web, later):
    asked = threading.Event()

    def answer(request):
        asked.set()
        return request.stall() if later == "stall" else Reply(503, headers={"retry-after": "20"})

    text = source(web(answer).endpoint + "/a.csv", request_timeout=3600, max_retries=20)
    with subprocess.Popen([BINARY, text], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert asked.wait(60)
            process.send_signal(signal.SIGINT)
            _, stderr = process.communicate(timeout=60)
        finally:
            process.kill()
    check_health(0, stderr)
    assert process.returncode in (1, 130, -signal.SIGINT)


# ---- Redirects, TLS and secrets


def redirecting(target):
    return lambda _: Reply(302, headers={"location": target})


def test_credentials_follow_a_redirect_only_within_their_origin(web):
    other = web(serving(SMALL))
    first = web(lambda r: redirecting("/b" if r.path == "/a.csv" else other.endpoint + "/c")(r))
    assert query(source(first.endpoint + "/a.csv", bearer_token="sesame")).rows == [[1]]
    assert [r.headers["authorization"] for r in first.requests] == ["Bearer sesame"] * 2
    assert query(source(first.endpoint.replace("//", "//me:sesame@") + "/a.csv")).rows == [[1]]
    assert first.requests[-1].headers["authorization"] == "Basic bWU6c2VzYW1l"
    assert [r.headers.get("authorization") for r in other.requests] == [None, None]


@pytest.mark.parametrize(
    ("target", "cause"), [("/a.csv", "redirects"), (f"file://{__file__}", "protocol")]
)
def test_a_bad_redirect_is_refused(web, target, cause):
    assert cause in query_error(source(web(redirecting(target)).endpoint + "/a.csv"))


def test_a_token_cannot_add_headers(web):
    server = web(serving(SMALL))
    text = source(server.endpoint + "/a.csv", bearer_token="a\r\nX-Admin: yes")
    assert "line break" in query_error(text)
    assert not server.requests


def test_tls_is_verified(web, certified):
    context, certificate = certified
    url = web(serving(encoded("parquet")), context).endpoint + "/a.parquet"
    assert query(f"{source(url, ca_file=certificate)} | {TOTALS}").rows == totals()
    assert "certificate" in query_error(source(url))
    other_name = url.replace("127.0.0.1", "localhost")
    assert "certificate" in query_error(source(other_name, ca_file=certificate))


def test_tls_is_not_given_up_for_a_redirect(web, certified):
    plain = web(serving(SMALL))
    url = web(redirecting(plain.endpoint + "/a.csv"), certified[0]).endpoint + "/a.csv"
    assert "plain http" in query_error(source(url, ca_file=certified[1]))
    assert not plain.requests


@pytest.mark.parametrize("status", [200, 403, 404])
@pytest.mark.parametrize("shape", ["{} METADATA _file.path", "EXPLAIN ({})"])
def test_secrets_are_shown_nowhere(web, status, shape):
    server = web(lambda r: Reply(status, SMALL if status == 200 else r.head))
    url = server.endpoint.replace("//", "//me:sesame@") + "/a.csv?signature=sesame"
    text = shape.format(source(url))
    options = ' WITH {"bearer_token": "sesame"}'
    text = text[:-1] + options + ")" if text.endswith(")") else text + options
    done = run_query(text, "--profile")
    assert done.returncode == (status != 200), done.stderr
    assert "sesame" not in done.stdout + done.stderr


def test_a_warning_names_a_file_without_its_secrets(web):
    server = web(lambda r: Reply(200, b""))
    url = server.endpoint.replace("//", "//me:sesame@") + "/a.orc?signature=sesame"
    result = query(source(url) + " | STATS n = COUNT(*)")
    assert result.warnings == [f"{server.endpoint}/a.orc is empty, so it gives no rows"]
