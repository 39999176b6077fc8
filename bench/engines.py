"""How each engine runs a case. Every attempt starts from the files: listing and opening count."""

import importlib.metadata
import importlib.resources
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset

from bench import duckdb_s3
from bench.layouts import DATA, ROOT, Input, connect_duckdb
from bench.model import Case
from bench.process import run_observed, run_quietly

ESQLAKE = Path(os.environ.get("ESQLAKE", ROOT / "build" / "esqlake")).resolve()
PACKAGES = ("duckdb", "duckdb-cli", "polars", "datafusion", "chdb", "pyarrow")


@dataclass(frozen=True)
class Attempt:
    """One way to run a case. `run` is timed; `answer` turns what it returned into a table."""

    run: Callable[[], Any]
    answer: Callable[[Any], pa.Table] = pa.table


def versions() -> str:
    return ", ".join(f"{name} {importlib.metadata.version(name)}" for name in PACKAGES)


# ---- Exports

EXPORT_OPTIONS = {"csv": "FORMAT csv", "ndjson": "FORMAT json", "parquet": "COMPRESSION zstd"}


def export_path(case: Case) -> Path:
    return DATA / f"export-{os.getpid()}.{case.query.export}"


def read_back(case: Case) -> pa.Table:
    """Stands for the answer of an export of the logs."""
    return duckdb_connection().sql(f"""
        SELECT count(*), sum(epoch_ms(ts::TIMESTAMP) % 1000003), sum(request_id % 1000003),
            count(user_id), sum(bytes), sum(latency), sum(hash(url, message) % 1000003)
        FROM '{export_path(case)}'""").to_arrow_table()  # fmt: skip


# ---- esqlake


def esqlake_command(case: Case, options: list[str]) -> list[str]:
    text = case.spell(case.query.esql, lambda _, table: f'"{table.glob}"')
    output = ["-o", str(export_path(case))] if case.query.export else ["--format", "arrow"]
    return [str(ESQLAKE), *output, *case.suite.options, *options, text]


def esqlake_answer(case: Case, output: bytes) -> pa.Table:
    return read_back(case) if case.query.export else pa.ipc.open_stream(output).read_all()


def esqlake_command_attempts(case: Case) -> list[Attempt]:
    command = esqlake_command(case, [])
    return [
        Attempt(
            lambda: run_quietly(command), lambda _: esqlake_answer(case, run_observed(command)[0])
        )
    ]


# ---- DuckDB


@cache
def duckdb_connection() -> Any:
    return connect_duckdb()


def duckdb_sql(case: Case) -> str | None:
    sql = case.query.for_peer("duckdb")
    if not isinstance(sql, str):
        return None
    spellings = {"orc": "{name}", "iceberg": "iceberg_scan('{glob}')"}
    sql = case.spell(
        sql, lambda name, t: spellings.get(t.format, "'{glob}'").format(name=name, glob=t.glob)
    )
    if export := case.query.export:
        return f"COPY ({sql}) TO '{export_path(case)}' ({EXPORT_OPTIONS[export]})"
    return sql


def duckdb_attempts(case: Case) -> list[Attempt]:
    sql = duckdb_sql(case)

    def run() -> pa.Table:
        # DuckDB reads no ORC, so pyarrow feeds it, with columns and filters pushed down.
        for name, table in case.inputs.items():
            if table.format == "orc":
                duckdb_connection().register(name, pa.dataset.dataset(table.path, format="orc"))
        rows = duckdb_connection().sql(sql)
        return None if case.query.export else rows.to_arrow_table()

    answer = (lambda _: read_back(case)) if case.query.export else pa.table
    return [Attempt(run, answer)] if sql else []


def duckdb_httpfs_attempts(case: Case) -> list[Attempt]:
    sql = duckdb_sql(case)
    duckdb_s3.run("SELECT 1", DATA)  # so that it has started
    return [Attempt(lambda: duckdb_s3.run(sql, DATA))] if sql else []


def duckdb_command(case: Case, mode: str) -> list[str] | None:
    """The real binary, not the Python script that starts it."""
    sql = duckdb_sql(case)
    if not sql or case.is_remote or any(table.format == "orc" for table in case.inputs.values()):
        return None
    binary = str(importlib.resources.files("duckdb_cli") / "duckdb")
    quiet = "SET autoinstall_known_extensions = false"
    return [binary, "-init", os.devnull, "-cmd", f".mode {mode}", "-c", f"{quiet}; {sql}"]


def duckdb_command_attempts(case: Case) -> list[Attempt]:
    command = duckdb_command(case, "csv")
    if not command:
        return []

    def answer(_: None) -> pa.Table:
        return pa.csv.read_csv(pa.py_buffer(run_observed(command)[0]))

    return [Attempt(lambda: run_quietly(command), answer)]


# ---- pyiceberg


def iceberg_properties() -> dict[str, str]:
    return {
        "s3.endpoint": os.environ["AWS_ENDPOINT_URL"],
        "s3.access-key-id": os.environ["AWS_ACCESS_KEY_ID"],
        "s3.secret-access-key": os.environ["AWS_SECRET_ACCESS_KEY"],
        "s3.region": os.environ["AWS_REGION"],
    }


def pyiceberg_attempts(case: Case) -> list[Attempt]:
    """It only scans, so a query is a function of the table that lets pyarrow finish."""
    os.environ["PYICEBERG_MAX_WORKERS"] = "64"  # read on import
    from pyiceberg.table import StaticTable

    query = case.query.for_peer("pyiceberg")
    if not callable(query):
        return []
    (table,) = case.inputs.values()
    return [Attempt(lambda: query(StaticTable.from_metadata(table.glob, iceberg_properties())))]


# ---- Polars


def polars_attempts(case: Case) -> list[Attempt]:
    """Its SQL compiles to the same lazy plan as its API. Both of its engines get a try."""
    import polars as pl

    query = case.query.for_peer("polars")

    def scan(table: Input) -> Any:
        if table.format == "parquet":
            return pl.scan_parquet(table.glob, hive_partitioning=bool(table.partition_keys))
        if table.format == "iceberg":
            return pl.scan_iceberg(table.glob, storage_options=iceberg_properties())
        if table.format == "csv":
            return pl.scan_csv(table.glob, try_parse_dates=True)
        return pl.scan_ndjson(table.path)

    def run(engine: Any) -> Any:
        frames = {name: scan(table) for name, table in case.inputs.items()}
        if callable(query):
            return query(pl, **frames).collect(engine=engine)
        sql = case.spell(str(query), lambda name, _: name)
        return pl.SQLContext(frames).execute(sql).collect(engine=engine)

    attempts = [Attempt(lambda: run("streaming")), Attempt(lambda: run("in-memory"))]
    return attempts if query else []


# ---- DataFusion


def datafusion_attempts(case: Case) -> list[Attempt]:
    import datafusion

    sql = case.query.for_peer("datafusion")

    def register(session: Any, name: str, table: Input) -> None:
        path, suffix = str(table.path), "".join(table.path.suffixes)
        codec = "gzip" if suffix.endswith(".gz") else None
        if table.format == "parquet":
            keys = [(key, pa.string()) for key in table.partition_keys]
            session.register_parquet(name, path, table_partition_cols=keys)
        elif table.format == "csv":
            session.register_csv(name, path, file_extension=suffix, file_compression_type=codec)
        else:
            session.register_json(name, path, file_extension=suffix, file_compression_type=codec)

    config = datafusion.SessionConfig({"datafusion.sql_parser.enable_ident_normalization": "false"})

    def run() -> pa.Table:
        session = datafusion.SessionContext(config)
        for name, table in case.inputs.items():
            register(session, name, table)
        return session.sql(case.spell(str(sql), lambda name, _: name)).to_arrow_table()

    return [Attempt(run)] if sql else []


# ---- ClickHouse

CLICKHOUSE_FORMATS = {
    "parquet": "Parquet",
    "orc": "ORC",
    "csv": "CSVWithNames",
    "ndjson": "JSONEachRow",
}


@cache
def clickhouse_session() -> Any:
    from chdb.session import Session

    session = Session()
    # These remember answers, or which rows matched.
    for name in ("use_query_cache", "use_query_condition_cache", "use_cache_for_count_from_files"):
        session.query(f"SET {name} = 0")
    session.query("SET session_timezone = 'UTC'")
    return session


def clickhouse_attempts(case: Case) -> list[Attempt]:
    sql = case.query.for_peer("clickhouse")
    if not isinstance(sql, str):
        return []
    text = case.spell(
        sql, lambda _, table: f"file('{table.glob}', {CLICKHOUSE_FORMATS[table.format]})"
    )
    session = clickhouse_session()
    session.query("SET output_format_arrow_compression_method = 'none'")
    return [
        Attempt(
            lambda: session.query(text, "ArrowStream"),
            lambda reply: pa.ipc.open_stream(reply.bytes()).read_all(),
        )
    ]


# ---- pyarrow


def pyarrow_attempts(case: Case) -> list[Attempt]:
    """It only reads whole tables."""
    (table,) = case.inputs.values()
    return [Attempt(lambda: pa.dataset.dataset(table.path, format=table.format).to_table())]


PEERS = {
    "esqlake command": esqlake_command_attempts,
    "pyarrow": pyarrow_attempts,
    "duckdb": duckdb_attempts,
    "duckdb command": duckdb_command_attempts,
    "duckdb httpfs": duckdb_httpfs_attempts,
    "polars": polars_attempts,
    "pyiceberg": pyiceberg_attempts,
    "datafusion": datafusion_attempts,
    "clickhouse": clickhouse_attempts,
}
