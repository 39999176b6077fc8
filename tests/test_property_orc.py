"""Random ORC files give pyarrow's rows, with and without pushdown, on both CPU paths."""

import operator
import random

import numpy as np
import pyarrow as pa
import pytest
from harness import query, seeds
from pyarrow import orc

SEEDS = seeds(8)
SIZES = [6000, 1, 300_000, 4097, 15_000, 700, 9000, 2500]
COMPARISONS = {"==": operator.eq, "<": operator.lt, ">=": operator.ge, "!=": operator.ne}
SETTINGS = [("on", "disable="), ("off", "disable="), ("on", "disable=all")]
MOST_ROWS = 1500


def integers(rng, rows, bits):
    """Stretches that lead a writer to each kind of run, at every width."""
    parts = [np.zeros(0, "int64")]
    while sum(map(len, parts)) < rows:
        size = rng.choice([2, 5, 40, 600, 1 + rows // 8])
        limit = 1 << int(rng.integers(1, bits + 1))
        base = rng.integers(-limit // 2, limit // 2)
        small = rng.integers(0, min(limit, 50), size)
        steps = rng.integers(0, max(limit // 2 // size, 1), size) * rng.choice([-1, 1])
        shapes = [
            np.full(size, base),
            rng.integers(-limit // 2, limit // 2, size),
            np.where(rng.random(size) < 0.03, limit // 2, small) - min(limit // 2, 20),
            base // 2 + np.cumsum(steps) // 2,
            base // 2 + np.arange(size) * steps[0] // 2,
        ]
        parts.append(shapes[rng.integers(len(shapes))])
    return np.concatenate(parts)[:rows]


def random_table(rng, rows):
    def nulls(count):
        share = rng.choice([0, 0, 0.02, 0.6, 1], p=[0.25, 0.25, 0.25, 0.2, 0.05])
        return rng.random(count) < share

    def column(values, type_=None):
        return pa.array(values, type_, mask=nulls(len(values)))

    def texts(count):
        return column(integers(rng, count, rng.choice([3, 40]))).cast(pa.string())

    def offsets():
        return pa.array(np.cumsum([0, *rng.integers(0, 4, rows)]), pa.int32())

    items, entries = offsets(), offsets()
    keys = pa.array(np.arange(entries[-1].as_py())).cast(pa.string())
    inner = pa.StructArray.from_arrays(
        [texts(rows), column(integers(rng, rows, 20))], ["s", "n"], mask=pa.array(nulls(rows))
    )
    return pa.table(
        {
            "id": np.arange(rows),
            "long": column(integers(rng, rows, 63)),
            "int": column(integers(rng, rows, 31), pa.int32()),
            "tiny": column(integers(rng, rows, 7), pa.int8()),
            "flag": column(integers(rng, rows, 2) > 0),
            "real": column(integers(rng, rows, 30) / 8),
            "money": column(integers(rng, rows, 40)).cast(pa.decimal128(25, 3)),
            "text": texts(rows),
            "at": column(integers(rng, rows, 50) * 1000 + 10**18, pa.timestamp("ns")),
            "inner": inner,
            "list": pa.ListArray.from_arrays(items, texts(items[-1].as_py())),
            "map": pa.MapArray.from_arrays(entries, keys, column(integers(rng, len(keys), 9))),
        }
    )


def write(table, path, rng):
    orc.write_table(
        table,
        path,
        file_version=rng.choice(["0.11", "0.12", "0.12"]),
        compression=rng.choice(["uncompressed", "zlib", "snappy", "lz4", "zstd"]),
        compression_strategy=rng.choice(["speed", "compression"]),
        stripe_size=rng.choice([1 << 16, 1 << 26]),
        row_index_stride=rng.choice([333, 1500, 10_000]),
        dictionary_key_size_threshold=rng.choice([0.0, 0.5, 1.0]),
        bloom_filter_columns=rng.choice([None, [2, 3, 4, 6, 8]]),
    )


def cell(value):
    if isinstance(value, list):
        items = [item for item in value if item is not None]
        return items if len(items) > 1 else next(iter(items), None)
    return value


def expected_rows(table):
    rows = table.set_column(8, "at", table["at"].cast(pa.int64())).to_pylist()
    for row in rows:
        pairs = [f'"{key}":{"null" if value is None else value}' for key, value in row["map"]]
        row["map"] = "{" + ",".join(pairs) + "}"
        row["money"] = None if row["money"] is None else float(row["money"])
    return [[cell(value) for value in row.values()] for row in rows]


def random_filter(table, rng):
    """Its text, and which rows pass."""
    name = rng.choice(["id", "long", "int", "tiny", "real", "text", "inner.n", "inner.s"])
    values = table[name].to_pylist()
    chosen = rng.choice(values)
    if chosen is None:
        return f"{name} IS NULL", [value is None for value in values]
    sign = rng.choice(list(COMPARISONS))
    literal = f'"{chosen}"' if isinstance(chosen, str) else chosen
    passing = [value is not None and COMPARISONS[sign](value, chosen) for value in values]
    return f"{name} {sign} {literal}", passing


@pytest.mark.parametrize("seed", SEEDS)
def test_against_pyarrow(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    path = tmp_path / "t.orc"
    write(random_table(np.random.default_rng(seed), SIZES[seed % len(SIZES)]), path, rng)
    table = orc.read_table(path).flatten()
    names = ", ".join(table.column_names)

    def check(text, expected):
        for simd, pragma in SETTINGS:
            monkeypatch.setenv("ESQLAKE_SIMD", simd)
            result = query(f'FROM "{path}" | {text}', "--pragma", pragma)
            assert result.rows == expected, (text, simd, pragma)

    for _ in range(3):
        condition, passing = random_filter(table, rng)
        ids = np.flatnonzero(passing)
        step = 1 + len(ids) // MOST_ROWS
        text = f"WHERE {condition} AND id % {step} == 0 | EVAL at = at::long | KEEP {names}"
        check(text, expected_rows(table.take(ids[ids % step == 0])))

    top = table.sort_by([("long", "ascending"), ("id", "ascending")])[:7]
    check(f"SORT long, id | LIMIT 7 | EVAL at = at::long | KEEP {names}", expected_rows(top))

    summarized = ["long", "tiny", "flag", "real", "text", "inner.s"]
    present = [table[name].drop_null().to_pylist() for name in summarized]
    parts = ", ".join(f"COUNT({name}), MIN({name}), MAX({name})" for name in summarized)
    answers = [(len(v), min(v, default=None), max(v, default=None)) for v in present]
    check(f"STATS {parts}", [[value for answer in answers for value in answer]])
