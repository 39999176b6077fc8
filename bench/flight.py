"""Times esqlake as a Flight SQL server and as a Flight client, beside pyarrow as both."""

import argparse
import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import adbc_driver_flightsql.dbapi as adbc
import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import flight

from bench import index_data
from bench.engines import ESQLAKE
from bench.layouts import DATA, ROOT, provide
from bench.process import run_quietly
from loopback import clusters
from loopback.esqlake import serving

Rows = Callable[[], pa.RecordBatchReader]

CONNECTIONS = contextlib.ExitStack()


@contextlib.contextmanager
def pyarrow_server() -> Iterator[str]:
    command = ["setpriv", "--pdeathsig", "KILL", sys.executable, "-m", "bench.flight_peer"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield f"grpc://127.0.0.1:{process.stdout.readline().strip()}"
        finally:
            process.kill()


def by_flight(url: str, command: str) -> Rows:
    client = flight.connect(url)

    def fetch() -> pa.RecordBatchReader:
        info = client.get_flight_info(flight.FlightDescriptor.for_command(command))
        return client.do_get(info.endpoints[0].ticket).to_reader()

    return fetch


def by_adbc(url: str, statement: str) -> Rows:
    cursor = CONNECTIONS.enter_context(
        CONNECTIONS.enter_context(adbc.connect(url, autocommit=True)).cursor()
    )

    def fetch() -> pa.RecordBatchReader:
        cursor.execute(statement)
        return cursor.fetch_record_batch()

    return fetch


def comparable(column: pa.Field) -> str:
    """esqlake has doubles for decimals, instants for days, and fewer sizes of integer."""
    name = f'"{column.name}"'
    if pa.types.is_decimal(column.type):
        return f"{name}::VARCHAR::DOUBLE"
    if pa.types.is_integer(column.type):
        return f"{name}::BIGINT"
    return f"epoch_us({name})" if pa.types.is_temporal(column.type) else name


def digest(rows: pa.RecordBatchReader) -> Any:
    """The count of rows, and a sum of their hashes."""
    columns = ", ".join(map(comparable, rows.schema))
    text = f"SELECT count(*), sum(hash({columns})) FROM t"
    return duckdb.from_arrow(rows).query("t", text).fetchall()


def best_seconds(run: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def time_arrival(rows: Rows, runs: int) -> float:
    return best_seconds(lambda: sum(batch.num_rows for batch in rows()), runs)


def report(name: str, ours: float, peer: str, theirs: float) -> None:
    print(
        f"{name:<38} esqlake {ours * 1000:8.1f} ms   {peer} {theirs * 1000:8.1f} ms"
        f"   {theirs / ours:5.2f}x",
        flush=True,
    )


def serve_file(ours: str, peer: str, path: Path, runs: int, check: bool) -> None:
    """The client takes each batch and drops it. The peer is the faster of pyarrow's two ways."""
    for client, connect in {"pyarrow": by_flight, "ADBC": by_adbc}.items():
        name = f"serve {path.stem} to {client}"
        rows = connect(ours, f'FROM "{path}"')
        theirs = [connect(peer, f"{how} {path}") for how in ("scan", "batches")]
        if check and digest(rows()) != digest(theirs[0]()):
            sys.exit(f"{name}: the answers differ")
        seconds = min(time_arrival(way, runs) for way in theirs)
        report(name, time_arrival(rows, runs), "pyarrow", seconds)


def read_service(peer: str, path: Path, runs: int) -> None:
    """Both sum a column of numbers and the lengths of a column of text, as the batches come."""
    command = f"memory {path}"
    rows = by_flight(peer, command)
    text = (
        f'FROM "{peer}" WITH {json.dumps({"command": command})}'
        " | STATS SUM(bytes), SUM(BYTE_LENGTH(url))"
    )

    def with_pyarrow() -> list[int]:
        sums = [(pc.sum(b["bytes"]), pc.sum(pc.binary_length(b["url"]))) for b in rows()]
        return [sum(value.as_py() for value in column) for column in zip(*sums, strict=True)]

    def with_esqlake() -> Any:
        output = subprocess.check_output([ESQLAKE, "--format", "json", text])
        return json.loads(output)["values"][0]

    if with_pyarrow() != with_esqlake():
        sys.exit("read: the answers differ")
    ours, theirs = best_seconds(with_esqlake, runs), best_seconds(with_pyarrow, runs)
    report(f"read {path.stem} from a server", ours, "pyarrow", theirs)


def serve_index(documents: int, runs: int) -> None:
    """The peer is the command, which reads the same index and drops its Arrow output."""
    with clusters.opensearch(DATA / "opensearch", heap="2g") as cluster:
        name = index_data.provide(cluster, "logs", documents).name
        fields = ", ".join(f'"{field}"' for field in index_data.LOGS)
        statement = f'SELECT {fields} FROM "{name}"'
        command = [str(ESQLAKE), "--es", cluster.url, "--format", "arrow", statement]
        with serving(ESQLAKE, "--es", cluster.url, protocols=["flight"]) as ours, CONNECTIONS:
            rows = by_adbc(ours.flight, statement)
            alone = digest(pa.ipc.open_stream(subprocess.check_output(command)))
            if alone[0][0] != documents or digest(rows()) != alone:
                sys.exit("index: the answers differ")
            # In turns, since the cluster gets faster as its code is compiled.
            times = [
                (time_arrival(rows, 1), best_seconds(lambda: run_quietly(command), 1))
                for _ in range(2 * runs)
            ]
    served, read = map(min, zip(*times, strict=True))
    report(f"serve index {name} to ADBC", served, "reader ", read)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.flight", description=__doc__)
    add = parser.add_argument
    parts = ["serve", "read", "index"]
    add("-p", "--part", nargs="+", choices=parts, default=parts)
    add("-t", "--table", nargs="+", default=["logs", "lineitem", "logs_1k"])
    add("-l", "--layout", default="pyarrow")
    add("-n", "--runs", type=int, default=3)
    add("--documents", type=int, default=1_000_000, help="of the index")
    add("--unchecked", action="store_true", help="only time the servers")
    arguments = parser.parse_args()
    with (
        serving(ESQLAKE, "--allow", DATA, protocols=["flight"]) as ours,
        pyarrow_server() as peer,
        CONNECTIONS,
    ):
        for name in arguments.table if {"serve", "read"} & set(arguments.part) else []:
            table = provide(name, arguments.layout)
            table.warm()
            runs = arguments.runs * (20 if table.path.stat().st_size < 1 << 20 else 1)
            if "serve" in arguments.part:
                serve_file(ours.flight, peer, table.path, runs, not arguments.unchecked)
            if "read" in arguments.part and name.startswith("logs"):
                read_service(peer, table.path, runs)
    if "index" in arguments.part:
        serve_index(arguments.documents, arguments.runs)


if __name__ == "__main__":
    main()
