"""DuckDB with its S3 and Iceberg extensions, in a warm process of its own.

They fit only one release of DuckDB, which need not be the newest, so they and it are
installed apart. As a script, this answers each line of its input with an Arrow stream.
"""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa

EXTENSIONS = ("httpfs", "avro", "iceberg")


@cache
def worker(data: Path) -> "subprocess.Popen[bytes]":
    folder = data / "duckdb-extensions"
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        packages = [f"duckdb-extension-{name}" for name in EXTENSIONS]
        subprocess.run([*pip, "--target", str(folder), *packages], check=True)
    extensions = [next(folder.rglob(f"{name}.duckdb_extension")) for name in EXTENSIONS]
    return subprocess.Popen(
        [sys.executable, __file__, *extensions],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": str(folder)},
    )


def run(sql: str, data: Path) -> pa.Table:
    process = worker(data)
    assert process.stdin and process.stdout
    process.stdin.write(json.dumps(sql).encode() + b"\n")
    process.stdin.flush()
    rows = pa.ipc.open_stream(process.stdout).read_all()
    if rows.schema.metadata:
        raise RuntimeError(rows.schema.metadata[b"error"].decode())
    return rows


def connect(extensions: list[str]) -> Any:
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    # Loading checks that DuckDB's makers signed them. Its cache would keep whole files in memory.
    for extension in extensions:
        connection.execute(f"LOAD '{extension}'")
    connection.execute(f"""
        SET enable_progress_bar = false;
        SET enable_external_file_cache = false;
        CREATE SECRET (
            TYPE s3, URL_STYLE 'path', USE_SSL false,
            ENDPOINT '{os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")}',
            KEY_ID '{os.environ["AWS_ACCESS_KEY_ID"]}',
            SECRET '{os.environ["AWS_SECRET_ACCESS_KEY"]}')""")
    return connection


def serve(extensions: list[str]) -> None:
    connection = connect(extensions)
    for line in sys.stdin:
        try:
            rows = connection.sql(json.loads(line)).to_arrow_table()
        except Exception as error:
            rows = pa.table({}, metadata={"error": str(error)})
        with pa.ipc.new_stream(sys.stdout.buffer, rows.schema) as stream:
            stream.write_table(rows)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(sys.argv[1:])
