"""The ways to reach esqlake from a running program: its package, and its server on an open
connection. A run ends with the rows in a table or a file."""

import atexit
import contextlib
import http.client
import json
import shutil
import sys
from functools import cache
from typing import Any

import pyarrow as pa
from adbc_driver_flightsql import dbapi

from bench import engines
from bench.layouts import DATA
from bench.model import Case
from loopback.esqlake import Esqlake, serving

OPEN = contextlib.ExitStack()
atexit.register(OPEN.close)


@cache
def server(options: tuple[str, ...]) -> Esqlake:
    protocols = ["http", "flight"]
    return OPEN.enter_context(
        serving(engines.ESQLAKE, "--allow", DATA, *options, protocols=protocols)
    )


def text_of(case: Case) -> str:
    return engines.esqlake_command(case, [])[-1]


def in_python(case: Case, _: list[str]) -> engines.Attempt:
    package = str(engines.ESQLAKE.parent / "python")
    if package not in sys.path:
        sys.path.insert(0, package)
    import esqlake

    text = text_of(case)
    return engines.Attempt(lambda: pa.table(esqlake.query(text)))


def over_flight(case: Case, options: list[str]) -> engines.Attempt:
    connection = OPEN.enter_context(dbapi.connect(server(tuple(options)).flight, autocommit=True))
    cursor, text = OPEN.enter_context(connection.cursor()), text_of(case)

    def run() -> pa.Table:
        cursor.execute(text)
        return cursor.fetch_arrow_table()

    return engines.Attempt(run)


def table_of(reply: dict[str, Any]) -> pa.Table:
    columns = [pa.array(values) for values in zip(*reply["values"])]
    return pa.table(columns, names=[column["name"] for column in reply["columns"]])


def over_http(case: Case, options: list[str]) -> engines.Attempt:
    """JSON is parsed in the run if it is small."""
    query = case.query
    body = json.dumps({"query": text_of(case)}).encode()
    connection = http.client.HTTPConnection(server(tuple(options)).http.removeprefix("http://"))
    OPEN.callback(connection.close)

    def post() -> http.client.HTTPResponse:
        connection.request("POST", f"/_query?format={query.export or query.wire_format}", body)
        response = connection.getresponse()
        assert response.status == 200, response.read()
        return response

    def export() -> None:
        with engines.export_path(case).open("wb") as file:
            shutil.copyfileobj(post(), file, 1 << 18)

    def read_arrow() -> pa.Table:
        response = post()
        table = pa.ipc.open_stream(response).read_all()
        response.read()
        return table

    if query.export:
        return engines.Attempt(export, lambda _: engines.read_back(case))
    if query.wire_format == "arrow":
        return engines.Attempt(read_arrow)
    if query.digest:
        return engines.Attempt(lambda: post().read(), lambda text: table_of(json.loads(text)))
    return engines.Attempt(lambda: json.load(post()), table_of)


INTERFACES = {"python": in_python, "http": over_http, "flight": over_flight}
