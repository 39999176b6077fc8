"""Data nodes, and a link to one that can be cut."""

import contextlib
import select
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from loopback.esqlake import Esqlake, serving


@contextlib.contextmanager
def data_nodes(binary: Path, count: int, *options: object, **env: str) -> Iterator[list[Esqlake]]:
    """They run in another folder than their clients, as on another machine."""
    with contextlib.ExitStack() as stack:
        yield [
            stack.enter_context(
                serving(binary, *options, protocols=["flight"], cwd=Path("/"), **env)
            )
            for _ in range(count)
        ]


def node_list(nodes: Iterable[Any]) -> str:
    """The option for nodes, or for what stands before them."""
    return "--nodes=" + ",".join(node.flight for node in nodes)


class Link:
    """A relay to a node. It calls `trip` once the node has sent `allowance` bytes through it."""

    def __init__(
        self, url: str, allowance: int | None = None, trip: Callable[["Link"], object] | None = None
    ) -> None:
        self.port = int(url.rpartition(":")[2])
        self.allowance, self.trip = allowance, trip
        self.is_silent = self.is_cut = self.has_tripped = False
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.flight = f"grpc://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def cut(self) -> None:
        self.is_cut = True

    def silence(self) -> None:
        self.is_silent = True

    def close(self) -> None:
        self.cut()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                threading.Thread(target=self.relay, args=[client], daemon=True).start()

    def pass_reply(self, data: bytes, client: socket.socket) -> None:
        if self.allowance is not None and self.trip and not self.has_tripped:
            client.sendall(data[: self.allowance])
            data, self.allowance = data[self.allowance :], max(self.allowance - len(data), 0)
            if data:
                self.has_tripped = True
                self.trip(self)
        if not self.is_silent and not self.is_cut:
            client.sendall(data)

    def relay(self, client: socket.socket) -> None:
        with (
            contextlib.suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self.port)) as node,
        ):
            for end in client, node:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not self.is_cut:
                for ready in select.select([client, node], [], [], 0.1)[0]:
                    if not (data := ready.recv(1 << 16)):
                        return
                    if ready is node:
                        self.pass_reply(data, client)
                    else:
                        node.sendall(data)
