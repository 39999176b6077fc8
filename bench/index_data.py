"""The indices that the export benchmark reads. They are loaded once, and stay on disk."""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from loopback.clusters import Cluster

SHARDS = 6
WORDS = "request served from cache upstream timeout retry connection closed by peer user login"

LOGS = {
    "@timestamp": "date",
    "id": "long",
    "host": "keyword",
    "status": "short",
    "bytes": "long",
    "duration": "double",
    "client_ip": "ip",
    "message": "text",
}
WIDE = {"id": "long", **{f"f{i}": ("long", "keyword")[i % 2] for i in range(1, 100)}}


def logs(count: int) -> Iterator[str]:
    chance = random.Random(1)
    draw, words = chance.getrandbits, WORDS.split()
    phrases = [" ".join(chance.choices(words, k=chance.randint(3, 9))) for _ in range(4096)]
    for i in range(count):
        day, second = divmod(i // 8, 86400)
        clock = f"{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}.{draw(9):03}"
        yield (
            f'{{"@timestamp":"2026-{day // 28 % 12 + 1:02}-{day % 28 + 1:02}T{clock}Z","id":{i},'
            f'"host":"web-{draw(8):03}","status":{(200, 200, 200, 304, 404, 500)[draw(8) % 6]},'
            f'"bytes":{draw(18)},"duration":{draw(20) / 1000},'
            f'"client_ip":"10.{draw(4)}.{draw(8)}.{draw(8)}","message":"{phrases[draw(12)]}"}}'
        )


def wide(count: int) -> Iterator[str]:
    draw = random.Random(2).getrandbits
    for i in range(count):
        values = {n: draw(16) if kind == "long" else f"v{draw(8)}" for n, kind in WIDE.items()}
        yield json.dumps({**values, "id": i}, separators=(",", ":"))


@dataclass(frozen=True)
class Index:
    """The field `id` counts its documents from 0."""

    name: str
    count: int


def provide(cluster: Cluster, kind: str, count: int) -> Index:
    index = Index(f"{kind}-{count}", count)
    there: Any = cluster.call("GET", f"/{index.name}/_count?ignore_unavailable=true")
    if there["count"] != count:
        print(f"Loading {index.name}", flush=True)
        fields, documents = (LOGS, logs(count)) if kind == "logs" else (WIDE, wide(count))
        properties = {name: {"type": type_name} for name, type_name in fields.items()}
        cluster.create(index.name, properties, documents, SHARDS)
        cluster.call("POST", f"/{index.name}/_flush")
    return index
