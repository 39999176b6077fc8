"""What the HTTP server's tests share: a plain client, data, and a source that makes it wait."""

import contextlib
import http.client
import json
import select
import socket
import threading
import time
import urllib.parse
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import BINARY, DATA, TIMEOUT_SECONDS
from prometheus_client.parser import text_string_to_metric_families

from loopback.esqlake import serving
from loopback.proxy import Reply, WebServer

# Enough that the result streams in every format.
LARGE_ROWS = 160_000


def large_table(rows=LARGE_ROWS):
    ids = np.arange(rows)
    return pa.table({"id": ids, "text": [f"row {i} of a table, with a comma" for i in ids]})


def write_large(folder):
    pq.write_table(large_table(), folder / "large.parquet", row_group_size=20_000)
    return f'FROM "{folder}/large.parquet"'


def serve(*options, **how):
    return serving(BINARY, "--catalog", DATA / "catalog.json", *options, **how)


def address(server):
    url = urllib.parse.urlsplit(server.http)
    return url.hostname, url.port


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes
    whole: bool

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def values(self):
        assert (self.status, self.whole) == (200, True), self.body[-2000:]
        return self.json["values"]

    def reason(self, status, kind=None):
        """Checks the shape of an error."""
        assert self.status == status, self.body[:2000]
        error = self.json["error"]
        assert self.json["status"] == status
        assert error["root_cause"] == [{"type": kind or error["type"], "reason": error["reason"]}]
        return error["reason"]


def connect(server):
    return http.client.HTTPConnection(*address(server), timeout=TIMEOUT_SECONDS)


def receive(connection):
    response = connection.getresponse()
    try:
        return Answer(response.status, response.headers, response.read(), True)
    except http.client.IncompleteRead as cut:
        return Answer(response.status, response.headers, cut.partial, False)


def call(server, method, path, body=None, headers=None):
    with contextlib.closing(connect(server)) as connection:
        text = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, path, text, headers or {})
        return receive(connection)


def post(server, query, url="", headers=None, path="/_query", **fields):
    return call(server, "POST", f"{path}?{url}", {"query": query, **fields}, headers)


def raw_request(query, url="", version="1.1"):
    body = json.dumps({"query": query})
    head = f"POST /_query?{url} HTTP/{version}\r\nHost: localhost\r\nConnection: close\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()


def send_raw(server, request):
    client = socket.create_connection(address(server), timeout=TIMEOUT_SECONDS)
    client.sendall(request)
    return client


def read_to_end(client):
    with client, client.makefile("rb") as reader:
        return reader.read()


def metric(server, name, **labels):
    families = text_string_to_metric_families(call(server, "GET", "/metrics").body.decode())
    samples = [sample for family in families for sample in family.samples]
    (value,) = [s.value for s in samples if (s.name, s.labels) == (f"esqlake_{name}", labels)]
    return value


def eventually(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Gate(contextlib.AbstractContextManager):
    """Serves a file of one row, once it is opened. `query` reads that."""

    def __init__(self):
        self.opened = threading.Event()
        self.web = WebServer(self.answer)
        self.options = ["--allow", self.web.endpoint]
        self.query = f'FROM "{self.web.endpoint}/a.csv"'

    def answer(self, request):
        while not self.opened.wait(0.02):
            if select.select([request.client], [], [], 0)[0]:
                raise ConnectionAbortedError
        content = b"a\n7\n"
        body = b"" if request.method == "HEAD" else content
        return Reply(200, body, {"content-length": str(len(content))})

    def __exit__(self, *_):
        self.opened.set()
        self.web.close()
