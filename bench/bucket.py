"""A MinIO bucket behind a proxy that delays each request, as a store across a network does."""

import atexit
import contextlib
import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pyarrow.fs

from loopback import servers
from loopback.proxy import LatencyProxy

LATENCY_SECONDS = 0.03


@dataclass(frozen=True)
class Bucket:
    server: servers.Minio
    proxy: LatencyProxy


@cache
def open_bucket(data: Path) -> Bucket:
    """From here on, the environment points every engine at the proxy."""
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    server = stack.enter_context(servers.minio(data / "minio"))
    proxy = LatencyProxy(server.port, LATENCY_SECONDS)
    os.environ.update(
        AWS_ENDPOINT_URL=proxy.endpoint,
        AWS_ACCESS_KEY_ID=server.access_key,
        AWS_SECRET_ACCESS_KEY=server.secret_key,
        AWS_REGION=server.region,
        AWS_ALLOW_HTTP="true",
    )
    return Bucket(server, proxy)


def publish(path: Path, data: Path) -> str:
    """Uploads a file or folder below `data`, once, and gives its address."""
    name = f"data/{path.relative_to(data)}"
    store = open_bucket(data).server.filesystem()
    marker = f"{name}.uploaded"
    if store.get_file_info(marker).type == pyarrow.fs.FileType.NotFound:
        print(f"uploading {path}", file=sys.stderr)
        for file in filter(Path.is_file, [path, *path.rglob("*")]):
            key = f"data/{file.relative_to(data)}"
            pyarrow.fs.copy_files(str(file), key, destination_filesystem=store)
        store.open_output_stream(marker).close()
    return f"s3://{name}"
