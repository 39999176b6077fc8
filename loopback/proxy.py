"""An HTTP/1.1 server for one function, and a proxy on top of it that adds delays or faults."""

import contextlib
import fcntl
import math
import os
import socket
import ssl
import struct
import threading
import time
import urllib.parse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field


def parse_head(head: bytes) -> tuple[list[str], dict[str, str]]:
    first, *lines = head.decode("latin-1").strip().split("\r\n")
    pairs = (line.partition(":") for line in lines)
    return first.split(" ", 2), {name.lower(): value.strip() for name, _, value in pairs}


def receive_until(peer: socket.socket, ending: bytes, received: bytes = b"") -> tuple[bytes, bytes]:
    """The bytes through the ending, and those that came after it."""
    while ending not in received:
        received += receive_some(peer)
    before, _, after = received.partition(ending)
    return before + ending, after


def receive_some(peer: socket.socket) -> bytes:
    if more := peer.recv(16384):
        return more
    raise ConnectionError("the peer has closed the connection")


def receive_at_least(peer: socket.socket, size: int, received: bytes) -> bytes:
    parts = [received]
    size -= len(received)
    while size > 0:
        parts.append(receive_some(peer))
        size -= len(parts[-1])
    return b"".join(parts)


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    def encode(self) -> bytes:
        headers = {"content-length": str(len(self.body)), **self.headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"HTTP/1.1 {self.status} \r\n{lines}\r\n".encode("latin-1") + self.body


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    head: bytes
    body: bytes
    client: socket.socket

    @property
    def path(self) -> str:
        return urllib.parse.unquote(self.target.partition("?")[0])

    @property
    def query(self) -> dict[str, str]:
        return dict(urllib.parse.parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def form(self) -> dict[str, str]:
        return dict(urllib.parse.parse_qsl(self.body.decode()))

    def reset(self) -> None:
        self.client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        raise ConnectionResetError

    def stall(self) -> None:
        """Says nothing until the client gives up."""
        receive_some(self.client)

    def break_off(self, reply: Reply) -> None:
        self.client.sendall(reply.encode()[: -(len(reply.body) // 2) - 1])
        raise ConnectionAbortedError


# It returns None if it has answered on the socket itself.
Handler = Callable[[Request], Reply | None]


class WebServer:
    def __init__(self, handler: Handler, tls: ssl.SSLContext | None = None) -> None:
        self.handler = handler
        self.requests: list[Request] = []
        self.tls = tls
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.port = self.listener.getsockname()[1]
        self.endpoint = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self.converse, args=[client], daemon=True).start()

    def converse(self, client: socket.socket) -> None:
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.enter_context(client)
            if self.tls:
                client = stack.enter_context(self.tls.wrap_socket(client, server_side=True))
            while True:
                head, body = receive_until(client, b"\r\n\r\n")
                (method, target, _), headers = parse_head(head)
                body = receive_at_least(client, int(headers.get("content-length", 0)), body)
                request = Request(method, target, headers, head, body, client)
                self.requests.append(request)
                if reply := self.handler(request):
                    client.sendall(reply.encode())

    def close(self) -> None:
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()


class Upstream:
    """Passes requests on as they are, so that their signatures hold."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.idle: list[socket.socket] = []

    @contextlib.contextmanager
    def exchange(self, request: Request) -> Iterator[tuple[socket.socket, bytes, bytes]]:
        """The connection, the head of the reply, and the start of its body."""
        while True:
            try:
                server, is_fresh = self.idle.pop(), False
            except IndexError:
                server, is_fresh = socket.create_connection(("127.0.0.1", self.port)), True
            try:
                server.sendall(request.head + request.body)
                head, start = receive_until(server, b"\r\n\r\n")
                break
            except OSError:
                server.close()
                if is_fresh:
                    raise
        try:
            yield server, head, start
        except BaseException:
            server.close()
            raise
        self.idle.append(server)

    def fetch(self, request: Request) -> Reply:
        with self.exchange(request) as (server, head, start):
            return read_reply(server, head, start)


def read_reply(server: socket.socket, head: bytes, rest: bytes) -> Reply:
    (_, status, *_), headers = parse_head(head)
    headers.pop("connection", None)
    length = headers.pop("content-length", None)
    if length:
        return Reply(int(status), receive_at_least(server, int(length), rest), headers)
    if not headers.pop("transfer-encoding", None):
        return Reply(int(status), rest + server.makefile("rb").read(), headers)
    body, size = b"", 1
    while size:
        line, rest = receive_until(server, b"\r\n", rest)
        size = int(line, 16)
        rest = receive_at_least(server, size + 2, rest)
        body, rest = body + rest[:size], rest[size + 2 :]
    return Reply(int(status), body, headers)


def splice(source: socket.socket, sink: socket.socket, size: int) -> None:
    """The kernel moves the bytes, so that the proxy takes little of the engines' processor time."""
    reading, writing = os.pipe()
    try:
        with contextlib.suppress(PermissionError):  # a user's large pipes are rationed
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, min(size + 1, 1 << 20))
        while size:
            waiting = os.splice(source.fileno(), writing, size)
            if not waiting:
                raise ConnectionError("the server has closed the connection")
            size -= waiting
            while waiting:
                waiting -= os.splice(reading, sink.fileno(), waiting)
    finally:
        os.close(reading)
        os.close(writing)


class LatencyProxy(WebServer):
    def __init__(self, port: int, seconds: float) -> None:
        self.upstream = Upstream(port)
        self.seconds = seconds
        self.sizes: list[int] = []
        self.deadline = math.inf  # by time.monotonic(); later requests are refused
        super().__init__(self.forward)

    def forward(self, request: Request) -> Reply | None:
        if time.monotonic() > self.deadline:
            return Reply(403)
        time.sleep(self.seconds)
        with self.upstream.exchange(request) as (server, head, start):
            length = "0" if request.method == "HEAD" else parse_head(head)[1].get("content-length")
            if length is None:
                reply = read_reply(server, head, start)
                self.sizes.append(len(reply.body))
                return reply
            self.sizes.append(int(length))
            request.client.sendall(head + start)
            splice(server, request.client, int(length) - len(start))
        return None

    def take_traffic(self) -> tuple[int, int]:
        """The requests, and the bytes of their replies, since the last call."""
        sizes, self.sizes, self.requests = self.sizes, [], []
        return len(sizes), sum(sizes)
