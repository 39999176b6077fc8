"""FROM "grpc://...", against pyarrow.flight servers and one that lies."""

import base64
import contextlib
import json
import socket
import threading

import flights
import pyarrow as pa
import pytest
from flights import DATA, END_HEADERS, END_STREAM, HEADERS, RESET, SETTINGS, field, frame, message
from harness import BINARY, query, query_error, run
from pyarrow import flight

from loopback.esqlake import serving

TOKEN = "open-sesame-1234"


def numbers(first, end):
    return pa.table({"n": pa.array(range(first, end), pa.int64())})


class Guard(flight.ServerMiddlewareFactory):
    """Notes each Authorization header, and may demand one."""

    def __init__(self, demands):
        super().__init__()
        self.demands, self.seen = demands, []

    def start_call(self, info, headers):
        given = headers.get("authorization", [None])[0]
        self.seen.append(given)
        if given == "Basic " + base64.b64encode(b"ann:her-password").decode():
            return Bearer()
        if self.demands and given != f"Bearer {TOKEN}":
            raise flight.FlightUnauthenticatedError("who are you?")
        return None


class Bearer(flight.ServerMiddleware):
    def sending_headers(self):
        return {"authorization": f"Bearer {TOKEN}"}


class Anyone(flight.ServerAuthHandler):
    def authenticate(self, outgoing, incoming):
        pass

    def is_valid(self, token):
        return ""


class Service(flight.FlightServerBase):
    """Each part is an endpoint: a table, or a function that gives a stream."""

    def __init__(self, parts, schema=None, locations=(), demands=False, tls=None):
        self.scheme = "grpc+tls" if tls else "grpc"
        self.parts, self.locations, self.descriptors = parts, list(locations), []
        self.schema = parts[0].schema if schema is None else schema
        self.guard = Guard(demands)
        super().__init__(
            f"{self.scheme}://127.0.0.1:0",
            auth_handler=Anyone(),
            middleware={"guard": self.guard},
            tls_certificates=tls and [tuple(path.read_bytes() for path in tls)],
        )

    @property
    def url(self):
        return f"{self.scheme}://127.0.0.1:{self.port}"

    def source(self, **options):
        return f'FROM "{self.url}/some/name" WITH {json.dumps({"max_retries": 0, **options})}'

    def get_flight_info(self, context, descriptor):
        self.descriptors.append(descriptor)
        if descriptor.path == [b"missing"]:
            raise KeyError("no such flight: é")
        endpoints = [flight.FlightEndpoint(str(i), self.locations) for i in range(len(self.parts))]
        return flight.FlightInfo(self.schema, descriptor, endpoints, -1, -1)

    def do_get(self, context, ticket):
        part = self.parts[int(ticket.ticket)]
        return part() if callable(part) else flight.RecordBatchStream(part)


@pytest.mark.parametrize("threads", [1, 4])
def test_endpoints_come_whole_and_in_order(threads):
    cuts = [0, 3, 3, 20_000, 20_001, 50_000]
    with Service([numbers(a, b) for a, b in zip(cuts, cuts[1:], strict=False)]) as server:
        result = query(server.source(), "--threads", threads)
        assert server.descriptors[0].path == [b"some", b"name"]
    assert result.rows == [[n] for n in range(50_000)]
    assert result.profile["requests"] == 6
    with Service([pa.concat_tables(numbers(n, n + 500) for n in range(0, 50_000, 500))]) as server:
        assert query(server.source(), "--threads", threads).rows == result.rows


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_types_and_changing_dictionaries(compression):
    def batch(words, at):
        return pa.record_batch(
            {
                "word": pa.array(words).dictionary_encode(),
                "at": pa.array([at] * len(words), pa.timestamp("ms")),
                "tags": [[word, "z"] if word else None for word in words],
                "point": [{"x": at + 0.5}] * len(words),
            }
        )

    batches = [batch(["a", None], 0), batch(["b"], 1000)]
    options = pa.ipc.IpcWriteOptions(compression=compression)

    def stream():
        return flight.RecordBatchStream(pa.Table.from_batches(batches), options=options)

    with Service([stream], batches[0].schema) as server:
        assert query(server.source()).rows == [
            ["a", "1970-01-01T00:00:00.000Z", ["a", "z"], 0.5],
            [None, "1970-01-01T00:00:00.000Z", None, 0.5],
            ["b", "1970-01-01T00:00:01.000Z", ["b", "z"], 1000.5],
        ]


def test_a_batch_larger_than_the_window_and_a_stream_larger_than_the_memory():
    table = pa.concat_tables([numbers(0, 500_000)] * 30)
    with Service([table]) as server:
        text = server.source() + " | STATS COUNT(*), SUM(n)"
        assert query(text, "--memory-limit", "32MB").rows == [[15_000_000, 30 * 124_999_750_000]]
        assert "memory" in query_error(text, "--memory-limit", "2MB")


def test_a_flight_without_endpoints_or_without_a_schema():
    with Service([], numbers(0, 0).schema) as server:
        result = query(server.source())
        assert (result.columns, result.rows) == ([("n", "long")], [])
    with Service([numbers(0, 2), numbers(2, 3)], pa.schema([])) as server:
        assert query(server.source()).rows == [[0], [1], [2]]


def test_a_command_or_a_statement_names_the_flight():
    with Service([numbers(0, 1)]) as server:
        query(f'FROM "{server.url}" WITH {{"command": "anything"}}')
        query(f'FROM "{server.url}" WITH {{"sql": "SELECT 1"}}')
        assert [descriptor.command for descriptor in server.descriptors] == [
            b"anything",
            flights.sql_command("CommandStatementQuery", field(1, "SELECT 1")),
        ]
        assert "one of" in query_error(f'FROM "{server.url}"')
        assert "no such flight: é" in query_error(f'FROM "{server.url}/missing"')


@pytest.mark.parametrize("url", ["grpc://host/x", "grpc://a:secret@host:1/x", "grpc://h:99999/x"])
def test_a_malformed_location(url):
    message = query_error(f'FROM "{url}"')
    assert "a host and a port" in message
    assert "secret" not in message


def test_an_endpoint_with_other_columns_fails():
    with Service([numbers(0, 1), pa.table({"n": ["x"]})]) as server:
        assert "endpoint 2: its column 1 is [n], keyword" in query_error(server.source())


def test_a_failure_in_mid_stream_fails_the_query():
    def batches():
        yield numbers(0, 10)
        raise flight.FlightUnavailableError("the disk is on fire")

    schema = numbers(0, 0).schema
    with Service([lambda: flight.GeneratorStream(schema, batches())], schema) as server:
        assert "on fire" in query_error(server.source(max_retries=2) + " | STATS COUNT(*)")


def test_a_limit_leaves_endless_and_silent_endpoints():
    released = threading.Event()

    def endless():
        while True:
            yield numbers(0, 10_000)

    def silent():
        released.wait(30)
        released.set()
        return flight.RecordBatchStream(numbers(0, 1))

    def falls_silent():
        yield numbers(0, 500_000)
        silent()

    schema = numbers(0, 0).schema
    with Service([lambda: flight.GeneratorStream(schema, endless()), silent], schema) as server:
        try:
            text = server.source(request_timeout=3600) + " | LIMIT 500000 | STATS COUNT(*)"
            assert query(text, "--threads", 2).rows == [[500_000]]
            assert not released.is_set()
            server.parts = [lambda: flight.GeneratorStream(schema, falls_silent())]
            assert query(text, "--threads", 2).rows == [[500_000]]
            assert not released.is_set()
            server.parts = [silent]
            assert "silent for 1 s" in query_error(server.source(request_timeout=1))
        finally:
            released.set()


def test_an_unavailable_endpoint_is_tried_again_and_elsewhere(closed_port):
    failures = [flight.FlightUnavailableError("warming up")]

    def flaky():
        if failures:
            raise failures.pop()
        return flight.RecordBatchStream(numbers(0, 2))

    with Service([flaky], numbers(0, 0).schema) as server:
        assert query(server.source(max_retries=1)).rows == [[0], [1]]
        closed = f"grpc://127.0.0.1:{closed_port}"
        server.locations = [closed, "grpc+unix:///nowhere", server.url]
        assert query(server.source()).rows == [[0], [1]]
        server.locations = [closed]
        assert "Connection refused" in query_error(server.source())


def test_tokens_and_passwords():
    with Service([numbers(0, 1)], demands=True) as server:
        assert query(server.source(token=TOKEN)).rows == [[0]]
        assert query(server.source(username="ann", password="her-password")).rows == [[0]]
        for wrong in [{"token": "not-the-token"}, {"username": "ann", "password": "not-the-one"}]:
            message = query_error(server.source(**wrong))
            assert "unauthenticated" in message
            assert "not-the" not in message
        assert "printable" in query_error(server.source(token="a\r\nb: c"))
        assert TOKEN not in run(f"EXPLAIN ({server.source(token=TOKEN)})").stdout


def test_credentials_stay_with_the_named_server():
    with (
        Service([numbers(5, 6)]) as other,
        Service([numbers(0, 1)], locations=[other.url], demands=True) as server,
    ):
        assert query(server.source(token=TOKEN)).rows == [[5]]
        assert other.guard.seen == [None]
        other.guard.demands = True
        assert "credentials go only" in query_error(server.source(token=TOKEN))


def test_tls(tmp_path):
    tls = flights.certify(tmp_path)
    with Service([numbers(0, 300_000)], tls=tls) as server, Service([numbers(0, 1)]) as plain:
        trusting = server.source(ca_file=str(tls[0]))
        assert query(trusting + " | STATS MAX(n)").rows == [[299_999]]
        assert "self-signed" in query_error(server.source())
        assert "mismatch" in query_error(trusting.replace("127.0.0.1", "localhost"))
        server.locations = [plain.url]
        assert "without TLS" in query_error(trusting)


def test_a_server_reads_only_allowed_locations():
    with Service([numbers(5, 6)]) as other, Service([numbers(0, 1)]) as named:
        with serving(BINARY, "--allow", named.url, protocols=["flight"]) as ours:

            def ask(text):
                return flight.connect(ours.flight).do_get(flight.Ticket(text)).read_all()

            assert ask(f'FROM "{named.url}/x"') == numbers(0, 1)
            named.locations = [other.url]
            for text in [f'FROM "{named.url}/x"', f'FROM "{other.url}/x"']:
                with pytest.raises(flight.FlightUnauthorizedError):
                    ask(text)
        assert other.guard.seen == []


def test_data_nodes_share_the_endpoints():
    with (
        Service([numbers(n, n + 1000) for n in range(0, 8000, 1000)]) as server,
        serving(BINARY, "--allow", server.url, protocols=["flight"]) as one,
        serving(BINARY, "--allow", server.url, protocols=["flight"]) as two,
        serving(BINARY, protocols=["flight"]) as barred,
    ):
        text = f'FROM "{server.url}/x" | STATS COUNT(*), SUM(n)'
        nodes = ["--pragma", "external_distribution=round_robin", "--nodes"]
        result = query(text, *nodes, f"{one.flight},{two.flight}")
        assert (result.rows, result.warnings) == ([[8000, 31_996_000]], [])
        assert (len(server.descriptors), len(server.guard.seen)) == (1, 9)
        result = query(text, *nodes, f"{one.flight},{barred.flight}")
        assert result.rows == [[8000, 31_996_000]]
        assert "denied" in result.warnings[0]


# ---- A server that sends what it is told to

OPENING = flights.header_block({":status": "200", "content-type": "application/grpc"})
VERDICT = flights.header_block({"grpc-status": "0"})


def flight_data(ipc, cut=0):
    parsed = pa.ipc.read_message(ipc)
    body = parsed.body.to_pybytes()
    return message(field(2, parsed.metadata.to_pybytes()) + field(1000, body[: len(body) - cut]))


SCHEMA = flight_data(numbers(0, 0).schema.serialize())
ROWS = numbers(0, 3).to_batches()[0].serialize()


def reply(stream, payload):
    return frame(HEADERS, END_HEADERS, stream, OPENING) + frame(DATA, 0, stream, payload)


def finish(stream):
    return frame(HEADERS, END_HEADERS | END_STREAM, stream, VERDICT)


@contextlib.contextmanager
def scripted(answer_to_do_get):
    info = field(1, numbers(0, 0).schema.serialize().to_pybytes()) + field(3, field(1, b""))
    answers = [reply(1, message(info)) + finish(1), answer_to_do_get]

    def serve():
        with listener.accept()[0] as peer, peer.makefile("rb") as incoming:
            incoming.read(len(flights.PREFACE))
            peer.sendall(frame(SETTINGS, 0, 0))
            while answers:
                head = incoming.read(9)
                incoming.read(int.from_bytes(head[:3]))
                if head[3] == DATA:
                    peer.sendall(answers.pop(0))
            peer.shutdown(socket.SHUT_WR)
            with contextlib.suppress(ConnectionError):
                incoming.read()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f'FROM "grpc://127.0.0.1:{listener.getsockname()[1]}/x" WITH {{"max_retries": 0}}'


def test_the_scripted_server_can_be_read():
    only_metadata = message(field(3, "hello"))
    with scripted(reply(3, SCHEMA + only_metadata + flight_data(ROWS)) + finish(3)) as source:
        assert query(source).rows == [[0], [1], [2]]


WHOLE = reply(3, SCHEMA + flight_data(ROWS))


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (WHOLE, "connection was closed"),
        (WHOLE + frame(DATA, END_STREAM, 3), "without the server's verdict"),
        (WHOLE + frame(RESET, 0, 3, bytes(4)), "broke off"),
        (reply(3, SCHEMA + flight_data(ROWS)[:-4]) + finish(3), "middle of a message"),
        (reply(3, SCHEMA + flight_data(ROWS, cut=8)) + finish(3), "shorter than its header"),
        (reply(3, SCHEMA + message(b"\x12\x7f")) + finish(3), "malformed"),
        (reply(3, SCHEMA + message(field(2, b"\xff" * 9))) + finish(3), "malformed"),
        (reply(3, SCHEMA + b"\0\xff\xff\xff\xff"), "memory"),
        (reply(3, flight_data(ROWS)) + finish(3), "not an Arrow"),
        (frame(HEADERS, 5, 3, flights.header_block({":status": "502"})), "HTTP status 502"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_short_or_damaged_stream_is_an_error(answer, complaint):
    with scripted(answer) as source:
        assert complaint in query_error(source + " | STATS COUNT(*)", "--memory-limit", "64MB")
