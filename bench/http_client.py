"""Runs a case on `esqlake serve`, through Python's own HTTP client on an open connection."""

import contextlib
import http.client
import json
import shutil
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from bench import engines
from bench.layouts import DATA
from bench.model import Case
from loopback.esqlake import serving


def table_of(reply: dict[str, Any]) -> pa.Table:
    columns = [pa.array(values) for values in zip(*reply["values"])]
    return pa.table(columns, names=[column["name"] for column in reply["columns"]])


@contextlib.contextmanager
def attempt(case: Case, options: list[str]) -> Iterator[engines.Attempt]:
    """A run ends with the rows in a table or a file. JSON is parsed in the run if it is small."""
    query = case.query
    body = json.dumps({"query": engines.esqlake_command(case, [])[-1]}).encode()
    with serving(engines.ESQLAKE, "--allow", DATA, *options) as server:
        connection = http.client.HTTPConnection(server.http.removeprefix("http://"))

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
            yield engines.Attempt(export, lambda _: engines.read_back(case))
        elif query.wire_format == "arrow":
            yield engines.Attempt(read_arrow)
        elif query.digest:
            yield engines.Attempt(lambda: post().read(), lambda text: table_of(json.loads(text)))
        else:
            yield engines.Attempt(lambda: json.load(post()), table_of)
        connection.close()
