"""Queries on a Ray cluster.

    import esqlake.ray
    esqlake.ray.query('FROM "s3://logs/**/*.parquet" | STATS COUNT(*) BY service').to_polars()

The engine in this process plans the query and hands out its fragments; each becomes a Ray task.
"""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Iterator, Mapping
from ctypes import addressof, c_char_p, string_at
from typing import Any

import ray

from . import _native, engine
from ._cluster import Call, Cluster, DropParcel, Run, library
from ._ray_task import InputsLost, ParcelFollows, run_fragment
from .errors import UsageError

__all__ = ["Engine", "query", "show", "write"]

POLL_SECONDS = 0.05
MOST_CPUS_BY_DEFAULT = 8

# The engine tries again itself, since a task that Ray ran again would yield other pieces.
_task = ray.remote(num_returns="streaming", max_retries=0, scheduling_strategy="SPREAD")(
    run_fragment
)

# The library knows these by number. A query may outlive its engine, so equal settings share one.
_worker_settings: list[dict[str, Any]] = [{}]
_parcels: dict[int, Any] = {}
_parcel_numbers = itertools.count(1)

# Ray queues tasks by the resources that they ask for, and a queue can wait for ever on a node that
# has frozen. So once a task has been given up unstarted, later ones ask for other resources:
# a few bytes of memory.
_queue_numbers = itertools.cycle(range(1, 64))
_queue: dict[str, int] = {}


def _objects(stream: Any, call: Call) -> Iterator[Any]:
    """References to what the task yields, for as long as the engine wants them."""
    has_started = False
    while call.receive(addressof(call), None, 0):
        if ray.wait([stream], timeout=POLL_SECONDS, fetch_local=False)[0]:
            if (reference := next(stream, None)) is None:
                return
            has_started = True
            yield reference
    ray.cancel(stream)
    if not has_started:
        _queue["memory"] = next(_queue_numbers)


def _fetch(reference: Any, call: Call) -> Any:
    while call.receive(addressof(call), None, 0):
        with contextlib.suppress(ray.exceptions.GetTimeoutError):
            return ray.get(reference, timeout=POLL_SECONDS)
    return b""


def _carry(settings: dict[str, Any], call: Call) -> None:
    inputs = [
        _parcels[item.parcel] if item.parcel else string_at(item.bytes.data, item.bytes.size)
        for item in call.inputs[: call.input_count]
    ]
    fragment = string_at(call.fragment.data, call.fragment.size)
    task = _task.options(num_cpus=settings["threads"], **_queue)
    objects = _objects(task.remote(settings, fragment, inputs), call)
    for reference in objects:
        item = _fetch(reference, call)
        if isinstance(item, InputsLost):
            for position in item.positions:
                call.inputs[position].is_lost = True
            call.failure = b"Ray has lost groups that it was to merge"
        elif isinstance(item, ParcelFollows):
            if (parcel := next(objects, None)) is not None:
                number = next(_parcel_numbers)
                _parcels[number] = parcel
                call.receive_parcel(addressof(call), item.partition, number)
        else:
            call.receive(addressof(call), item, len(item))


def _run(user: int, address: int) -> None:
    call = Call.from_address(address)
    try:
        _carry(_worker_settings[user], call)
    except Exception as failure:  # nothing may be raised into the library
        cause = getattr(failure, "cause", None) or failure
        call.failure = f"{type(cause).__name__}: {cause}".encode(errors="replace")[:400]


def _drop_parcel(user: int, number: int) -> None:
    del _parcels[number]


_RUN, _DROP_PARCEL = Run(_run), DropParcel(_drop_parcel)


class Engine(engine.Engine):
    """An engine whose queries run on the cluster that `ray.init()` has connected to.

    It runs `tasks` fragments at a time, each on `cpus_per_task` cores; by default they fill the
    cluster. `worker_settings` are those of an `esqlake.Engine`, for the workers. The other settings
    are for the engine in this process, and the workers get only `catalog` and `es` of them.
    """

    def __init__(
        self,
        *,
        tasks: int | None = None,
        cpus_per_task: int | None = None,
        worker_settings: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        if min(tasks or 1, cpus_per_task or 1) < 1 or 0 in (tasks, cpus_per_task):
            raise UsageError("tasks and cpus_per_task take positive numbers")
        super().__init__(**settings)
        if not ray.is_initialized():
            ray.init()
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        nodes = [node for node in nodes if node.get("CPU", 0) >= 1]
        fewest = min((int(node["CPU"]) for node in nodes), default=1)
        cpus = cpus_per_task or min(fewest, MOST_CPUS_BY_DEFAULT)
        catalog = settings.get("catalog")
        self._tasks = tasks or max(sum(int(node["CPU"]) // cpus for node in nodes), 1)
        self._worker_settings = {
            "catalog": catalog and os.path.abspath(catalog),
            "es": settings.get("es"),
            "memory_limit": min(
                (int(node["memory"] * min(cpus / node["CPU"], 1)) for node in nodes), default=None
            ),
            **(worker_settings or {}),
            "threads": cpus,
        }

    def _create_run(self, text: str) -> _native.Query:
        if self._worker_settings not in _worker_settings:
            _worker_settings.append(self._worker_settings)
        names = [b"Ray task %d" % (number + 1) for number in range(self._tasks)]
        cluster = Cluster(
            nodes=(c_char_p * (len(names) + 1))(*names, None),
            is_managed=True,
            run=_RUN,
            drop_parcel=_DROP_PARCEL,
            user=_worker_settings.index(self._worker_settings),
        )
        run = super()._create_run(text)
        if library.esqlake_query_distribute(run.address(), cluster, None):
            raise UsageError(f"cannot run {self._tasks} tasks at a time")
        return run


_shortcuts = engine.Shortcuts(Engine, Engine, engine.Engine)
query, write, show = _shortcuts.query, _shortcuts.write, _shortcuts.show
