"""What the storage tests share: a table in every format, and a web server's way with ranges."""

import functools
import gzip
import hashlib
import io
import json
import random

import pyarrow as pa
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet as pq

from loopback.proxy import Reply

ROWS = 60_000
TOTALS = "STATS COUNT(*), SUM(id), SUM(noise), MAX(text)"
FORMATS = ["parquet", "orc", "csv", "csv.gz", "ndjson", "arrow"]


@functools.cache
def table(seed=1):
    """Large enough that a file of it takes several requests."""
    chance = random.Random(seed)
    return pa.table(
        {
            "id": range(ROWS),
            "noise": [chance.randrange(10**11, 10**12) for _ in range(ROWS)],
            "text": ["x" + chance.randbytes(40).hex() for _ in range(ROWS)],
        }
    )


def totals(seed=1):
    columns = table(seed).to_pydict()
    return [[ROWS, sum(columns["id"]), sum(columns["noise"]), max(columns["text"])]]


@functools.cache
def encoded(kind, seed=1):
    rows, file = table(seed), io.BytesIO()
    if kind == "csv.gz":
        return gzip.compress(encoded("csv", seed), 1)
    if kind == "ndjson":
        return "".join(json.dumps(row) + "\n" for row in rows.to_pylist()).encode()
    if kind == "parquet":
        pq.write_table(rows, file, row_group_size=ROWS // 4, use_dictionary=False)
    elif kind == "orc":
        pa.orc.write_table(rows, file, stripe_size=1 << 20)
    elif kind == "csv":
        pa.csv.write_csv(rows, file)
    else:
        with pa.ipc.new_file(file, rows.schema) as writer:
            writer.write_table(rows, max_chunksize=ROWS // 4)
    return file.getvalue()


def source(location, options=None, **more):
    settings = {**(options or {}), **more}
    return f"FROM {json.dumps(location, ensure_ascii=False)}" + (
        f" WITH {json.dumps(settings)}" if settings else ""
    )


@functools.lru_cache(maxsize=16)
def etag(content):
    return f'"{hashlib.sha1(content).hexdigest()}"'


def ranged(request, content):
    """As a static file server answers."""
    headers = {"etag": etag(content)}
    if "range" not in request.headers:
        return Reply(200, content, headers)
    first, last = request.headers["range"].removeprefix("bytes=").split("-")
    start = int(first) if first else max(len(content) - int(last), 0)
    end = min(int(last) + 1, len(content)) if first else len(content)
    if start >= end:
        return Reply(416)
    headers["content-range"] = f"bytes {start}-{end - 1}/{len(content)}"
    return Reply(206, content[start:end], headers)
