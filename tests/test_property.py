"""Random queries over random files agree with DuckDB, however the engine is set to run them.

$ESQLAKE_SEEDS, such as 100-400, tries other seeds. A failure prints a command that repeats it.
"""

import os
import random
import re
import shlex

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from harness import BINARY, ROOT, run, seeds
from random_queries import Generator, random_table

SEEDS = seeds(30)
QUERIES_PER_SEED = 10


def write_with_pyarrow(table, path, rng):
    options = {
        "compression": rng.choice(["none", "snappy", "zstd", "lz4"]),
        "row_group_size": rng.choice([1000, 9000, 10**6]),
        "data_page_size": rng.choice([300, 8000, 1 << 20]),
        "data_page_version": rng.choice(["1.0", "2.0"]),
        "dictionary_pagesize_limit": rng.choice([2000, 1 << 20]),
        "write_batch_size": rng.choice([100, 1024]),
        "write_page_index": rng.random() < 0.6,
        "write_statistics": rng.random() < 0.9,
        "use_dictionary": rng.random() < 0.7,
    }
    if not options["use_dictionary"] and rng.random() < 0.6:
        options["column_encoding"] = {
            **dict.fromkeys(["id", "medium", "ts"], "DELTA_BINARY_PACKED"),
            "real": "BYTE_STREAM_SPLIT",
            "name": rng.choice(["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"]),
        }
    pq.write_table(table, path, **options)


def one_file(table, folder, rng):
    write_with_pyarrow(table, folder / "t.parquet", rng)


def by_duckdb(table, folder, rng):
    """It writes bloom filters."""
    options = f"ROW_GROUP_SIZE {rng.choice([2048, 122880])}, PARQUET_VERSION V{rng.choice('12')}"
    duckdb.from_arrow(table).query("t", f"COPY t TO '{folder}/t.parquet' ({options})")


def drifting_files(table, folder, rng):
    """The files differ in their columns' order and width, and lack the columns that are null."""
    cuts = sorted(rng.randrange(len(table)) for _ in range(5))
    for number, (start, end) in enumerate(zip([0, *cuts], [*cuts, len(table)])):
        columns = {name: table[name][start:end] for name in table.column_names}
        if number % 2:
            columns["id"] = columns["id"].cast(pa.int32())
            columns["ts"] = columns["ts"].cast(pa.timestamp("us"))
        names = [n for n in columns if n == "id" or columns[n].null_count < end - start]
        rng.shuffle(names)
        write_with_pyarrow(pa.table(columns).select(names), folder / f"{number}.parquet", rng)


def hive(table, folder, rng):
    keys = ["small", "flag"]
    for values in table.group_by(keys).aggregate([]).to_pylist():
        tests = [
            pc.field(k).is_null() if v is None else pc.field(k) == v for k, v in values.items()
        ]
        texts = ["__HIVE_DEFAULT_PARTITION__" if v is None else v for v in values.values()]
        leaf = folder.joinpath(*(f"{key}={text}" for key, text in zip(keys, texts)))
        leaf.mkdir(parents=True)
        rows = table.filter(tests[0] & tests[1]).drop_columns(keys)
        write_with_pyarrow(rows, leaf / "t.parquet", rng)


def ndjson(table, folder, rng):
    options = "FORMAT json, TIMESTAMPFORMAT '%Y-%m-%dT%H:%M:%S.%gZ'"
    name = rng.choice(["t.ndjson", "t.ndjson.gz"])
    table = table.set_column(8, "ts", table["ts"].cast(pa.timestamp("us")))
    duckdb.from_arrow(table).query("t", f"COPY t TO '{folder}/{name}' ({options})")


def by_polars(table, folder, rng):
    options = {
        "row_group_size": rng.choice([700, 10**6]),
        "data_page_size": rng.choice([500, 10**6]),
    }
    pl.from_arrow(table).write_parquet(folder / "t.parquet", **options)


def by_esqlake(table, folder, rng):
    write_with_pyarrow(table, folder.parent / "original.parquet", rng)
    name = rng.choice(["t.parquet", "t.arrow"])
    done = run("-o", folder / name, "--threads", 3, f'FROM "{folder.parent}/original.parquet"')
    assert done.returncode == 0, done.stderr


def csv_file(table, folder, rng):
    """Returns the options that it is read with."""
    name, delimiter = rng.choice([("t.csv", ","), ("t.csv.gz", ";"), ("t.tsv", "\t")])
    table = table.set_column(8, "ts", table["ts"].cast(pa.timestamp("us")))
    select = "SELECT * REPLACE ('[' || array_to_string(tags, ',') || ']' AS tags) FROM t"
    options = f"FORMAT csv, DELIMITER '{delimiter}'"
    duckdb.from_arrow(table).query("t", f"COPY ({select}) TO '{folder}/{name}' ({options})")
    return ' WITH {"multi_value_syntax": "brackets"}'


def orc_file(table, folder, rng):
    options = {
        "compression": rng.choice(["uncompressed", "zlib", "zstd"]),
        "stripe_size": rng.choice([1 << 16, 1 << 26]),
        "row_index_stride": rng.choice([500, 10_000]),
        "dictionary_key_size_threshold": rng.choice([0.0, 1.0]),
    }
    pyarrow.orc.write_table(table, folder / "t.orc", **options)


LAYOUTS = [one_file, by_duckdb, drifting_files, hive, one_file, ndjson, orc_file]
LAYOUTS += [by_polars, csv_file, by_esqlake]
SIZES = [30_000, 5000, 70_000, 12_000, 40, 20_000, 1, 9000, 300_000, 700, 4097]


@pytest.fixture(scope="module")
def rules():
    """Every name that the pragma `disable` takes."""
    code = "".join(path.read_text() for path in sorted((ROOT / "src" / "plan").rglob("*.c")))
    physical = re.search(r"physical_rule_names\[\] = \{(.*?)\}", code, re.S)[1]
    names = re.findall(r"const Rule rule_(\w+) =", code) + re.findall(r'"(\w+)"', physical)
    assert {"push_filters", "skip_by_statistics"} <= set(names)
    return names


def plain(column):
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_list(column.type):
        assert pc.max(pc.list_value_length(column)).as_py() in (None, 1)
        column = pc.list_element(column, 0)
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us")).cast(pa.int64())
    if pa.types.is_floating(column.type):
        return pc.add(column, 0.0)  # the two zeros are one
    return column.cast(pa.int64()) if pa.types.is_decimal(column.type) else column


def canonical(table, ordered):
    table = pa.table([plain(column) for column in table.columns], table.column_names)
    keys = [name for name in table.column_names if not name.startswith("a")]
    return table if ordered or not keys else table.sort_by([(key, "ascending") for key in keys])


def first_difference(got, expected):
    if got.shape != expected.shape:
        return f"the shape is {got.shape}, not {expected.shape}"
    for name, mine, theirs in zip(got.column_names, got.columns, expected.columns):
        if pa.float64() in (mine.type, theirs.type):
            same = np.isclose(
                mine.to_numpy(), theirs.to_numpy(), rtol=1e-12, atol=0, equal_nan=True
            )
        elif mine.cast(theirs.type).equals(theirs):
            continue
        else:
            same = np.array([a == b for a, b in zip(mine.to_pylist(), theirs.to_pylist())])
        if not same.all():
            row = int(same.argmin())
            return f"{name} of row {row} is {mine[row]}, not {theirs[row]}"
    return None


@pytest.mark.parametrize("seed", SEEDS)
def test_answers_agree_with_duckdb(tmp_path, rules, seed):
    rng = random.Random(seed)
    table = random_table(seed, SIZES[seed % len(SIZES)])
    lookup = random_table(seed + 1, rng.choice([3, 300, 3000])).drop_columns("tags")
    (tmp_path / "t").mkdir()
    reading = LAYOUTS[seed % len(LAYOUTS)](table, tmp_path / "t", rng) or ""
    write_with_pyarrow(lookup, tmp_path / "lookup.parquet", rng)
    reference = duckdb.connect()
    reference.from_arrow(table).create("t")
    reference.from_arrow(lookup).create("lookup")
    generator = Generator(seed, table, tmp_path / "lookup.parquet")

    for _ in range(QUERIES_PER_SEED):
        rest, sql, ordered = generator.query()
        text = f'FROM "{tmp_path}/t"{reading}{rest}'
        expected = canonical(pa.table(reference.sql(sql)), ordered)
        for simd, settings in [
            ("on", "--threads 4"),
            ("off", "--threads 1 --memory-limit 48MB"),
            (rng.choice(["on", "off"]), f"--threads {rng.choice('14')} --pragma disable=all"),
            ("on", f"--threads {rng.choice([1, 3, 64])} --pragma disable={rng.choice(rules)}"),
        ]:
            options = settings.split()
            environment = {**os.environ, "ESQLAKE_SIMD": simd}
            repeat = f"ESQLAKE_SIMD={simd} {shlex.join([str(BINARY), *options, text])}\n{sql}"
            print(repeat)
            done = run("--format", "arrow", *options, text, binary=True, env=environment)
            assert (done.returncode, done.stderr) == (0, ""), f"{done.stderr}\n{repeat}"
            got = canonical(pa.ipc.open_stream(done.stdout).read_all(), ordered)
            problem = first_difference(got, expected)
            assert not problem, f"{problem}\n{repeat}"
