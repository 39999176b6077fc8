"""Reading Arrow IPC files and streams, as pyarrow writes them."""

import datetime
import decimal
import io
import random
import uuid

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from harness import query, query_error, run

STDIN = 'FROM "-" WITH {"format": "arrow"}'


def encode(batches, container="file", **options):
    sink = io.BytesIO()
    new = pa.ipc.new_file if container == "file" else pa.ipc.new_stream
    with new(sink, batches[0].schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        for batch in batches:
            writer.write(batch)
    return sink.getvalue()


def saved(tmp_path, content):
    (tmp_path / "t.arrow").write_bytes(content)
    return f'FROM "{tmp_path}/t.arrow"'


LONG = "more than twelve bytes"
DAY = "1970-01-02T00:00:00.000Z"
ID = uuid.UUID("123e4567-e89b-12d3-a456-426614174000")
NESTED = [[1, None, 2], None, [], [3]]

# An array, its ES|QL type, and its cells.
CASES = [
    (pa.nulls(2), "null", [None, None]),
    (pa.array([True, None, False]), "boolean", [True, None, False]),
    *[
        (pa.array([low, None, high], arrow), kind, [low, None, high])
        for arrow, kind, low, high in [
            (pa.int8(), "integer", -128, 127),
            (pa.uint8(), "integer", 0, 255),
            (pa.int16(), "integer", -(2**15), 2**15 - 1),
            (pa.uint16(), "integer", 0, 2**16 - 1),
            (pa.int32(), "integer", -(2**31), 2**31 - 1),
            (pa.uint32(), "long", 0, 2**32 - 1),
            (pa.int64(), "long", -(2**63), 2**63 - 1),
            (pa.uint64(), "unsigned_long", 0, 2**64 - 1),
            (pa.duration("us"), "long", -5, 5),
            (pa.float32(), "double", -1.5, 0.25),
            (pa.float64(), "double", -1e300, 0.1),
            (pa.string(), "keyword", "", LONG),
            (pa.large_string(), "keyword", "é", LONG),
            (pa.string_view(), "keyword", "twelve bytes", LONG),
        ]
    ],
    (pa.array([1.5, None], pa.float32()).cast(pa.float16()), "double", [1.5, None]),
    *[
        (pa.array([decimal.Decimal("-12.34"), None], kind(9, 2)), "double", [-12.34, None])
        for kind in (pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256)
    ],
    *[
        (pa.array([b"\xff\x00a", None], kind), "keyword", ["/wBh", None])
        for kind in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(3))
    ],
    (pa.array([ID.bytes, None], pa.uuid()), "keyword", [str(ID), None]),
    (pa.array([1, None], pa.date32()), "date", [DAY, None]),
    (pa.array([86_400_000], pa.date64()), "date", [DAY]),
    (pa.array([86_400], pa.timestamp("s")), "date", [DAY]),
    (pa.array([86_400_000], pa.timestamp("ms", "Asia/Tokyo")), "date", [DAY]),
    (pa.array([1], pa.timestamp("us")), "date", ["1970-01-01T00:00:00.000001Z"]),
    (pa.array([1], pa.timestamp("ns")), "date_nanos", ["1970-01-01T00:00:00.000000001Z"]),
    *[
        (pa.array([datetime.time(1, 2, 3)], kind), "time", ["01:02:03.000"])
        for kind in (pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns"))
    ],
    *[
        (pa.array(NESTED, kind(pa.int8())), "integer", [[1, 2], None, None, 3])
        for kind in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
    ],
    (pa.array([[1, 2], None, [None, 3]], pa.list_(pa.int64(), 2)), "long", [[1, 2], None, 3]),
    (pa.array([NESTED, None, [[], [4]]]), "long", [[1, 2, 3], None, 4]),
    (pa.array([[], None], pa.list_(pa.string())), "keyword", [None, None]),
    (pa.array(["x", None, "y", "x"]).dictionary_encode(), "keyword", ["x", None, "y", "x"]),
    (pa.array([7, None]).dictionary_encode(null_encoding="encode"), "long", [7, None]),
    (
        pa.array([["x", "y"], ["x"]], pa.list_(pa.dictionary(pa.uint8(), pa.string()))),
        "keyword",
        [["x", "y"], "x"],
    ),
    (pc.run_end_encode(pa.array(["x", "x", None, "y"])), "keyword", ["x", "x", None, "y"]),
    (
        pa.array(
            [[("k", [1, None]), ('"', None)], [], None], pa.map_(pa.string(), pa.list_(pa.int8()))
        ),
        "keyword",
        ['{"k":[1,null],"\\"":null}', "{}", None],
    ),
    (
        pa.array([[(1, {"d": 1})]], pa.map_(pa.int8(), pa.struct({"d": pa.date32()}))),
        "keyword",
        [f'{{"1":{{"d":"{DAY}"}}}}'],
    ),
    (
        pa.UnionArray.from_sparse(
            pa.array([0, 1, 0], pa.int8()), [pa.array([1, 2, None]), pa.array(["a", "b", "c"])]
        ),
        "keyword",
        ["1", '"b"', None],
    ),
    (
        pa.UnionArray.from_dense(
            pa.array([9, 5], pa.int8()),
            pa.array([0, 0], pa.int32()),
            [pa.array([True]), pa.array([0.5])],
            type_codes=[5, 9],
        ),
        "keyword",
        ["0.5", "true"],
    ),
]


def every_case(rows):
    """A column for each case, repeated to fill the rows."""
    arrays = [pa.concat_arrays([array] * rows)[:rows] for array, _, _ in CASES]
    return pa.record_batch(
        [pa.array(range(rows)), *arrays], ["n", *(str(i) for i in range(len(CASES)))]
    )


@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
@pytest.mark.parametrize("container", ["file", "stream"])
@pytest.mark.parametrize("piped", [False, True])
def test_every_type(tmp_path, container, compression, piped):
    batch = every_case(24)
    content = encode([batch[:5], batch[5:5], batch[5:]], container, compression=compression)
    source = STDIN if piped else saved(tmp_path, content)
    for condition, wanted in [("true", range(24)), ("n % 5 == 2", range(2, 24, 5))]:
        result = query(f"{source} | WHERE {condition} | DROP n", stdin=content)
        for i, (array, kind, cells) in enumerate(CASES):
            assert result.columns[i][1] == kind, array.type
            assert [row[i] for row in result.rows] == [cells[n % len(cells)] for n in wanted], (
                array.type
            )


def test_structs(tmp_path):
    rows = [
        {"s": {"a": 1, "t": {"b": "x"}}, "l": [{"c": 1}, None, {"c": 2}]},
        {"s": {"a": 2, "t": None}, "l": None},
        {"s": None, "l": [{"c": None}]},
    ]
    result = query(saved(tmp_path, encode([pa.RecordBatch.from_pylist(rows)])))
    assert result.columns == [("s.a", "long"), ("s.t.b", "keyword"), ("l.c", "long")]
    assert result.rows == [[1, "x", [1, 2]], [2, None, None], [None, None, None]]


def test_binary_as_string(tmp_path):
    source = saved(tmp_path, encode([pa.record_batch({"b": [b"text"]})]))
    assert query(source + ' WITH {"binary_as_string": true}').rows == [["text"]]


@pytest.mark.parametrize(
    "options", [{"use_legacy_format": True}, {"metadata_version": pa.ipc.MetadataVersion.V4}]
)
def test_older_framing(tmp_path, options):
    union = CASES[-1][0]
    content = encode([pa.record_batch({"u": union, "n": [1, 2]})], "stream", **options)
    assert query(saved(tmp_path, content)).rows == [["0.5", 1], ["true", 2]]


@pytest.mark.parametrize("deltas", [False, True])
def test_dictionary_changes_between_batches(tmp_path, deltas):
    def batch(size):
        entries = [f"v{i}" for i in range(size)] if deltas else [f"v{size - 1}", "v0"]
        codes = [size - 1, 0] if deltas else [0, 1]
        return pa.record_batch({"d": pa.DictionaryArray.from_arrays(codes, entries)})

    content = encode(
        [batch(size) for size in range(1, 40)], "stream", emit_dictionary_deltas=deltas
    )
    result = query(saved(tmp_path, content) + " | EVAL d = TO_UPPER(d)", "--threads", 4)
    assert result.rows == [[cell] for size in range(1, 40) for cell in (f"V{size - 1}", "V0")]


def test_long_batch_is_split_and_read_in_part(tmp_path):
    numbers = pa.array(range(400_000))
    text = pc.if_else(pc.equal(pc.bit_wise_and(numbers, 3), 0), None, numbers.cast(pa.string()))
    source = saved(tmp_path, encode([pa.record_batch({"n": numbers, "s": text})]))
    result = query(source + " | WHERE n % 99999 == 1", "--threads", 4)
    assert result.rows == [[n, str(n) if n % 4 else None] for n in range(1, 400_000, 99_999)]
    assert result.profile["row_groups_read"] > 1
    assert result.profile["bytes_read"] < numbers.nbytes * 1.1


def test_unsupported_column_can_be_dropped(tmp_path):
    intervals = pa.array([(1, 2, 3)], pa.month_day_nano_interval())
    source = saved(tmp_path, encode([pa.record_batch({"i": intervals, "n": [1]})]))
    assert "column [i]" in query_error(source)
    assert query(source + " | DROP i").rows == [[1]]


def test_deep_nesting_is_refused():
    kind = pa.int8()
    for _ in range(120):
        kind = pa.list_(kind)
    assert "deep" in query_error(STDIN, stdin=pa.schema({"x": kind}).serialize().to_pybytes())


@pytest.mark.parametrize("container", ["file", "stream"])
def test_cut_short(tmp_path, container):
    content = encode([every_case(8)], container)
    for size in [0, 3, 20, len(content) // 2, len(content) - 11]:
        assert "t.arrow" in query_error(saved(tmp_path, content[:size]))


def test_second_stream_is_not_dropped(tmp_path):
    content = encode([pa.record_batch({"n": [1]})], "stream")
    assert "follow the end" in query_error(saved(tmp_path, content * 2))


@pytest.mark.parametrize("container, compression", [("file", None), ("stream", "zstd")])
def test_damage_gives_rows_or_an_error(tmp_path, container, compression):
    content = encode([every_case(8)], container, compression=compression)
    rng = random.Random(1)
    for _ in range(100):
        damaged = bytearray(content)
        for _ in range(rng.choice([1, 4])):
            damaged[rng.randrange(len(damaged))] = rng.choice([0, 1, 0x7F, 0x80, 0xFF])
        done = run("--memory-limit", "256MB", "--format", "json", saved(tmp_path, damaged))
        assert done.returncode == 0 or "t.arrow" in done.stderr or "memory limit" in done.stderr
