"""Small inputs that claim or expand to vast ones are refused, within caps on memory and time."""

import bz2
import gzip
import json
import resource
import struct
import zlib

import orc_bytes as ob
import parquet_bytes as pb
import pyarrow as pa
import pytest
from harness import SANITIZED, query, query_error

from bench.iceberg_writer import TableWriter

MB = 1 << 20
MAX_INT, VAST = 2**31 - 1, 2**60
OVER_THE_LIMIT = "its memory limit of 64 MB"


def set_caps():
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20) if SANITIZED else (2, 2))
    if not SANITIZED:  # a sanitizer reserves terabytes
        resource.setrlimit(resource.RLIMIT_AS, (400 * MB, 400 * MB))


def refusal(text, *options, **how):
    options = ("--threads", 1, "--memory-limit", "64MB", *options)
    return query_error(text, *options, preexec_fn=set_caps, **how)


def refusal_of(path, content=None):
    if content is not None:
        path.write_bytes(content)
    return refusal(f'FROM "{path.name}"', cwd=path.parent)


def names_a_cause(message, name):
    return name in message or OVER_THE_LIMIT in message


def compress(codec, plain):
    if codec == "deflate":
        return zlib.compress(plain, 1)[2:-4]
    return bz2.compress(plain) if codec == "bzip2" else pa.compress(plain, codec, asbytes=True)


def zstd_run(size, byte=b"\0", window_log=17):
    """A frame that does not state its size, of blocks that each repeat a byte 2^17 times."""
    more, last = (struct.pack("<I", 1 << 20 | 2 | is_last)[:3] + byte for is_last in (0, 1))
    return b"\x28\xb5\x2f\xfd\0" + bytes([window_log - 10 << 3]) + more * ((size >> 17) - 1) + last


# ---- Text


@pytest.mark.parametrize("codec", ["gzip", "zstd", "bzip2"])
@pytest.mark.parametrize("name, start", [("a.csv", b'a,b\n1,"'), ("a.ndjson", b'{"a": "')])
def test_a_record_of_ten_gigabytes(tmp_path, codec, name, start):
    content = compress(codec, start) + compress(codec, b"x" * 4 * MB) * 2500
    assert OVER_THE_LIMIT in refusal_of(tmp_path / name, content)


def test_a_zstd_window_counts_against_the_memory_limit(tmp_path):
    path = tmp_path / "a.ndjson"
    content = zstd_run(MB, b"\n", window_log=28) + compress("zstd", b'{"a": 1}\n')
    assert OVER_THE_LIMIT in refusal_of(path, content)
    assert query(f'FROM "{path}"', "--memory-limit", "1GB").rows == [[1]]


TEXTS = {
    "arrays.ndjson": (b'{"a":' + b"[" * MB, "256"),
    "objects.ndjson": (b'{"a":' * MB, "256"),
    "key.ndjson": (b'{"' + b"k" * MB + b'": 1}\n', "8192"),
    "columns.csv": (b"a," * 200_000 + b"\n", "100000"),
}


@pytest.mark.parametrize("name", TEXTS)
def test_deep_or_wide_text(tmp_path, name):
    content, cause = TEXTS[name]
    assert cause in refusal_of(tmp_path / name, content)


# ---- Parquet

PARQUET_CODECS = {
    "snappy": pb.SNAPPY,
    "gzip": pb.GZIP,
    "brotli": pb.BROTLI,
    "zstd": pb.ZSTD,
    "lz4_raw": 7,
    "lz4": pb.LZ4,
}
NUMBER, TEXT = pb.leaf("n", pb.INT32), pb.leaf("s", pb.BYTE_ARRAY, converted=pb.UTF8)


@pytest.mark.parametrize("codec", PARQUET_CODECS)
@pytest.mark.parametrize("declared", [400, MAX_INT])
def test_a_parquet_page_of_another_size(tmp_path, codec, declared):
    stored = compress(codec, bytes(4 * MB))
    header = pb.thrift({1: 0, 2: declared, 3: len(stored), 5: {1: 100, 2: 0, 3: 3, 4: 3}})
    chunk = pb.Chunk(header + stored, 100, PARQUET_CODECS[codec])
    assert "is damaged" in refusal(pb.write(tmp_path / "a.parquet", [NUMBER], 100, chunk))


def run_of(count, value):
    return pb.varint(count << 1) + bytes([value])


def deltas(count, first, step):
    """DELTA_BINARY_PACKED, in one block whose values take no bits."""
    return b"".join(map(pb.varint, [1 << 20, 1, count, first * 2, step * 2, 0]))


ONE = pb.int32s(1)
LONG_LIST = pb.byte_arrays(run_of(1, 0) + run_of(MAX_INT - 1, 1), run_of(MAX_INT, 1))
GROWING_TEXT = deltas(MB, 0, 1) + deltas(MB, 1, 0) + b"x" * MB
DELTA_BINARY_PACKED, DELTA_BYTE_ARRAY = 5, 7

# A leaf, the number of rows, the number of values, and the pages.
PARQUET_CHUNKS = {
    "rows": (NUMBER, VAST, VAST, pb.page(1, ONE)),
    "values": (NUMBER, MAX_INT, MAX_INT, pb.page(MAX_INT, ONE)),
    "string": (TEXT, 1, 1, pb.page(1, pb.int32s(MAX_INT))),
    "dictionary": (TEXT, 1, 1, pb.dictionary_page(MAX_INT, ONE) + pb.page(1, b"\0\2", 8)),
    "deltas": (NUMBER, 1, 1, pb.page(1, deltas(VAST, 0, 1), DELTA_BINARY_PACKED)),
    "prefixes": (TEXT, MB, MB, pb.page(MB, GROWING_TEXT, DELTA_BYTE_ARRAY)),
    "width": (pb.leaf("f", pb.FIXED, length=MAX_INT), 9, 9, pb.page(9, ONE)),
    "list": (
        pb.leaf("l", pb.INT32, pb.REPEATED),
        1,
        MAX_INT,
        pb.dictionary_page(1, ONE) + pb.page(MAX_INT, LONG_LIST + b"\1" + run_of(MAX_INT, 0), 8),
    ),
}


@pytest.mark.parametrize("name", PARQUET_CHUNKS)
def test_vast_parquet_chunks(tmp_path, name):
    leaf, rows, values, pages = PARQUET_CHUNKS[name]
    source = pb.write(tmp_path / "a.parquet", [leaf], rows, pb.Chunk(pages, values))
    assert names_a_cause(refusal(source), "a.parquet")


PARQUET_FOOTERS = {
    "list": b"\x29\xfc" + pb.varint(MAX_INT),
    "unknown list": b"\x09\x7e\xf1" + pb.varint(MAX_INT),
    "unknown map": b"\x0b\x7e" + pb.varint(MAX_INT) + b"\x11",
    "string": b"\x68" + pb.varint(MAX_INT),
    "structs": b"\x0c\x7e" * MB,
    "lists": b"\x09\x7e" + b"\x19" * MB,
    "children": pb.thrift({1: 1, 2: [pb.group("root", MAX_INT), NUMBER], 3: pb.Long(0), 4: []}),
}


@pytest.mark.parametrize("name", PARQUET_FOOTERS)
def test_vast_parquet_footers(tmp_path, name):
    footer = PARQUET_FOOTERS[name]
    for length in (len(footer), MAX_INT):
        content = b"PAR1" + footer + pb.int32s(length) + b"PAR1"
        assert "a.parquet" in refusal_of(tmp_path / "a.parquet", content)


# ---- ORC


def orc_with_footer(footer, *postscript):
    last = ob.message((1, len(footer)), *postscript, (8000, "ORC"))
    return b"ORC" + footer + last + bytes([len(last)])


@pytest.mark.parametrize(
    "codec, kind", [("deflate", 1), ("snappy", 2), ("lz4_raw", 4), ("zstd", 5)]
)
@pytest.mark.parametrize(
    "chunk_size, cause", [(1000, "damaged"), (4 * MB, OVER_THE_LIMIT), (VAST, "a.orc")]
)
def test_an_orc_footer_that_expands(tmp_path, codec, kind, chunk_size, cause):
    stored = compress(codec, bytes(4 * MB))
    chunk = struct.pack("<I", len(stored) * 2)[:3] + stored
    content = orc_with_footer(chunk * 20, (2, kind), (3, chunk_size))
    assert cause in refusal_of(tmp_path / "a.orc", content)


def orc_types(*children):
    """Structs with these children, and then a number."""
    fields = [
        [(2, n) for n in each] + [(3, f"c{i}") for i in range(len(each))] for each in children
    ]
    types = [ob.message((1, ob.STRUCT), *each) for each in fields] + [ob.message((1, ob.INT))]
    return orc_with_footer(ob.message(*[(4, each) for each in types]))


def orc_column(rows, kind, streams, **more):
    return ob.orc_file(rows, {"c": ob.Column(kind, streams, **more)})


ORC_FILES = {
    "footer": orc_with_footer(b"", (1, VAST)),
    "metadata": ob.orc_file(1, {"c": ob.Column(ob.INT)}, postscript=[(5, VAST)]),
    "rows": orc_column(VAST, ob.INT, {ob.DATA: ob.signed(1)}),
    "string": orc_column(1, ob.STRING, {ob.DATA: b"x", ob.LENGTH: ob.unsigned(MAX_INT)}),
    "strings": orc_column(2, ob.STRING, {ob.DATA: b"x", ob.LENGTH: ob.unsigned(2**63, 2**63 + 1)}),
    "dictionary": orc_column(
        1, ob.STRING, {ob.DATA: ob.unsigned(0)}, encoding=ob.DICTIONARY_V1, dictionary_size=MAX_INT
    ),
    "list": orc_column(
        1, ob.LIST, {ob.LENGTH: ob.unsigned(VAST)}, children={"item": ob.Column(ob.INT)}
    ),
    "map": orc_column(
        1,
        ob.MAP,
        {ob.LENGTH: ob.unsigned(2**27)},
        children={"key": ob.Column(ob.STRUCT), "value": ob.Column(ob.STRUCT)},
    ),
    "cycle": orc_types([1], [0]),
    "shared types": orc_types(*([n, n] for n in range(1, 60))),
}


@pytest.mark.parametrize("name", ORC_FILES)
def test_vast_orc(tmp_path, name):
    assert names_a_cause(refusal_of(tmp_path / "a.orc", ORC_FILES[name]), "a.orc")


# ---- Arrow


def arrow_stream(array, **options):
    sink, batch = pa.BufferOutputStream(), pa.record_batch({"c": array})
    with pa.ipc.new_stream(sink, batch.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write(batch)
    return sink.getvalue().to_pybytes()


def with_number(content, old, new):
    assert struct.pack("<q", old) in content
    return content.replace(struct.pack("<q", old), struct.pack("<q", new))


@pytest.mark.parametrize("codec", ["zstd", "lz4"])
@pytest.mark.parametrize("declared", [8, 2**33, VAST])
def test_an_arrow_buffer_of_another_size(tmp_path, codec, declared):
    content = arrow_stream(pa.repeat(0, 77_777), compression=codec)
    message = refusal_of(tmp_path / "a.arrow", with_number(content, 77_777 * 8, declared))
    assert names_a_cause(message, "a.arrow")


@pytest.mark.parametrize("item", ["text", 1, True, [1]])
def test_an_arrow_list_of_more_items_than_it_stores(tmp_path, item):
    content = arrow_stream(as_one_list(pa.array([item] * 777)))
    message = refusal_of(tmp_path / "a.arrow", with_number(content, 777, 20_000_000))
    assert "a batch does not fit the schema" in message


def overlapping_lists(item):
    for count in (1000, 1000, 1000, 1000, 1):
        item = pa.ListViewArray.from_arrays([0] * count, [len(item)] * count, item)
    return item


def as_one_list(items):
    return pa.LargeListArray.from_arrays([0, len(items)], items)


def as_map_value(value):
    return pa.MapArray.from_arrays([0, 1], ["k"], value)


def many_nulls():
    return pa.Array.from_buffers(pa.null(), VAST, [None])


def shared_fields():
    """A schema in which both children of each struct are the same table."""
    kind = pa.int8()
    for _ in range(60):
        kind = pa.struct([("a", pa.int8()), ("b", kind)])
    content = bytearray(pa.schema({"c": kind}).serialize())
    for at in range(0, len(content) - 12, 4):
        count, first, second = struct.unpack_from("<3I", content, at)
        if count == 2 and 0 < second < first < len(content):
            struct.pack_into("<I", content, at + 4, second + 4)
    return bytes(content)


ARROW_STREAMS = {
    "metadata": lambda: struct.pack("<2i", -1, MAX_INT - 7) + bytes(64),
    "body": lambda: with_number(arrow_stream(pa.repeat(0, 777)), 777 * 8, VAST),
    "rows": lambda: with_number(arrow_stream(pa.repeat(0, 777)), 777, VAST),
    "views": lambda: arrow_stream(overlapping_lists(pa.array([1]))),
    "views of nulls": lambda: arrow_stream(overlapping_lists(pa.array([None], pa.int8()))),
    "views in a map": lambda: arrow_stream(as_map_value(overlapping_lists(pa.array([1])))),
    "run": lambda: arrow_stream(
        as_one_list(pa.RunEndEncodedArray.from_arrays([VAST], [1])), allow_64bit=True
    ),
    "nulls in a map": lambda: arrow_stream(
        as_map_value(as_one_list(many_nulls())), allow_64bit=True
    ),
    "shared fields": shared_fields,
}


@pytest.mark.parametrize("name", ARROW_STREAMS)
def test_vast_arrow(tmp_path, name):
    assert names_a_cause(refusal_of(tmp_path / "a.arrow", ARROW_STREAMS[name]()), "a.arrow")


# ---- Iceberg


@pytest.fixture
def table(tmp_path):
    rows = pa.table({"n": [1, 2]})
    writer = TableWriter(tmp_path, rows.schema, version=3)
    writer.file = writer.data(rows)
    writer.commit(writer.file)
    return writer


def avro(schema, block, codec="null", records=1):
    def counted(part):
        return ob.varint(len(part) * 2) + part

    header = [b"avro.schema", json.dumps(schema).encode(), b"avro.codec", codec.encode()]
    start = b"Obj\1\4" + b"".join(map(counted, header)) + b"\0"
    return start + bytes(16) + ob.varint(records * 2) + counted(block) + bytes(16)


def record_of(*kinds, name="r"):
    fields = [{"name": f"f{n}", "type": kind} for n, kind in enumerate(kinds)]
    return {"type": "record", "name": name, "fields": fields}


def doubling_records():
    kind = record_of("null", name="r0")
    for n in range(1, 30):
        kind = record_of(kind, f"r{n - 1}", name=f"r{n}")
    return kind


def endless_deflate():
    deflater = zlib.compressobj(wbits=-15)
    return (deflater.compress(bytes(4 * MB)) + deflater.flush(zlib.Z_FULL_FLUSH)) * 300


LONGS = record_of({"type": "array", "items": "long"})
MANIFEST_LISTS = {
    "zstd": lambda: avro(LONGS, zstd_run(10_000 * MB), "zstandard"),
    "deflate": lambda: avro(LONGS, endless_deflate(), "deflate"),
    "snappy": lambda: avro(LONGS, ob.varint(2**32 - 1) + bytes(9000), "snappy"),
    "records": lambda: avro(record_of("null"), b"\0", records=VAST),
    "items": lambda: avro(LONGS, ob.varint(VAST)),
    "empty items": lambda: avro(record_of({"type": "array", "items": "null"}), ob.varint(VAST)),
    "recursion": lambda: avro(record_of("r"), b"\0"),
    "doubling": lambda: avro(doubling_records(), b"\0"),
}


@pytest.mark.parametrize("name", MANIFEST_LISTS)
def test_vast_avro(table, name):
    with open(table.metadata["snapshots"][0]["manifest-list"], "wb") as file:
        file.write(MANIFEST_LISTS[name]())
    assert names_a_cause(refusal_of(table.folder), table.folder.name)


def test_vast_iceberg_metadata(tmp_path):
    bomb = gzip.compress(b" " * 4 * MB) * 2500
    assert OVER_THE_LIMIT in refusal_of(tmp_path / "v1.metadata.json.gz", bomb)
    assert "v1.metadata.json" in refusal_of(tmp_path / "v1.metadata.json", b"[" * 100_000)


def test_a_deep_iceberg_schema(table):
    column = table.metadata["schemas"][0]["fields"][0]
    for number in range(2, 200):
        column["type"] = {"type": "list", "element-id": number, "element": column["type"]}
    table.save()
    assert "100" in refusal_of(table.folder)


@pytest.mark.parametrize("claim", ["record_count", "content_offset", "content_size_in_bytes"])
def test_a_vast_deletion_vector(table, claim):
    [vector] = table.deletion_vectors([(table.file, [1])])
    table.commit(vector | {claim: VAST})
    assert names_a_cause(refusal_of(table.folder), table.folder.name)


# ---- Statements and settings. test_query_limits.py has ES|QL.

DEPTH = 10_000
SELECTS = {
    "parentheses": "SELECT " + "(" * DEPTH,
    "subqueries": "SELECT * FROM (" * 5000,
    "cases": "SELECT " + "CASE WHEN " * DEPTH,
    "casts": "SELECT " + "CAST(" * DEPTH,
    "concatenation": "SELECT 'a'" + " || 'a'" * DEPTH,
    "doubling": "SELECT " + "NULLIF(" * 100 + "id" + ", 1)" * 100 + " FROM requests",
    "doubling ranges": "SELECT "
    + "(" * 100
    + "cached"
    + " BETWEEN true AND true)" * 100
    + " FROM requests",
    "doubling cases": "SELECT "
    + "CASE " * 100
    + "id"
    + " WHEN 1 THEN 2 WHEN 2 THEN 1 END" * 100
    + " FROM requests",
}


@pytest.mark.parametrize("name", SELECTS)
def test_deep_sql(name):
    message = refusal(SELECTS[name])
    assert "more than 400" in message or "too large" in message or OVER_THE_LIMIT in message


def test_a_deep_catalog(tmp_path):
    (tmp_path / "catalog.json").write_text("[" * 100_000)
    assert "depth" in refusal("ROW a = 1", "--catalog", tmp_path / "catalog.json")
