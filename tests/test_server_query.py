"""POST /_query: what a request may say, and the forms of the reply."""

import csv
import gzip
import io
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import DATA, query
from served import (
    LARGE_ROWS,
    call,
    connect,
    large_table,
    metric,
    post,
    raw_request,
    read_to_end,
    receive,
    send_raw,
    serve,
)


@pytest.fixture(scope="module")
def damaged(folder):
    """Its last row group cannot be read, which shows only once the others have been."""
    path = folder / "damaged.parquet"
    pq.write_table(large_table(2 * LARGE_ROWS), path, row_group_size=20_000)
    footer = pq.read_metadata(path)
    with path.open("r+b") as file:
        file.seek(footer.row_group(footer.num_row_groups - 1).column(0).data_page_offset)
        file.write(b"\xff" * 64)
    return f'FROM "{path}"'


@pytest.fixture(scope="module")
def server(folder):
    with serve("--allow", folder) as started:
        yield started


def test_the_reply_is_that_of_the_command(server):
    reply = post(server, "FROM requests").json
    expected = query("FROM requests")
    assert [(c["name"], c["type"]) for c in reply["columns"]] == expected.columns
    assert reply["values"] == expected.rows
    assert set(reply) == {"columns", "values", "took", "is_partial", "documents_found"}
    assert (reply["is_partial"], reply["documents_found"]) == (False, len(expected.rows))


@pytest.mark.parametrize(
    "text, params, values",
    [
        ("ROW a = ?, b = ?", [1, 'x" | DROP a'], [[1, 'x" | DROP a']]),
        ("ROW a = ?2, b = ?1, c = ?3", [0.1, None, 2**63 - 1], [[None, 0.1, 2**63 - 1]]),
        ("ROW a = ?x, b = ?y", [{"y": [1, 2]}, {"x": {"value": "a\0é"}}], [["a\0é", [1, 2]]]),
        ("ROW a = 1, b = 2 | KEEP ?c", [{"c": {"identifier": "b"}}], [[2]]),
        ("ROW a = 1, b = 2 | KEEP ??c", [{"c": "b"}], [[2]]),
        ("ROW a1 = 1, b = 2, a2 = 3 | KEEP ?p", [{"p": {"pattern": "a*"}}], [[1, 3]]),
    ],
)
def test_parameters(server, text, params, values):
    assert post(server, text, params=params).values == values


def test_settings(server):
    day = 'ROW d = DATE_TRUNC(1 day, "2024-03-01T01:00:00Z"::date) | EVAL d = d::long'
    midnight_in_new_york = 1709182800000
    assert post(server, day, time_zone="America/New_York").values == [[midnight_in_new_york]]
    assert post(server, day, settings={"time_zone": "-05:00"}).values == [[midnight_in_new_york]]
    month = 'ROW m = DATE_FORMAT("MMMM", "2024-03-01"::date)'
    assert post(server, month, locale="de-DE").values == [["März"]]
    errors = post(server, "FROM requests | KEEP id", filter={"range": {"status": {"gte": 500}}})
    assert errors.values == query("FROM requests | WHERE status >= 500 | KEEP id").rows != []
    assert post(server, "FROM requests", profile=True).json["profile"]["files_read"] == 1
    plan = "EXPLAIN FROM requests | SORT id | LIMIT 1"
    assert "form_top" in str(post(server, plan).values)
    assert "form_top" not in str(post(server, plan, pragma={"disable": "all"}).values)
    assert post(server, "ROW a = 1", "allow_partial_results=false&pretty").values == [[1]]


def test_columnar_and_dropped_columns(server, large):
    text = "ROW a = [1, 2], gone = null::integer | MV_EXPAND a | EVAL b = CASE(a == 2, [3, 4])"
    assert post(server, text, columnar=True).values == [[1, 2], [None, None], [None, [3, 4]]]
    assert post(server, text + " | LIMIT 0", columnar=True).values == [[], [], []]
    reply = post(server, text, "drop_null_columns").json
    assert [column["name"] for column in reply["all_columns"]] == ["a", "gone", "b"]
    assert [column["name"] for column in reply["columns"]] == ["a", "b"]
    assert reply["values"] == [[1, None], [2, [3, 4]]]
    assert post(server, text, "drop_null_columns", columnar=True).values == [[1, 2], [None, [3, 4]]]
    assert post(server, text, "drop_null_columns&format=tsv").body == b"a\tb\n1\t\n2\t[3, 4]\n"
    assert post(server, large, columnar=True).values == list(large_table().to_pydict().values())
    last = f"{large} | EVAL none = null, last = CASE(id == {LARGE_ROWS - 1}, 1)"
    columns = post(server, last, "drop_null_columns", columnar=True).values
    assert columns[2:] == [[None] * (LARGE_ROWS - 1) + [1]]
    table = pa.ipc.open_stream(post(server, last, "drop_null_columns&format=arrow").body).read_all()
    assert (table.column_names, table.num_rows) == (["id", "text", "last"], LARGE_ROWS)


@pytest.mark.parametrize(
    "url, accept, media_type, body",
    [
        ("format=csv", "application/json", "text/csv", 'a,b\r\n1,"x,y"\r\n'),
        ("delimiter=%3B", "text/csv", "text/csv", "a;b\r\n1;x,y\r\n"),
        ("", "image/png, text/csv; header=absent", "text/csv", '1,"x,y"\r\n'),
        ("format=tsv", "*/*", "text/tab-separated-values", "a\tb\n1\tx,y\n"),
        ("format=ndjson", "*/*", "application/x-ndjson", '{"a":1,"b":"x,y"}\n'),
    ],
)
def test_text_formats(server, url, accept, media_type, body):
    answer = post(server, 'ROW a = 1, b = "x,y"', url, {"Accept": accept})
    assert (answer.headers.get_content_type(), answer.body.decode()) == (media_type, body)


def test_text_is_spelt_as_elasticsearch_spells_it(server):
    text = r'ROW id = 7, `a longer name than 15` = "x\t\"y\"\n\\", m = ["p", "q"], e = "", n = null'
    bodies = {f: post(server, text, f"format={f}").body.decode() for f in ["csv", "tsv", "txt"]}
    assert bodies["csv"].split("\r\n")[1] == '7,"x\t""y""\n\\","[p, q]","",'
    assert bodies["tsv"].splitlines()[1].split("\t") == ["7", 'x\\t"y"\\n\\', "[p, q]", "", ""]
    assert bodies["txt"].splitlines() == [
        "      id       |a longer name than 15|       m       |       e       |       n       ",
        "---------------+---------------------+---------------+---------------+---------------",
        '7              |x\\t"y"\\n\\            |[p, q]         |               |null           ',
    ]
    assert post(server, 'ROW a = "=f(1)"', "format=tsv&escape_formulas").body == b"a\n'=f(1)\n"


def test_txt_shows_every_row(server, large):
    lines = post(server, f"{large} | KEEP id | LIMIT 500", "format=txt").body.decode().split("\n")
    assert [line.strip() for line in lines[2:-1]] == [str(i) for i in range(500)]


def strict_csv(delimiter):
    def read(body):
        rows = csv.reader(io.StringIO(body.decode()), delimiter=delimiter, strict=True)
        return [[int(number), text] for number, text in list(rows)[1:]]

    return read


def rows_of(table):
    return [list(row) for row in zip(*table.to_pydict().values())]


READERS = {
    "json": lambda body: json.loads(body)["values"],
    "ndjson": lambda body: [list(json.loads(line).values()) for line in body.splitlines()],
    "csv": strict_csv(","),
    "tsv": strict_csv("\t"),
    "arrow": lambda body: rows_of(pa.ipc.open_stream(body).read_all()),
}


@pytest.mark.parametrize("form", READERS)
def test_large_results_stream(server, large, form):
    answer = post(server, large, f"format={form}")
    assert answer.whole and answer.headers["Transfer-Encoding"] == "chunked"
    assert READERS[form](answer.body) == rows_of(large_table())


def test_parquet(server, large):
    assert pq.read_table(io.BytesIO(post(server, large, "format=parquet").body)) == large_table()


@pytest.mark.parametrize("form", READERS)
def test_a_failure_in_mid_stream_breaks_both_the_transfer_and_the_format(server, damaged, form):
    answer = post(server, damaged, f"format={form}")
    assert (answer.status, answer.whole) == (200, False)
    assert re.search(rb"the query failed: .*damaged.parquet", answer.body[-2000:])
    with pytest.raises((ValueError, OSError, csv.Error)):
        READERS[form](answer.body)
    outcome = call(server, "GET", answer.headers["X-Esqlake-Outcome"])
    assert "damaged.parquet" in outcome.reason(400)


def test_a_stream_is_chunked_even_if_the_connection_is_to_close(server, damaged):
    reply = read_to_end(send_raw(server, raw_request(damaged, "format=csv")))
    assert b"Transfer-Encoding: chunked" in reply[:1000] and b"\r\n0\r\n" not in reply[-100:]


def test_http_1_0_never_streams(server, large, damaged):
    assert read_to_end(send_raw(server, raw_request(damaged, version="1.0")))[9:12] == b"400"
    reply = read_to_end(send_raw(server, raw_request(large, version="1.0")))
    head, _, body = reply.partition(b"\r\n\r\n")
    assert f"Content-Length: {len(body)}".encode() in head
    assert len(json.loads(body)["values"]) == LARGE_ROWS


def test_warnings(server):
    answer = post(server, 'ROW a = "é\\"\\r\\nX-Injected: 1"::integer, b = 1 / 0')
    assert "X-Injected" not in answer.headers
    headers = answer.headers.get_all("Warning")
    assert len(headers) == len(answer.json["warnings"]) == 2
    for header in headers:
        assert re.fullmatch(r'299 Elasticsearch-\d+\.\d+\.\d+-\w+ "[ !#-~]+"', header)
    assert "%C3%A9" in headers[0] and "/ by zero" in headers[1]


def test_warnings_of_a_stream(server, large, folder):
    pq.write_table(large_table(3 * LARGE_ROWS), folder / "long.parquet", row_group_size=20_000)
    text = f'FROM "{folder}/long.parquet" | EVAL a = 1 / id, b = 1 / (id - {3 * LARGE_ROWS - 1})'
    text += f" | WHERE id < {LARGE_ROWS} OR b IS NULL"
    assert len(post(server, text).json["warnings"]) == 2
    reply = read_to_end(send_raw(server, raw_request(text, "format=csv"))).decode()
    head, trailers = reply.partition("\r\n\r\n")[0], reply.rpartition("\r\n0\r\n")[2]
    assert "1 / id" in head
    assert len(re.findall("^Warning: .*/ by zero", f"{head}\n{trailers}", re.M)) == 2
    outcome = call(server, "GET", re.search(r"X-Esqlake-Outcome: (\S+)", head)[1])
    assert len(outcome.json["warnings"]) == 2


def test_errors_in_the_query(server):
    answer = post(server, "ROW status = 1\n| WHERE staus > 1")
    reason = answer.reason(400, "verification_exception")
    assert reason == "line 2:9: unknown column [staus]; did you mean [status]?"
    error = answer.json["error"]
    assert (error["line"], error["col"]) == (2, 9) and "^~~~~" in error["excerpt"]
    assert post(server, "ROW a =").reason(400, "parsing_exception").startswith("line 1:8:")
    assert "nothing" in post(server, "FROM nothing").reason(400, "verification_exception")
    post(server, f'FROM "{DATA}/requests.ndjson"').reason(403, "security_exception")


@pytest.mark.parametrize(
    "url, body, reason",
    [
        ("", b"", "not valid JSON"),
        ("", b'{"query": "\xff"}', "not valid JSON at line 1"),
        ("", b'{"query": "ROW a = 1", "query": "ROW a = 2"}', "duplicate"),
        ("", b"[" * 100_000, "depth"),
        ("", b"[]", "with a [query]"),
        ("", {"query": None}, "with a [query]"),
        ("", {"query": 1}, "[query] must be a string"),
        ("", {"query": "ROW a = 1\0 | DROP a"}, "NUL"),
        ("", {"parms": []}, "did you mean [params]"),
        ("", {"keep_alive": "1s"}, "unknown field"),
        ("", {"params": [1, {"a": 2}]}, "cannot mix"),
        ("", {"params": [{"a": 1, "b": 2}]}, "just one name"),
        ("", {"params": [{"a": {"identifier": 1}}]}, "[identifier]"),
        ("", {"params": [{"a": 1}, {"a": 2}]}, "twice"),
        ("", {"pragma": {"temp_directory": "/"}}, "cannot set the pragma [temp_directory]"),
        ("", {"pragma": {"node_timeout_ms": 99}}, "cannot set the pragma [node_timeout_ms]"),
        ("", {"pragma": {"sead": 1}}, "did you mean [seed]"),
        ("", {"pragma": {"seed=1": "x"}}, "cannot set the pragma"),
        ("", {"settings": {"max_rows": 5}}, "only time_zone"),
        ("", {"time_zone": "Mars/Olympus"}, "Mars/Olympus"),
        ("format=csv", {"columnar": True}, "only for JSON"),
        ("format=yaml", {}, "unknown format [yaml]"),
        ("format=%ff%0a", {}, "unknown format"),
        ("format=csv&delimiter=.", {}, "[delimiter]"),
        ("format=csv&delimiter=ab", {}, "[delimiter]"),
        ("drop_null_columns=yes", {}, "true or false"),
        ("size=1", {}, "unknown parameter [size]"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_requests(server, url, body, reason):
    body = {"query": "ROW a = 1", **body} if isinstance(body, dict) else body
    assert reason in call(server, "POST", f"/_query?{url}", body).reason(400)


def test_other_endpoints(server):
    assert call(server, "GET", "/").json["version"]["number"].startswith("9.")
    assert call(server, "HEAD", "/").headers["X-Elastic-Product"] == "Elasticsearch"
    assert call(server, "GET", "/health").json == {"status": "green"}
    assert {"name": "requests"} in call(server, "GET", "/_query/dataset").json["datasets"]
    call(server, "GET", "/_search").reason(404)
    call(server, "GET", "/_query/outcome/" + "0" * 32).reason(404)
    wrong_method = call(server, "GET", "/_query")
    assert "takes POST" in wrong_method.reason(405) and wrong_method.headers["Allow"] == "POST"


def test_metrics(server):
    def counts():
        ended = [metric(server, "queries_total", protocol="http", outcome=o) for o in outcomes]
        return [*ended, metric(server, "result_rows_total"), metric(server, "query_seconds_count")]

    outcomes = ["ok", "syntax"]
    before = counts()
    post(server, "FROM requests | LIMIT 3")
    post(server, "ROW")
    assert [now - then for now, then in zip(counts(), before)] == [1, 1, 3, 2]


def test_one_connection_serves_bodies_of_every_kind(server, large):
    body = b'{"query": "ROW a = 1"}'
    connection = connect(server)
    for sent, headers in [
        (iter([body[:5], body[5:]]), {}),
        (gzip.compress(body), {"Content-Encoding": "gzip"}),
        (b"\xef\xbb\xbf" + body, {"Expect": "100-continue"}),
    ]:
        connection.request("POST", "/_query", json.dumps({"query": large}))
        assert receive(connection).whole
        connection.request("POST", "/_query", sent, headers)
        assert receive(connection).values == [[1]]
        assert connection.sock
    connection.close()
