"""The Ray task that runs a fragment. It yields the reply as it comes."""

import functools
import os
import queue
import threading
from collections.abc import Iterator
from ctypes import c_char_p, c_void_p, cast, string_at
from typing import Any, NamedTuple

import ray

from ._cluster import Bytes, Reply, Send, SendParcel, library
from .engine import Engine

MOST_PIECES_WAITING = 16


class ParcelFollows(NamedTuple):
    """The next object stays in Ray's store, for another task to fetch."""

    partition: int


class InputsLost(NamedTuple):
    positions: list[int]


@functools.lru_cache(maxsize=4)
def _open_engine(settings: bytes, catalog_version: float | None) -> Engine:
    return Engine(**ray.cloudpickle.loads(settings))


def _engine(settings: dict[str, Any]) -> Engine:
    """A fragment describes its datasets, so a worker needs a catalog only for credentials."""
    catalog = settings.get("catalog")
    version = os.path.getmtime(catalog) if catalog and os.path.exists(catalog) else None
    own = {**settings, "catalog": None if version is None else catalog}
    return _open_engine(ray.cloudpickle.dumps(own), version)


def _fetch(inputs: list[Any]) -> list[bytes | None]:
    parcels = [item for item in inputs if not isinstance(item, bytes)]
    if parcels:
        ray.wait(parcels, num_returns=len(parcels))

    def fetch(item: Any) -> bytes | None:
        try:
            return item if isinstance(item, bytes) else ray.get(item)
        except ray.exceptions.RayError:
            return None

    return [fetch(item) for item in inputs]


def _view(data: bytes) -> Bytes:
    return Bytes(cast(c_char_p(data), c_void_p), len(data))


def run_fragment(settings: dict[str, Any], fragment: bytes, inputs: list[Any]) -> Iterator[Any]:
    fetched = _fetch(inputs)
    if lost := [position for position, data in enumerate(fetched) if data is None]:
        yield InputsLost(lost)
        return
    views = (Bytes * len(fetched))(*(_view(data or b"") for data in fetched))
    query = _engine(settings)._create_run("")
    pieces: queue.Queue[Any] = queue.Queue(MOST_PIECES_WAITING)
    is_wanted = True

    def hand_over(*items: Any) -> bool:
        for item in items if is_wanted else ():
            pieces.put(item)
        return is_wanted

    reply = Reply(
        Send(lambda _, data, size: hand_over(string_at(data, size))),
        SendParcel(
            lambda _, part, data, size: hand_over(ParcelFollows(part), string_at(data, size))
        ),
    )

    def run() -> None:
        address = query.address()
        library.esqlake_query_run_fragment(address, _view(fragment), views, len(views), reply, None)
        hand_over(None)

    runner = threading.Thread(target=run, daemon=True)
    runner.start()
    try:
        while (piece := pieces.get()) is not None:
            yield piece
    finally:  # also when Ray cancels the task
        is_wanted = False
        library.esqlake_query_cancel(query.address())
        while not pieces.empty():
            pieces.get()
        runner.join()
