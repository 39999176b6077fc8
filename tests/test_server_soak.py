"""64 clients at once on one server: right answers, and flat memory, descriptors and threads.

$ESQLAKE_SOAK_SECONDS sets the length. Each client is a function in CLIENTS that makes one request.
"""

import contextlib
import os
import random
import socket
import statistics
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import adbc_driver_flightsql.dbapi as adbc
import flights
import pyarrow as pa
from harness import SANITIZED
from pyarrow import flight
from served import (
    LARGE_ROWS,
    call,
    connect,
    eventually,
    large_table,
    metric,
    post,
    raw_request,
    receive,
    send_raw,
    serve,
    write_large,
)

from loopback.esqlake import Esqlake

SECONDS = float(os.environ.get("ESQLAKE_SOAK_SECONDS", 6))
CLIENT_COUNT = 64
MOST_REQUESTS_EACH = int(200 * SECONDS)
ROUNDS = 2 if SANITIZED else 6


@dataclass
class Soak:
    server: Esqlake
    large: str  # a FROM command
    table: pa.Table  # its rows


def sum_query(soak, rng):
    """A query, and the values of its answer."""
    count = rng.randrange(1, LARGE_ROWS)
    text = f"{soak.large} | WHERE id < {count} | STATS COUNT(*), SUM(id)"
    return text, [[count, count * (count - 1) // 2]]


def aggregates(soak, rng):
    text, values = sum_query(soak, rng)
    assert post(soak.server, text).values == values


def keeps_alive(soak, rng):
    with contextlib.closing(connect(soak.server)) as connection:
        for number in rng.sample(range(10**9), 3):
            body = f'{{"query": "ROW a = ?", "params": [{number}]}}'
            connection.request("POST", "/_query?format=csv", body)
            assert receive(connection).body == b"a\r\n%d\r\n" % number


def streams(soak, rng):
    first = rng.randrange(LARGE_ROWS // 4)
    answer = post(soak.server, f"{soak.large} | WHERE id >= {first}", "format=arrow")
    assert answer.whole and pa.ipc.open_stream(answer.body).read_all() == soak.table.slice(first)


def polls(soak, rng):
    text, values = sum_query(soak, rng)
    fields = {"wait_for_completion_timeout": "0s", "keep_on_completion": True}
    path = "/_query/async/" + post(soak.server, text, path="/_query/async", **fields).json["id"]
    step = rng.choice(["wait", "stop", "delete"])
    if step == "wait":
        assert call(soak.server, "GET", path + "?wait_for_completion_timeout=9m").values == values
    elif step == "stop":
        stopped = call(soak.server, "POST", path + "/stop")
        assert stopped.values == values or (stopped.json["is_partial"] and not stopped.values)
    assert call(soak.server, "DELETE", path).status == 200


def hangs_up(soak, rng):
    text = soak.large + rng.choice(["", " | SORT text", " | STATS COUNT(*) BY text"])
    request = raw_request(text, "format=" + rng.choice(["json", "csv", "arrow"]))
    cut = rng.choice([len(request), len(request), rng.randrange(len(request))])
    with send_raw(soak.server, request[:cut]) as client:
        if cut == len(request) and rng.random() < 0.5:
            assert client.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"
        if rng.random() < 0.5:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def errs(soak, rng):
    text = rng.choice(["ROW a =", soak.large + " | KEEP nothing", "FROM nothing", "(" * 5000])
    assert post(soak.server, text).reason(400)


def garbles(soak, rng):
    request = bytearray(raw_request("FROM requests | SORT id | LIMIT 3", "format=csv"))
    for _ in range(rng.randrange(1, 4)):
        request[rng.randrange(len(request))] = rng.randrange(256)
    with send_raw(soak.server, request) as client, contextlib.suppress(OSError):
        client.shutdown(socket.SHUT_WR)
        assert client.recv(9, socket.MSG_WAITALL) in (b"", b"HTTP/1.1 ", b"HTTP/1.0 ")


def oversends(soak, rng):
    call(soak.server, "POST", "/_query", b" " * rng.randrange(65537, 500_000)).reason(413)


def flight_client(soak):
    """With a connection of its own, which ends with it."""
    own = [("grpc.use_local_subchannel_pool", 1)]
    return contextlib.closing(flight.connect(soak.server.flight, generic_options=own))


def flies(soak, rng):
    first = rng.randrange(LARGE_ROWS)
    descriptor = flight.FlightDescriptor.for_command(f"{soak.large} | WHERE id >= {first}")
    with flight_client(soak) as client:
        info = client.get_flight_info(descriptor)
        ticket = info.endpoints[0].ticket
        step = rng.choice(["read", "reset", "cancel"])
        if step == "read":
            assert client.do_get(ticket).read_all() == soak.table.slice(first)
        elif step == "reset":
            client.do_get(ticket).cancel()
        else:
            list(client.do_action(("CancelFlightInfo", flights.field(1, info.serialize()))))


def prepares(soak, rng):
    count = rng.randrange(1, LARGE_ROWS)
    with adbc.connect(soak.server.flight, autocommit=True) as link, link.cursor() as cursor:
        cursor.execute(f"{soak.large} | WHERE id < ? | STATS SUM(id)", (count,))
        assert cursor.fetchall() == [(count * (count - 1) // 2,)]


def crash_lands(soak, rng):
    """Hangs up on a request that is whole, cut short, garbled, or announces too much."""
    ticket = flights.message(flights.field(1, soak.large + rng.choice(["", " | SORT text"])))
    body = rng.choice([ticket, ticket, b"\0\x7f\xff\xff\xff"])
    request = bytearray(flights.request_headers("DoGet") + flights.frame(flights.DATA, 1, 1, body))
    if rng.random() < 0.4:
        request[rng.randrange(len(request))] = rng.randrange(256)
    with flights.connect_raw(soak.server.flight) as client, contextlib.suppress(ConnectionError):
        client.sendall(request[: rng.choice([None, None, rng.randrange(len(request))])])
        time.sleep(rng.random() / 20)


CLIENTS = [aggregates, keeps_alive, streams, polls, hangs_up, errs, garbles, oversends]
CLIENTS += [flies, prepares, crash_lands]


def keep_asking(soak, seed, deadline):
    rng = random.Random(seed)
    for _ in range(MOST_REQUESTS_EACH // ROUNDS):
        rng.choice(CLIENTS)(soak, rng)
        if time.monotonic() > deadline:
            break


def run_round(soak, number):
    deadline = time.monotonic() + SECONDS / ROUNDS
    seeds = range(number * CLIENT_COUNT, (number + 1) * CLIENT_COUNT)
    resident = []
    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        clients = [pool.submit(keep_asking, soak, seed, deadline) for seed in seeds]
        while not all(client.done() for client in clients):
            resident.append(soak.server.resident_bytes())
            time.sleep(0.1)
    for client in clients:
        client.result()
    return max(resident, default=0)


def test_soak(tmp_path):
    large = write_large(tmp_path)
    with serve("--allow", tmp_path, "--max-body=64kb", protocols=["http", "flight"]) as server:
        soak = Soak(server, large, large_table())
        idle_descriptors = server.descriptors()
        idle_threads = server.threads()
        at_rest = []
        for number in range(ROUNDS):
            peak = run_round(soak, number)
            eventually(lambda: server.descriptors() <= idle_descriptors)
            eventually(lambda: server.threads() <= idle_threads)
            at_rest.append(server.resident_bytes())
            print(f"round {number}: {peak >> 20} MB at most, then {at_rest[-1] >> 20} MB")
        print(f"{metric(server, 'query_seconds_count'):.0f} queries")
        for gauge in ["queries_running", "queries_queued", "async_bytes"]:
            assert metric(server, gauge) == 0
    if not SANITIZED:  # a sanitizer keeps freed memory, and looks for leaks itself
        assert statistics.median(at_rest[-3:]) < max(at_rest[:3]) + (32 << 20)
