"""DuckDB with its S3 extension, in a warm process of its own.

The extension fits only one release of DuckDB, which need not be the newest, so the pair is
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


@cache
def worker(data: Path) -> "subprocess.Popen[bytes]":
    folder = data / "duckdb-httpfs"
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--target", str(folder), "duckdb-extension-httpfs"], check=True)
    extension = next(folder.rglob("httpfs.duckdb_extension"))
    return subprocess.Popen(
        [sys.executable, __file__, extension],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": str(folder)},
    )


def run(sql: str, data: Path) -> pa.Table:
    process = worker(data)
    assert process.stdin and process.stdout
    process.stdin.write(json.dumps(sql).encode() + b"\n")
    process.stdin.flush()
    return pa.ipc.open_stream(process.stdout).read_all()


def connect(extension: str) -> Any:
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    # Loading checks that DuckDB's makers signed it. Its cache would keep whole files in memory.
    connection.execute(f"""
        LOAD '{extension}';
        SET enable_progress_bar = false;
        SET enable_external_file_cache = false;
        CREATE SECRET (
            TYPE s3, URL_STYLE 'path', USE_SSL false,
            ENDPOINT '{os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")}',
            KEY_ID '{os.environ["AWS_ACCESS_KEY_ID"]}',
            SECRET '{os.environ["AWS_SECRET_ACCESS_KEY"]}')""")
    return connection


def serve(extension: str) -> None:
    connection = connect(extension)
    for line in sys.stdin:
        rows = connection.sql(json.loads(line)).to_arrow_table()
        with pa.ipc.new_stream(sys.stdout.buffer, rows.schema) as stream:
            stream.write_table(rows)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
