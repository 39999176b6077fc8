"""The C API: from a C program, and from Python through pyarrow."""

import ctypes
import json
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import BINARY, DATA, SANITIZED, check_health, run

LIBRARY = BINARY.parent / "libesqlake.so"
in_python = pytest.mark.skipif(SANITIZED, reason="a sanitized library does not load into Python")


def test_c_program():
    done = subprocess.run(
        [BINARY.parent / "api_test"], cwd=DATA, capture_output=True, text=True, timeout=120
    )
    check_health(done.returncode, done.stderr)
    assert done.stdout == "passed\n"


def test_library_exports_only_its_api():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    names = [line.split()[-1] for line in listing.splitlines()]
    assert "esqlake_open" in names
    assert [name for name in names if not name.startswith("esqlake_")] == []


class Config(ctypes.Structure):
    _fields_ = [
        ("catalog", ctypes.c_char_p),
        ("plugin_path", ctypes.c_char_p),
        ("threads", ctypes.c_uint),
        ("memory_limit", ctypes.c_char_p),
        ("pragmas", ctypes.c_void_p),
        ("profile", ctypes.c_bool),
        ("further_defaults", ctypes.c_char * 256),
    ]


def stream(text, memory_limit=None):
    library = ctypes.CDLL(str(LIBRARY))
    engine, query = ctypes.c_void_p(), ctypes.c_void_p()
    error = ctypes.create_string_buffer(4096)
    arrow_stream = (ctypes.c_void_p * 5)()
    config = Config(catalog=bytes(DATA / "catalog.json"), threads=4, memory_limit=memory_limit)
    assert library.esqlake_open(ctypes.byref(config), ctypes.byref(engine), error) == 0
    assert library.esqlake_query_create(engine, text.encode(), ctypes.byref(query), error) == 0
    status = library.esqlake_query_stream(query, arrow_stream, error)
    library.esqlake_query_free(query)
    library.esqlake_close(engine)
    assert status == 0, error.value
    return pa.RecordBatchReader._import_from_c(ctypes.addressof(arrow_stream))


@in_python
@pytest.mark.parametrize("tail", ["", "| LIMIT 0", '| EVAL nothing = null, empty = ""'])
def test_stream_equals_ipc_output(tail):
    text = f"FROM requests {tail}"
    table = stream(text).read_all()
    table.validate(full=True)
    written = run("--catalog", "catalog.json", "--format", "arrow", text, binary=True).stdout
    assert table.equals(pa.ipc.open_stream(written).read_all(), check_metadata=True)
    assert table.num_rows == (0 if "LIMIT" in tail else 8)


@in_python
def test_result_may_exceed_the_memory_limit(tmp_path):
    table = pa.table({"n": range(1_000_000), "s": pa.repeat("sixty bytes " * 5, 1_000_000)})
    pq.write_table(table, tmp_path / "big.parquet", row_group_size=100_000)
    assert stream(f'FROM "{tmp_path}/big.parquet"', b"48MB").read_all().equals(table)


@in_python
def test_late_failure_reaches_the_reader(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(
        pa.table({"n": range(400_000)}), path, row_group_size=20_000, write_page_checksum=True
    )
    damaged = bytearray(path.read_bytes())
    damaged[pq.read_metadata(path).row_group(19).column(0).data_page_offset + 200] ^= 1
    path.write_bytes(damaged)
    reader = stream(f'FROM "{path}"')
    with pytest.raises(pa.ArrowInvalid, match="t.parquet"):
        reader.read_all()


@in_python
def test_schema_is_final_when_the_stream_starts(tmp_path):
    lines = [json.dumps({"a": i}) for i in range(300_000)] + ['{"a": 0.5, "b": "late"}']
    (tmp_path / "t.ndjson").write_text("\n".join(lines))
    table = stream(f'FROM "{tmp_path}/t.ndjson"').read_all()
    assert table.schema == pa.schema({"a": pa.float64(), "b": pa.string()})
    assert table.num_rows == 300_001
    assert table.slice(300_000).to_pylist() == [{"a": 0.5, "b": "late"}]
