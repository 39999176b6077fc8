"""On the values that SQL defines differently, no optimization or setting changes an answer.

The reference is one thread with every rule off. $ESQLAKE_SEEDS tries other seeds.
"""

import json
import math
import random

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from harness import run, seeds

SEEDS = seeds(8)
LONG_TEXT = "p" * 300  # past where writers cut their bounds
POOLS = {
    "d": [math.nan, -math.inf, -1.5, -0.0, 0.0, 0.1, 2.0**53, math.inf],
    "n": [-(2**63), -1, 0, 7, 2**31 - 1, 2**53 + 1, 2**63 - 1],
    "s": ["", "a", "az", "aé", "a\U0010ffff", LONG_TEXT, LONG_TEXT + "a", LONG_TEXT + "z"],
    "m": [[], [None], [1], [7], [7, 7], [0, 9], [None, 3]],
    "t": [-1, 0, 999, 1000, 1_700_000_000_000_001],
    "b": [False, True],
}
TYPES = {
    "d": pa.float64(),
    "n": pa.int64(),
    "s": pa.string(),
    "m": pa.list_(pa.int32()),
    "t": pa.timestamp("us"),
    "b": pa.bool_(),
}
CONSTANTS = {
    "d": ["-1.5", "0.0", "-0.0", "0.1", "7", "9007199254740992.0"],
    "n": ["-1", "0", "7", "0.5", "2147483647", "9007199254740993", "9007199254740992.0"],
    "s": [json.dumps(text, ensure_ascii=False) for text in POOLS["s"]],
    "m": ["0", "1", "7", "9"],
    "t": ['"1970-01-01"', '"1970-01-01T00:00:00.001Z"', '"2023-11-14T22:13:20Z"'],
    "b": ["true", "false"],
    "p": ["0", "1", "2"],
}


def random_column(rng, name, rows):
    """Runs of few values, so that statistics often decide."""
    values = []
    while len(values) < rows:
        few = rng.choices([*POOLS[name], None], k=rng.choice([1, 1, 2, 3]))
        values += rng.choices(few, k=rng.choice([50, 1000, 3000, 9000]))
    column = pa.array(values[:rows], TYPES[name])
    narrower = {
        "n": rng.choice([pa.int32(), pa.int64()]),
        "d": pa.float32(),
        "t": pa.timestamp("ms"),
    }
    try:
        return column.cast(
            narrower.get(name) if rng.random() < 0.4 and name in narrower else column.type
        )
    except pa.ArrowInvalid:
        return column


def write_file(rng, table, stem, may_be_orc):
    writer = rng.randrange(3 + may_be_orc)
    if writer == 0:
        options = {"row_group_size": 1000, "data_page_size": 100, "write_batch_size": 200}
        options["use_dictionary"] = rng.random() < 0.5
        pq.write_table(table, f"{stem}.parquet", write_page_index=True, **options)
    elif writer == 1:
        duckdb.from_arrow(table).query("t", f"COPY t TO '{stem}.parquet' (ROW_GROUP_SIZE 2048)")
    elif writer == 2:
        pl.from_arrow(table).write_parquet(f"{stem}.parquet", row_group_size=1500)
    else:
        options = {"stripe_size": 4096, "row_index_stride": 1000}
        pyarrow.orc.write_table(table, f"{stem}.orc", **options)


def write_files(rng, folder):
    first = 0
    for number in range(8):
        rows = rng.choice([1, 900, 3000, 9000])
        names = [name for name in POOLS if not number or rng.random() < 0.85]
        columns = {name: random_column(rng, name, rows) for name in names}
        leaf = folder / f"p={rng.choice([0, 1, 2, '__HIVE_DEFAULT_PARTITION__'])}"
        leaf.mkdir(exist_ok=True)
        table = pa.table({"id": range(first, first + rows), **columns})
        write_file(rng, table, leaf / str(number), rng.random() < 0.7)
        first += rows


def condition(rng, depth=2):
    if depth and rng.random() < 0.4:
        left, right = condition(rng, depth - 1), condition(rng, depth - 1)
        return rng.choice([f"({left} AND {right})", f"({left} OR {right})", f"NOT ({left})"])
    name = rng.choice(list(CONSTANTS))
    one, other = rng.choices(CONSTANTS[name], k=2)
    forms = ["IS NULL", "IS NOT NULL", f"== {one}", f"!= {one}"]
    if name != "b":
        forms += [f"{order} {one}" for order in ("<", "<=", ">", ">=")]
        forms += [f"IN ({one}, {other})", f"NOT IN ({one}, {other})"]
    if name == "s":
        forms += [f'LIKE {one[:-1]}*"', f'NOT LIKE {one[:-1]}*"']
    return f"{name} {rng.choice(forms)}"


def random_query(rng, source):
    name, key = rng.choices(list(CONSTANTS), k=2)
    where = f"| WHERE {condition(rng)}" if rng.random() < 0.8 else ""
    few, many = rng.choice([1, 5, 100]), rng.choice([4096, 5000, 20_000])
    order = f"{name} {rng.choice(['ASC', 'DESC'])} NULLS {rng.choice(['FIRST', 'LAST'])}"
    summary = f"STATS c = COUNT(*), k = COUNT({name}), lo = MIN({name}), hi = MAX({name})"
    rest = rng.choice(
        [
            summary,
            f"{summary} BY key = {key} | SORT key",
            f"STATS c = COUNT(*), u = COUNT_DISTINCT({name}) BY {key} | SORT {key}",
            f"SORT {order} | LIMIT {rng.choice([few, many])}",
            f"EVAL e = id % 3 | SORT {order}, e | LIMIT {few}",
            f"LIMIT {many} | WHERE {condition(rng)} | LIMIT {few}",
            f"LIMIT {many} | {summary}",
            f"MV_EXPAND m | LIMIT {many} | SORT {order} | LIMIT {few}",
            f"FORK (LIMIT {few}) (WHERE {condition(rng)} | LIMIT {many}) | LIMIT {many}",
        ]
    )
    if rng.random() < 0.15:
        source = f"FROM ({source} | LIMIT {many}), ({source} | WHERE {condition(rng)})"
    return f"{source} {where} | {rest}"


def rows_of(done):
    """The two zeros are equal, so either may stand for a group or a bound."""
    return done.stdout.replace("-0.0", "0.0").splitlines()


@pytest.mark.parametrize("seed", SEEDS)
def test_settings_change_no_answer(tmp_path, seed):
    rng = random.Random(seed)
    write_files(rng, tmp_path)
    for _ in range(25):
        text = random_query(rng, f'FROM "{tmp_path}"')
        expected = run("--threads", 1, "--pragma", "disable=all", text)
        assert expected.returncode == 0, f"{text}\n{expected.stderr}"
        for limit in ("1GB", f"{rng.choice([100, 500, 1000, 2000, 4000, 8000])}KB"):
            options = ["--threads", rng.choice([1, 2, 5, 64]), "--memory-limit", limit]
            done = run(*options, text)
            if limit == "1GB" or "out of memory" not in done.stderr:
                same = done.returncode == 0 and rows_of(done) == rows_of(expected)
                assert same, f"{options} {text}\n{done.stderr}"
            else:
                assert done.returncode == 1
