"""Variant columns read as JSON text."""

import json
import random

import duckdb
import pytest
from harness import query, run


def random_value(rng, depth):
    choice = rng.randrange(8 if depth else 5)
    if choice == 5:
        return [random_value(rng, depth - 1) for _ in range(rng.choice([0, 1, 3]))]
    if choice > 5:
        return {key: random_value(rng, depth - 1) for key in rng.sample("abcdé", rng.randrange(4))}
    number = rng.randrange(-(2**63), 2**63) >> rng.randrange(64)
    return [None, rng.random() < 0.5, number, rng.random(), 'x"' * rng.choice([0, 2, 50])][choice]


def write(path, select, options=""):
    duckdb.sql(f"COPY ({select}) TO '{path}' (FORMAT parquet{options})")
    return f'FROM "{path}"'


@pytest.mark.parametrize(
    "shredding", ["", "BIGINT", "VARCHAR[]", "STRUCT(a BIGINT, b STRUCT(c DOUBLE)[])"]
)
def test_random_values(tmp_path, shredding):
    rng = random.Random(7)
    values = [random_value(rng, 3) for _ in range(6000)]
    values += [list(range(300)), {f"k{i}": i for i in range(300)}]
    (tmp_path / "v.txt").write_text("".join(json.dumps(value) + "\n" for value in values))
    lines = f"read_csv('{tmp_path}/v.txt', header=false, quote='', delim='^', all_varchar=true)"
    select = f"SELECT row_number() OVER () - 1 i, column0::JSON::VARIANT v FROM {lines}"
    options = f", SHREDDING {{v: '{shredding}'}}" if shredding else ""
    source = write(tmp_path / "v.parquet", select, options)
    for step in (1, 7):
        result = query(f"{source} | WHERE i % {step} == 0 | KEEP v")
        assert result.columns == [("v", "keyword")]
        assert [text and json.loads(text) for (text,) in result.rows] == values[::step]


def test_types_that_json_lacks(tmp_path):
    cases = {
        "-1.25::DECIMAL(4, 2)": -1.25,
        "12345678901.5::DECIMAL(18, 1)": 12345678901.5,
        "-0.5::DECIMAL(38, 20)": -0.5,
        "0.5::FLOAT": 0.5,
        "-3::TINYINT": -3,
        "DATE '1969-12-31'": "1969-12-31T00:00:00.000Z",
        "TIMESTAMP '2024-01-02 03:04:05.000006'": "2024-01-02T03:04:05.000006Z",
        "TIMESTAMP_NS '2024-01-02 03:04:05.000000007'": "2024-01-02T03:04:05.000000007Z",
        "TIME '01:02:03'": "01:02:03.000",
        "'ab'::BLOB": "YWI=",
        "UUID '00112233-4455-6677-8899-aabbccddeeff'": "00112233-4455-6677-8899-aabbccddeeff",
    }
    select = "SELECT v FROM (VALUES " + ", ".join(f"(({c})::VARIANT)" for c in cases) + ") t(v)"
    source = write(tmp_path / "v.parquet", select, ", SHREDDING {v: 'BOOLEAN'}")
    assert [json.loads(text) for (text,) in query(source).rows] == list(cases.values())


def test_damage_is_an_error_or_json(tmp_path):
    path = tmp_path / "v.parquet"
    select = "SELECT {'a': [1, 2, 300], 'b': {'c': 'text'}}::VARIANT v"
    source = write(path, select, ", COMPRESSION uncompressed, SHREDDING {v: 'BOOLEAN'}")
    sound = path.read_bytes()
    refused = 0
    for at in range(4, 130):
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 0x93]) + sound[at + 1 :])
        done = run("--format", "ndjson", source)
        refused += "a variant is damaged" in done.stderr
        if done.returncode == 0:
            json.loads(json.loads(done.stdout)["v"] or "null")
    assert refused
