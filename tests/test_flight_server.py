"""`esqlake serve --flight`, with pyarrow.flight, the ADBC driver, and clients that misbehave."""

import datetime
import json
import random
import re
import signal
import subprocess

import adbc_driver_flightsql.dbapi as adbc
import flights
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from flights import field, sql_command
from harness import BINARY, DATA, SANITIZED, query, run
from pyarrow import flight
from served import eventually, metric

from loopback.esqlake import serving

TOKEN = "open-sesame-1234"
GRPC_DEFAULT_LIMIT = [("grpc.max_receive_message_length", 4 << 20)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flight")
    pq.write_table(pa.table({"n": range(200_000), "key": [1] * 200_000}), folder / "n.parquet")
    people = {"name": ["ann", "bob", None], "age": [31, 45, 7], "score": [1.5, None, 2.5]}
    born = [datetime.datetime(year, 1, 1, tzinfo=datetime.UTC) for year in (1990, 1976, 2014)]
    pq.write_table(pa.table({**people, "born": born}), folder / "people.parquet")
    names = {"n": "n.parquet", "people": "people.parquet", "per_cent": "gone.parquet"}
    datasets = {name: {"resource": file} for name, file in names.items()}
    (folder / "catalog.json").write_text(json.dumps({"datasets": datasets}))
    return folder


def start(folder, *options, **env):
    arguments = ["--catalog", folder / "catalog.json", "--allow", folder, "--allow", DATA, *options]
    return serving(BINARY, *arguments, protocols=["http", "flight"], **env)


@pytest.fixture(scope="module")
def server(folder):
    with start(folder) as started:
        yield started


@pytest.fixture(scope="module")
def client(server):
    with flight.connect(server.flight, generic_options=GRPC_DEFAULT_LIMIT) as connected:
        yield connected


@pytest.fixture
def cursor(server):
    with adbc.connect(server.flight, autocommit=True) as connection, connection.cursor() as opened:
        yield opened


ENDLESS = "FROM n | LOOKUP JOIN n ON key"
SLOW = ENDLESS + " | STATS COUNT_DISTINCT(n % 7)"


def info_of(client, command, *options):
    return client.get_flight_info(flight.FlightDescriptor.for_command(command), *options)


def fetch(client, command, *options):
    info = info_of(client, command, *options)
    table = client.do_get(info.endpoints[0].ticket, *options).read_all()
    assert table.schema.equals(info.schema, check_metadata=True)
    table.validate(full=True)
    return table


def running(server):
    return metric(server, "queries_running")


# ---- Statements


@pytest.mark.parametrize(
    "text",
    [
        f'FROM "{DATA}/requests.ndjson"',
        "FROM people | WHERE age > 100",
        'ROW a = null, b = [true, false], c = "::1"::ip, d = 18446744073709551615',
        "SELECT name, age FROM people ORDER BY age DESC LIMIT 2",
    ],
)
def test_a_result_is_what_the_command_gives(folder, client, cursor, text):
    output = run("--catalog", folder / "catalog.json", "--format", "arrow", text, binary=True)
    expected = pa.ipc.open_stream(output.stdout).read_all()
    assert fetch(client, text) == expected
    assert fetch(client, sql_command("CommandStatementQuery", field(1, text))) == expected
    assert client.do_get(flight.Ticket(text)).read_all() == expected
    cursor.execute(text)
    assert cursor.fetch_arrow_table() == expected


@pytest.mark.parametrize(("rows", "longest"), [(30_000, 600), (50, 900_000)])
def test_large_batches_are_cut_to_fit_a_default_client(folder, client, rows, longest):
    rng = random.Random(rows)

    def sometimes(make):
        return [make() if rng.random() < 0.8 else None for _ in range(rows)]

    table = pa.table(
        {
            "text": sometimes(lambda: rng.choice("abc") * rng.randrange(longest)),
            "flag": sometimes(lambda: rng.random() < 0.5),
            "flags": sometimes(lambda: [rng.random() < 0.5 for _ in range(rng.randrange(1, 4))]),
            "words": sometimes(lambda: [str(rng.random()) for _ in range(rng.randrange(1, 4))]),
            "small": pa.array(sometimes(lambda: rng.randrange(99)), pa.int32()),
        }
    )
    pq.write_table(table, folder / "wide.parquet")
    assert fetch(client, f'FROM "{folder}/wide.parquet"').to_pydict() == table.to_pydict()


def test_the_schema_holds_where_a_guess_does_not(folder, client, cursor):
    lines = [json.dumps({"a": n}) for n in range(300_000)] + ['{"a": [0.5, 2], "b": "late"}']
    (folder / "drift.ndjson").write_text("\n".join(lines))
    text = f'FROM "{folder}/drift.ndjson"'
    assert fetch(client, text)[-1:].to_pylist() == [{"a": [0.5, 2], "b": "late"}]
    cursor.execute(text)
    assert cursor.fetch_arrow_table().num_rows == 300_001


def test_a_ticket_serves_again_unless_the_columns_have_changed(folder, client):
    (folder / "live.csv").write_text("a\n1\n")
    ticket = info_of(client, f'FROM "{folder}/live.csv"').endpoints[0].ticket
    assert [client.do_get(ticket).read_all()["a"].to_pylist() for _ in range(2)] == [[1], [1]]
    (folder / "live.csv").write_text("a\nword\n")
    with pytest.raises(pa.ArrowInvalid, match="columns have changed"):
        client.do_get(ticket).read_all()


@pytest.mark.parametrize(
    ("command", "kind", "complaint"),
    [
        ("FROM people | KEEP nmae", pa.ArrowInvalid, r"line 1:20: .*did you mean \[name\]"),
        ("ROW é = ", pa.ArrowInvalid, "ROW é"),
        ("ROW a = 1\0 | LIMIT 0", pa.ArrowInvalid, "NUL"),
        ('FROM "/etc/passwd" WITH {"format": "csv"}', flight.FlightUnauthorizedError, "passwd"),
        (sql_command("CommandStatementSubstraitPlan"), pa.ArrowNotImplementedError, "only reads"),
        (sql_command("CommandGetTables", b"\xff"), pa.ArrowInvalid, "malformed"),
        (sql_command("CommandPreparedStatementQuery", field(1, "x")), pa.ArrowInvalid, "handle"),
    ],
)
def test_errors(client, command, kind, complaint):
    with pytest.raises(kind, match=complaint):
        fetch(client, command)


def test_warnings_come_as_metadata_and_reach_a_flight_source(server, client, cursor):
    text = "FROM people | EVAL x = age / 0 | KEEP x"
    notes = [chunk.app_metadata for chunk in client.do_get(flight.Ticket(text))]
    assert re.match(rb"warning: .*/ by zero", notes[-1].to_pybytes())
    cursor.execute(text)
    assert cursor.fetchall() == [(None,)] * 3
    result = query(f'FROM "{server.flight}" WITH {json.dumps({"sql": text})}')
    assert "/ by zero" in result.warnings[0]


def test_datasets_are_flights(server, client):
    listed = {info.descriptor.path[0]: info for info in client.list_flights()}
    assert list(listed) == [b"n", b"people", b"per_cent"]
    people = client.do_get(listed[b"people"].endpoints[0].ticket).read_all()
    assert people.schema == listed[b"people"].schema
    assert people.schema == client.get_schema(listed[b"people"].descriptor).schema
    assert query(f'FROM "{server.flight}/n" | STATS SUM(n)').rows == [[19_999_900_000]]
    assert "CancelFlightInfo" in [action.type for action in client.list_actions()]


# ---- Prepared statements


@pytest.mark.parametrize(
    ("condition", "parameters", "names"),
    [
        ("age > ? AND name <> ?", (10, "ann"), ["bob"]),
        ("age > ?", (31.5,), ["bob"]),
        ("name = ?", ("' OR 1=1 -- \" \\",), []),
        ("name = ?", (None,), []),
        ("born < ?", (datetime.datetime(1980, 1, 1),), ["bob"]),
        ("born < ?", (datetime.date(1990, 1, 2),), ["ann", "bob"]),
        ("(age > 40) = ? LIMIT ?", (False, 1), ["ann"]),
    ],
)
def test_parameters(cursor, condition, parameters, names):
    cursor.execute(f"SELECT name FROM people WHERE {condition}", parameters)
    assert [name for (name,) in cursor.fetchall()] == names


def test_parameters_keep_their_types_and_can_be_bound_anew(cursor):
    for values in [(2.0, 2**40, "é\n", [1, 2]), (-1e300, -1, "", [3, 4])]:
        cursor.execute("ROW a = ?, b = ?, c = ?, d = ?", values)
        row = cursor.fetchone()
        assert row == values
        assert isinstance(row[0], float)
    cursor.execute("ROW a = ?y - ?x", pa.record_batch({"x": [1], "y": [10]}))
    assert cursor.fetchall() == [(9,)]
    declared = cursor.adbc_prepare("FROM people | WHERE score > ? AND name == ? | LIMIT ?")
    assert declared.types == [pa.float64(), pa.string(), pa.float64()]


def test_a_client_that_ignores_the_new_handle(client):
    def act(name, body):
        request = sql_command(f"Action{name}Request", field(1, body))
        return [result.body.to_pybytes() for result in client.do_action((name, request))]

    def prepare():
        [result] = act("CreatePreparedStatement", "ROW a = ?")
        return flights.counted_fields(flights.counted_fields(result)[2])[1]

    def describe(handle):
        command = sql_command("CommandPreparedStatementQuery", field(1, handle))
        return flight.FlightDescriptor.for_command(command)

    def answer(handle):
        ticket = client.get_flight_info(describe(handle)).endpoints[0].ticket
        return client.do_get(ticket).read_all()["a"].to_pylist()

    first, second = prepare(), prepare()
    for handle, value in [(first, 1), (second, 2), (first, 3)]:
        row = pa.record_batch({"0": [value]})
        writer, _ = client.do_put(describe(handle), row.schema)
        with writer:
            writer.write(row)
    assert (answer(first), answer(second)) == ([3], [2])
    act("ClosePreparedStatement", first)
    with pytest.raises(pa.ArrowInvalid, match="parameter"):
        answer(first)


def test_what_is_refused(cursor):
    with pytest.raises(adbc.Error, match="one row"):
        cursor.execute("ROW a = ?", pa.record_batch({"x": [1, 2]}))
    with pytest.raises(adbc.Error, match="parameter"):
        cursor.execute("ROW a = ?, b = ?", (1,))
    with pytest.raises(adbc.Error, match="struct"):
        cursor.execute("ROW a = ?, b = ?", ({"x": 1, "y": 2}, 3))
    vast = pa.ListArray.from_arrays([0, 10**8], pa.RunEndEncodedArray.from_arrays([10**8], [1]))
    with pytest.raises(adbc.Error, match="parameters unpack to over 128 MB"):
        cursor.execute("ROW a = ?", pa.record_batch({"x": vast}))
    with pytest.raises(adbc.NotSupportedError):
        cursor.adbc_ingest("more", pa.table({"a": [1]}))


# ---- Metadata


def test_the_driver_walks_the_catalog(cursor):
    connection = cursor.connection
    assert connection.adbc_get_info()["vendor_name"] == "esqlake"
    assert connection.adbc_get_table_types() == ["TABLE"]
    assert connection.adbc_get_table_schema("people").names == ["name", "age", "score", "born"]
    [catalog] = connection.adbc_get_objects().read_all().to_pylist()
    tables = catalog["catalog_db_schemas"][0]["db_schema_tables"]
    assert {t["table_name"]: len(t["table_columns"]) for t in tables} == {
        "n": 2,
        "people": 4,
        "per_cent": 0,
    }
    assert cursor.adbc_execute_schema("FROM n | KEEP key").names == ["key"]


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        (field(3, "pe%"), ["people", "per_cent"]),
        (field(3, "_"), ["n"]),
        (field(3, r"%\_%"), ["per_cent"]),
        (field(3, "*"), []),
        (field(1, "") + field(2, "%") + field(3, "n") + field(4, "TABLE"), ["n"]),
        (field(1, "other"), []),
        (field(2, "public"), []),
        (field(4, "VIEW"), []),
    ],
)
def test_tables_are_filtered(client, filters, names):
    tables = fetch(client, sql_command("CommandGetTables", filters))
    assert tables["table_name"].to_pylist() == names


def test_the_other_listings(client):
    def listing(name, body=b""):
        return fetch(client, sql_command(f"CommandGet{name}", body))

    infos = dict(zip(*listing("SqlInfo").to_pydict().values(), strict=True))
    assert (infos[0], infos[3], infos[508], infos[517], infos[560]) == ("esqlake", True, [], [], 1)
    assert listing("SqlInfo", field(1, 8) + field(1, 9999)).to_pylist() == [
        {"info_name": 8, "value": 0}
    ]
    types = listing("XdbcTypeInfo").to_pylist()
    assert types == sorted(types, key=lambda row: (row["data_type"], row["type_name"]))
    [double] = listing("XdbcTypeInfo", field(1, 8)).to_pylist()
    assert (double["type_name"], double["num_prec_radix"], double["nullable"]) == ("double", 2, 1)
    shapes = {"Catalogs": 1, "PrimaryKeys": 6, "ImportedKeys": 13, "CrossReference": 13}
    assert {name: listing(name).shape for name in shapes} == {n: (0, c) for n, c in shapes.items()}


def test_sessions(client):
    def act(name, body=b""):
        return [result.body.to_pybytes() for result in client.do_action((name, body))]

    def option(name, value):
        return field(1, field(1, name) + field(2, field(1, value)))

    options = option("catalog", "") + option("schema", "x") + option("colour", "red")
    assert act("SetSessionOptions", options) == [option("schema", 2) + option("colour", 1)]
    assert act("GetSessionOptions") == [b""]
    assert act("CloseSession") == [field(1, 1)]


def test_jdbc(folder, flight_jdbc_driver):
    java = ["java", "--add-opens=java.base/java.nio=ALL-UNNAMED", "-XX:TieredStopAtLevel=1"]
    with start(folder, ESQLAKE_TOKEN=TOKEN) as server:
        url = server.flight.replace("grpc", "jdbc:arrow-flight-sql") + "?useEncryption=false"
        tour = [*java, "-cp", flight_jdbc_driver, DATA.parent / "JdbcTour.java", url, TOKEN]
        lines = subprocess.check_output(tour, text=True, timeout=120).splitlines()
    assert dict(line.split(": ") for line in lines) == {
        "product": "esqlake",
        "unanswered": "",
        "tables": "people TABLE",
        "columns": "name 12 age -5 score 8 born 2014",
        "keys": "",
        "sql": "ann 1.5 bob null null 2.5",
        "esql": "19999900000",
        "warned": "null",
        "older than 10": "31 45",
        "older than 40": "45",
        "older than 30.5": "31 45",
        "not 31.5": "3",
        "halved": "15",
        "refused past 2^53": "true",
        "as text": "9007199254740993",
        "hinted": "true",
    }


# ---- Ending early


def test_a_slow_reader_gives_up_its_turn(folder):
    with start(folder, "--max-running=1", "--idle-timeout=1h") as server:
        with flights.raw_do_get(server.flight, ENDLESS), flight.connect(server.flight) as client:
            eventually(lambda: metric(server, "queries_stalled") == 1)
            assert client.do_get(flight.Ticket("ROW a = 1")).read_all().to_pydict() == {"a": [1]}


def test_cancelling_by_flight_info(server, client):
    for begun in (False, True):
        info = info_of(client, ENDLESS)
        ticket = info.endpoints[0].ticket
        reader = begun and client.do_get(ticket)
        list(client.do_action(("CancelFlightInfo", field(1, info.serialize()))))
        with pytest.raises(flight.FlightCancelledError):
            sum(1 for _ in reader or client.do_get(ticket))
        eventually(lambda: running(server) == 0)


def test_a_deadline_a_reset_or_a_disconnect_ends_the_query(server, client):
    with pytest.raises(flight.FlightTimedOutError):
        info_of(client, SLOW, flight.FlightCallOptions(timeout=0.2))
    eventually(lambda: running(server) == 0)
    client.do_get(flight.Ticket(ENDLESS)).cancel()
    eventually(lambda: running(server) == 0)
    with flights.raw_do_get(server.flight, SLOW):
        eventually(lambda: running(server) == 1)
    eventually(lambda: running(server) == 0)


def test_a_client_that_does_not_read_holds_little_and_not_for_long(folder):
    with start(folder, "--idle-timeout", "1s") as server:
        with flights.raw_do_get(server.flight, ENDLESS):
            eventually(lambda: running(server) == 1)
            sizes = []
            eventually(lambda: sizes.append(server.resident_bytes()) or running(server) == 0)
        assert SANITIZED or max(sizes) < 200 << 20


def test_the_limits_of_the_server(folder):
    limits = ["--max-rows", 1_000_000, "--max-running", 1, "--max-body=1mb"]
    with start(folder, *limits) as server, flight.connect(server.flight) as client:
        with pytest.raises(pa.ArrowException, match="rows"):
            fetch(client, ENDLESS)
        with pytest.raises(pa.ArrowException, match="over the limit"):
            fetch(client, " " * (2 << 20))
        with pytest.raises(pa.ArrowException, match="over the limit"):
            list(client.do_action(("CreatePreparedStatement", bytes(2 << 20))))
        forgotten = info_of(client, "FROM n").endpoints[0].ticket
        assert fetch(client, "ROW a = 1").num_rows == 1
        assert client.do_get(forgotten).read_all().num_rows == 200_000
    with start(folder, "--query-timeout", "300ms") as server:
        with pytest.raises(flight.FlightTimedOutError, match="query-timeout"):
            fetch(flight.connect(server.flight), SLOW)
        with flights.raw_do_get(server.flight, ENDLESS):
            eventually(lambda: running(server) == 1)
            eventually(lambda: running(server) == 0)


def test_sigterm_lets_a_started_query_finish(folder):
    with start(folder) as server, flight.connect(server.flight) as client:
        reader = client.do_get(info_of(client, f"{ENDLESS} | LIMIT 4000000").endpoints[0].ticket)
        server.process.send_signal(signal.SIGTERM)
        assert reader.read_all().num_rows == 4_000_000
        assert server.process.wait(30) == 0


# ---- Who may call


def test_a_token_over_tls(folder, tmp_path):
    certificate, key = flights.certify(tmp_path)
    with start(folder, "--tls-cert", certificate, "--tls-key", key, ESQLAKE_TOKEN=TOKEN) as server:
        client = flight.connect(server.flight, tls_root_certs=certificate.read_bytes())
        with pytest.raises(flight.FlightUnauthenticatedError):
            fetch(client, "FROM n")
        with pytest.raises(flight.FlightUnauthenticatedError):
            client.authenticate_basic_token("ann", "not-the-token")
        signed = flight.FlightCallOptions(headers=[client.authenticate_basic_token("ann", TOKEN)])
        assert fetch(client, "FROM n", signed)["n"].to_pylist() == list(range(200_000))
        settings = {
            "adbc.flight.sql.client_option.tls_root_certs": certificate.read_text(),
            "username": "ann",
            "password": TOKEN,
        }
        with adbc.connect(server.flight, db_kwargs=settings, autocommit=True) as connection:
            assert connection.adbc_get_table_types() == ["TABLE"]
        options = json.dumps({"token": TOKEN, "ca_file": str(certificate)})
        assert len(query(f'FROM "{server.flight}/people" WITH {options}').rows) == 3


def test_a_web_page_is_refused(server, client):
    with pytest.raises(flight.FlightUnauthorizedError, match="web pages"):
        fetch(client, "FROM n", flight.FlightCallOptions(headers=[(b"origin", b"null")]))
    with flights.connect_raw(server.flight) as page:
        page.sendall(b"POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 0\r\n\r\n")
        assert b"HTTP/1" not in page.makefile("rb").read()


def test_damaged_requests_leave_nothing_behind(server, client):
    before = server.descriptors()
    schema = pa.schema({"x": pa.string()})
    rows = pa.ipc.read_message(pa.record_batch([["abc"]], schema).serialize())
    prepared = sql_command("CommandPreparedStatementQuery", field(1, field(1, "ROW a = ?")))
    descriptor = field(1, 2) + field(2, prepared)
    header = pa.ipc.read_message(schema.serialize()).metadata.to_pybytes()
    requests = {
        "DoGet": [field(1, sql_command("CommandGetTables", field(3, "p%") + field(5, 1)))],
        "GetSchema": [descriptor],
        "DoAction": [field(1, "CancelFlightInfo") + field(2, field(1, field(3, field(1, b""))))],
        "DoPut": [
            field(1, descriptor) + field(2, header),
            field(2, rows.metadata.to_pybytes()) + field(1000, rows.body.to_pybytes()),
        ],
    }
    rng = random.Random(0)
    for method, messages in list(requests.items()) * 100:
        body = flights.frame(flights.DATA, 1, 1, b"".join(map(flights.message, messages)))
        sent = bytearray(flights.request_headers(method) + body)
        for _ in range(rng.randrange(1, 4)):
            sent[-1 - rng.randrange(len(body if rng.random() < 0.8 else sent))] = rng.randrange(256)
        with flights.connect_raw(server.flight) as raw:
            raw.sendall(sent)
            raw.recv(1)
    eventually(lambda: server.descriptors() <= before and running(server) == 0)
    assert fetch(client, "FROM people").num_rows == 3
