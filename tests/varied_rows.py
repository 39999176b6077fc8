"""Seeded rows that are awkward to sort, join and summarize, and DuckDB's answers on them."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import run

# Prefixes of each other, with zero bytes and bytes above 127, around the 8 that are read at a time.
AWKWARD = [
    "",
    "\0",
    "a",
    "a\0",
    "a\0\0b",
    "abcdefg",
    "abcdefgh",
    "abcdefgh\0",
    "abcdefghi",
    "é",
    "z",
]


def varied_rows(rows, seed):
    random = np.random.default_rng(seed)

    def with_nulls(values):
        return pa.array(values, mask=random.random(rows) < 0.1)

    def drawn_from(pool):
        return pa.array(pool).take(with_nulls(random.integers(0, len(pool), rows)))

    real = random.normal(0, 1, rows) * 10.0 ** random.integers(-8, 9, rows)
    sizes = random.integers(0, 4, rows)
    offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    paths = [f"/a/long/shared/prefix/{n % 7}/{n}" for n in random.integers(0, 10**6, rows // 3)]
    return pa.table(
        {
            "id": np.arange(rows),
            "flag": with_nulls(random.random(rows) < 0.5),
            "small": with_nulls(random.integers(-3, 4, rows).astype(np.int32)),
            "medium": with_nulls(random.integers(0, 5000, rows)),
            "wide": random.integers(-(2**63), 2**63 - 1, rows) >> random.integers(0, 64, rows),
            "huge": random.integers(0, 2**64 - 1, rows, dtype=np.uint64),
            "real": with_nulls(real),
            "word": drawn_from(AWKWARD),
            "path": drawn_from(paths),
            "many": pa.ListArray.from_arrays(
                offsets, random.integers(0, 50, offsets[-1]), mask=pa.array(sizes == 0)
            ),
        }
    )


def write_rows(table, path, row_group_size=9000):
    """Gives the path quoted for ES|QL. DuckDB reads it the same way."""
    pq.write_table(table, path, row_group_size=row_group_size, dictionary_pagesize_limit=1 << 17)
    return f'"{path}"'


def esqlake_table(text, *options):
    done = run("--format", "arrow", *options, text, binary=True)
    assert done.returncode == 0, f"{text}\n{done.stderr}"
    return pa.ipc.open_stream(done.stdout).read_all()


def duckdb_table(sql):
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        return connection.sql(sql).to_arrow_table()


def assert_same_rows(actual, expected):
    """Columns are matched by position. Doubles may differ in their last digits."""
    assert actual.shape == expected.shape
    for name, column, wanted in zip(actual.column_names, actual.columns, expected.columns):
        wanted = wanted.cast(column.type)
        if pa.types.is_floating(column.type):
            numbers = column.to_numpy(), wanted.to_numpy()
            np.testing.assert_allclose(*numbers, rtol=1e-9, atol=1e-14, err_msg=name)
        else:
            assert column.equals(wanted), name
