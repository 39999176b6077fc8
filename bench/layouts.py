"""How the tables lie on disk. A file is written when a query first needs it."""

import functools
import itertools
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.orc
import pyarrow.parquet as pq

from bench import bucket, events, hits, iceberg_table, tables

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("ESQLAKE_BENCH_DATA", ROOT / "build" / "bench-data")).resolve()

TABLES: dict[str, Callable[[], pa.Table]] = {
    "logs": tables.logs,
    "logs_2m": lambda: tables.logs(2_000_000),
    "logs_200k": lambda: tables.logs(200_000),
    "logs_1k": lambda: tables.logs(1000),
    "lineitem": tables.lineitem,
    "users": tables.users,
    "hosts": tables.hosts,
    "tagged": tables.tagged,
    "wide": tables.wide,
    "quoted": tables.quoted,
    "nested": tables.nested,
}

SIZES = {"1k": 1000, "5m": 5_000_000, "50m": 50_000_000}
LARGE_TABLES: dict[str, Callable[[], Iterator[pa.Table]]] = {
    f"{table.__name__}_{size}": functools.partial(table, rows)
    for table in (hits.hits, events.events)
    for size, rows in SIZES.items()
}

# Each gives 700 folders: 35 days of 20 services; 7 years of 100 shards.
HIVE_KEYS = {"logs": ("day", "service"), "lineitem": ("ship_year", "shard")}


def connect_duckdb() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    return connection


def copy_with_duckdb(options: str) -> Callable[[pa.Table, Path], None]:
    def write(table: pa.Table, path: Path) -> None:
        with connect_duckdb() as connection:
            connection.register("rows", table)
            connection.execute(f"COPY rows TO '{path}' ({options})")

    return write


def write_hive(table: pa.Table, folder: Path) -> None:
    if "ts" in table.column_names:
        keys = {"day": table["ts"].cast(pa.date32()), "service": table["service"]}
        table = table.drop_columns("service")
    else:
        shard = table["l_orderkey"].to_numpy() // 32 % 100
        keys = {"ship_year": pc.year(table["l_shipdate"]), "shard": shard}
    numbered = pa.table({**keys, "row": pa.arange(0, len(table))})
    table = table.combine_chunks()
    groups = numbered.group_by(list(keys), use_threads=False).aggregate([("row", "list")])
    for index, rows in enumerate(groups["row_list"]):
        leaf = folder.joinpath(*(f"{key}={groups[key][index]}" for key in keys))
        leaf.mkdir(parents=True)
        pq.write_table(table.take(rows.values), leaf / "part-0.parquet")


def write_small_files(table: pa.Table, folder: Path) -> None:
    folder.mkdir()
    rows = len(table) // 1000
    for index in range(1000):
        part = table.slice(index * rows, rows if index < 999 else None)
        pq.write_table(part, folder / f"part-{index:04}.parquet")


@dataclass(frozen=True)
class Layout:
    format: str
    suffix: str  # empty for a folder
    write: Callable[[pa.Table, Path], None]


JSON_OPTIONS = "FORMAT json, TIMESTAMPFORMAT '%Y-%m-%dT%H:%M:%S.%gZ'"
LAYOUTS = {
    "pyarrow": Layout("parquet", ".parquet", pq.write_table),
    "duckdb": Layout("parquet", ".parquet", copy_with_duckdb("FORMAT parquet, COMPRESSION zstd")),
    "hive": Layout("parquet", "", write_hive),
    "small": Layout("parquet", "", write_small_files),
    "csv": Layout("csv", ".csv", copy_with_duckdb("FORMAT csv")),
    "csv.gz": Layout("csv", ".csv.gz", copy_with_duckdb("FORMAT csv, COMPRESSION gzip")),
    "ndjson": Layout("ndjson", ".ndjson", copy_with_duckdb(JSON_OPTIONS)),
    "ndjson.gz": Layout(
        "ndjson", ".ndjson.gz", copy_with_duckdb(JSON_OPTIONS + ", COMPRESSION gzip")
    ),
    "orc": Layout("orc", ".orc", functools.partial(pa.orc.write_table, compression="zstd")),
}

# These are the same files, in an object store.
REMOTE_LAYOUTS = {"s3": "pyarrow", "s3-small": "small", "s3-csv": "csv"}


@dataclass(frozen=True)
class Input:
    """One table in one layout."""

    format: str
    path: Path
    partition_keys: tuple[str, ...]
    url: str | None = None  # of the copy that is read instead

    @property
    def glob(self) -> str:
        place = self.url or str(self.path)
        is_folder = self.path.is_dir() and self.format != "iceberg"
        return f"{place}/**/*.parquet" if is_folder else place

    @property
    def files(self) -> list[Path]:
        return sorted(self.path.rglob("*.parquet")) if self.path.is_dir() else [self.path]

    def warm(self) -> None:
        """Brings the files into the page cache, so that the first engine does not pay for it."""
        with open(os.devnull, "wb") as nowhere:
            for path in self.files:
                with path.open("rb") as file:
                    while os.sendfile(nowhere.fileno(), file.fileno(), None, 1 << 30):
                        pass


@functools.lru_cache(maxsize=1)
def generate(table: str) -> pa.Table:
    return TABLES[table]()


def write_pieces(pieces: Iterator[pa.Table], path: Path) -> None:
    first = next(pieces)
    with pq.ParquetWriter(path, first.schema) as writer:
        for piece in itertools.chain([first], pieces):
            writer.write_table(piece)


def provide_iceberg(table: str, layout_name: str) -> Input:
    """Every engine is given the metadata file, as a catalog would."""
    path = DATA / "iceberg" / table
    if not (path / iceberg_table.METADATA["iceberg-deletes"]).exists():
        print(f"writing {path}", file=sys.stderr)
        shutil.rmtree(path, ignore_errors=True)
        iceberg_table.write(path, f"s3://data/{path.relative_to(DATA)}")
    url = f"{bucket.publish(path, DATA)}/{iceberg_table.METADATA[layout_name]}"
    return Input("iceberg", path, (), url)


def provide(table: str, layout_name: str) -> Input:
    if layout_name in iceberg_table.METADATA:
        return provide_iceberg(table, layout_name)
    if layout_name in REMOTE_LAYOUTS:
        local = provide(table, REMOTE_LAYOUTS[layout_name])
        return replace(local, url=bucket.publish(local.path, DATA))
    layout = LAYOUTS[layout_name]
    path = DATA / layout_name / (table + layout.suffix)
    if not path.exists():
        print(f"writing {path}", file=sys.stderr)
        scratch = DATA / f"unfinished-{os.getpid()}"
        scratch.mkdir(parents=True)
        path.parent.mkdir(exist_ok=True)
        try:
            if table in TABLES:
                layout.write(generate(table), scratch / path.name)
            elif layout_name == "pyarrow":
                write_pieces(LARGE_TABLES[table](), scratch / path.name)
            else:
                rows = pa.dataset.dataset(provide(table, "pyarrow").path)
                layout.write(rows, scratch / path.name)
            (scratch / path.name).rename(path)
        finally:
            shutil.rmtree(scratch)
    return Input(layout.format, path, HIVE_KEYS[table] if layout_name == "hive" else ())
