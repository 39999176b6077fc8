"""Cut and damaged Parquet files give an error that names them, and never a crash."""

import os
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query, query_error, run_query

ROUNDS = int(os.environ.get("DAMAGE_ROUNDS", "50"))
ROWS = 700

TABLE = pa.table(
    {
        "n": [i * i % 1009 if i % 11 else None for i in range(ROWS)],
        "x": [i / 7 for i in range(ROWS)],
        "b": [i % 3 == 0 for i in range(ROWS)],
        "s": [f"text {i * i % 401}" for i in range(ROWS)],
        "t": [f"prefix{i:04}" for i in range(ROWS)],
        "l": [[f"e{i % 9}"] * (i % 3) for i in range(ROWS)],
        "m": pa.array(
            [{"k": [i]} for i in range(ROWS)], pa.map_(pa.string(), pa.list_(pa.int32()))
        ),
    }
)
RARE_ENCODINGS = {
    "n": "DELTA_BINARY_PACKED",
    "x": "BYTE_STREAM_SPLIT",
    "s": "DELTA_LENGTH_BYTE_ARRAY",
    "t": "DELTA_BYTE_ARRAY",
}
LAYOUTS = {
    "uncompressed": {"compression": None, "data_page_version": "1.0"},
    "snappy": {"use_dictionary": False},
    "zstd": {"compression": "zstd", "data_page_version": "1.0"},
    "rare": {"compression": None, "use_dictionary": False, "column_encoding": RARE_ENCODINGS},
    "indexed": {
        "max_rows_per_page": 100,
        "write_page_index": True,
        "use_dictionary": False,
        "bloom_filter_options": {"s": {"ndv": 100}},
    },
}


def file_bytes(**options):
    sink = pa.BufferOutputStream()
    pq.write_table(TABLE, sink, store_schema=False, **options)
    return sink.getvalue().to_pybytes()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "victim.parquet"


def test_cut_files(path):
    data = file_bytes()
    for size in (0, 3, 4, 11, 12, len(data) // 2, len(data) - 8, len(data) - 1):
        path.write_bytes(data[:size])
        error = query_error(f'FROM "{path}"')
        assert path.name in error
        assert ("cut short" if size >= 4 else "not a Parquet file") in error
    path.write_bytes(data[:4] + data[len(data) // 2 :])
    assert path.name in query_error(f'FROM "{path}"')


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_checksums_catch_a_changed_value(path, version):
    data = file_bytes(compression=None, write_page_checksum=True, data_page_version=version)
    path.write_bytes(data)
    assert len(query(f'FROM "{path}"').rows) == ROWS
    path.write_bytes(data.replace(b"prefix0123", b"prefix0124"))
    error = query_error(f'FROM "{path}"')
    assert "checksum" in error
    assert 'column "t"' in error


@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_damage(path, layout):
    """Without checksums some damage only changes values. The rest must be reported."""
    rng = random.Random(layout)
    data = file_bytes(**LAYOUTS[layout])
    reported = 0
    for _ in range(ROUNDS):
        damaged = bytearray(data)
        for _ in range(rng.choice([1, 1, 8])):
            place = rng.randrange(rng.choice([0, len(data) - 1500]), len(data))
            damaged[place] = rng.choice([0, 255, damaged[place] ^ 1 << rng.randrange(8)])
        path.write_bytes(damaged)
        steps = rng.choice(["", ' | WHERE s == "text 4" AND x > 50'])
        done = run_query(f'FROM "{path}"{steps}')
        # Damage to a column's name or type can make the filter the one at fault.
        if done.returncode and not (steps and "line 1" in done.stderr):
            assert path.name in done.stderr, done.stderr
            reported += 1
    assert reported > 0
