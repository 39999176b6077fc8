"""The inputs that each target starts from. They are small, and mostly uncompressed, since a codec
rejects most changes before a decoder sees them."""

import ast
import bz2
import datetime
import decimal
import gzip
import json
import os
import random
import re
import shutil
import struct
from pathlib import Path

import orc_bytes as ob
import parquet_bytes as pb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet as pq
from orc_bytes import message

from bench.iceberg_writer import TableWriter

TESTS = Path(__file__).resolve().parent.parent / "tests"
ROWS = 40


def column(make, kind=None):
    return pa.array([None if i % 7 == 6 else make(i) for i in range(ROWS)], kind)


# The queries in formats.c name these.
FILTERED = {
    "n": column(lambda i: i * i % 101),
    "x": column(lambda i: i / 8),
    "b": column(lambda i: i % 3 == 0),
    "s": column(lambda i: f"text {i % 13}"),
    "ts": column(lambda i: i * 10**10, pa.timestamp("us")),
    "l": column(lambda i: [f"e{i % 5}"] * (i % 3)),
    "m": column(lambda i: {"k": [i]}, pa.map_(pa.string(), pa.list_(pa.int32()))),
}
OTHERS = {
    "small": column(lambda i: i - 20, pa.int8()),
    "outlier": column(lambda i: 10**15 if i == 9 else i * 37 % 11),
    "single": column(lambda i: i / 3, pa.float32()),
    "bytes": column(lambda i: bytes([i] * (i % 4))),
    "day": column(lambda i: datetime.date(1500 + 20 * i, 1, 1)),
    "nanos": column(lambda i: i * 10**16 + i, pa.timestamp("ns", "UTC")),
    "price": column(lambda i: decimal.Decimal(i) / 4, pa.decimal128(9, 2)),
    "vast": column(lambda i: decimal.Decimal(-(7**i)), pa.decimal128(38, 1)),
    "struct": column(lambda i: {"a": i, "c": [{"d": [[1.5], []]}] * (i % 2)}),
}
NOT_IN_ORC = {
    "unsigned": column(lambda i: 2**64 - 1 - i, pa.uint64()),
    "half": column(float).cast(pa.float16()),
    "time": column(lambda i: i * 1000, pa.time32("ms")),
    "uuid": column(lambda i: bytes([i] * 16), pa.uuid()),
    "wide": column(decimal.Decimal, pa.decimal256(60, 3)),
    "nothing": pa.nulls(ROWS),
    "pair": pa.array([[i, i] for i in range(ROWS)], pa.list_(pa.int16(), 2)),
}
UNION = pa.UnionArray.from_sparse(
    pa.array([i % 2 for i in range(ROWS)], pa.int8()), [FILTERED["n"], FILTERED["s"]]
)


def tables(*groups):
    """One for each column, where a change is likely to hit its data; and one to be filtered."""
    for group in (FILTERED, *groups):
        yield from (pa.table({name: values}) for name, values in group.items())
    yield pa.table(FILTERED)


def written(write, table, **options):
    sink = pa.BufferOutputStream()
    write(table, sink, **options)
    return sink.getvalue().to_pybytes()


def strings_in(test):
    nodes = ast.walk(ast.parse((TESTS / test).read_text()))
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]


def esql(scratch):
    for path in sorted((TESTS / "queries").glob("*.test")):
        for lines in re.findall(r"(?:^>.*\n)+", path.read_text(), re.M):
            yield re.sub(r"^> ?", "", lines, flags=re.M).encode()
    yield b"FROM requests | WHERE ??field > ?n AND service == ?s | LIMIT ?1"


def sql(scratch):
    names = {"n": ["id", "small", "medium"], "x": ["real"], "b": ["flag"], "ts": ["Seen At"]}
    names["s"] = ["word", "path", "note"]
    rows = pa.table({name: FILTERED[key] for key in names for name in names[key]})
    pq.write_table(rows, scratch / "t.parquet")
    for text in strings_in("test_sql.py"):
        if text.upper().startswith("SELECT "):
            yield text.replace("{t}", "'t.parquet'").encode()
    yield b"SELECT id FROM requests WHERE status > ? AND service IN (?, 'a') LIMIT 2"


def filter(scratch):
    leaves = [
        {"match_all": {}},
        {"match_none": {"boost": 1}},
        {"exists": {"field": "tags"}},
        {"term": {"client": "10.0.0.0/8"}},
        {"term": {"service": {"value": "API", "case_insensitive": True}}},
        {"terms": {"status": [200, "404", 1.5]}},
        {"range": {"latency": {"gt": 0.5, "lte": "9"}}},
        {"range": {"agent": {"gte": "1.2.0"}}},
        {"range": {"ts": {"gte": "now-1y/d", "lt": "2026-03-01||+1M/w", "time_zone": "+01:00"}}},
        {"range": {"ts": {"gt": "1/2/2024", "format": "d/M/yyyy||epoch_millis", "lt": 10**13}}},
        {"wildcard": {"url": {"value": "/a?i*"}}},
        {"prefix": {"author.name": "A"}},
        {"match": {"body": {"query": "quick fox", "operator": "and"}}},
        {"match_phrase": {"body": "brown fox"}},
        {"range": {"ports": {"gte": 443, "lt": 8080}}},
        {"multi_match": {"type": "phrase", "query": "web", "fields": ["serv*^2"], "lenient": True}},
        {"query_string": {"fields": ["url"], "query": r"\/v1*", "time_zone": "UTC"}},
        {"constant_score": {"filter": {"term": {"cached": True}}}},
    ]
    for a, b in zip(leaves, leaves[1:] + leaves):
        either = {"should": [a, b], "minimum_should_match": 1}
        both = {"must": a, "must_not": [b], "filter": [{"bool": either}]}
        yield from (json.dumps(query).encode() for query in (a, {"bool": both}))


def rare_parquet(path):
    variant = pb.group("v", 2) | {10: {16: {}}}
    parts = [pb.leaf(name, pb.BYTE_ARRAY) for name in ("metadata", "value")]
    keys, value = b"\x01\x01\x00\x01k", b"\x02\x01\x00\x00\x0b\x03\x02\x00\x02\x06\x0c\x07\x0dabc"
    chunks = [pb.Chunk(pb.page(1, pb.byte_arrays(part)), 1) for part in (keys, value)]
    pb.write(path, [variant, *parts], 1, *chunks)
    yield path.read_bytes()
    old_levels = pb.page(3, b"\xa0" + pb.int32s(1, 2), level_encoding=pb.BIT_PACKED)
    pb.write(path, [pb.leaf("n", pb.INT32, pb.OPTIONAL)], 3, pb.Chunk(old_levels, 3))
    yield path.read_bytes()
    repeated = pb.page(3, pb.levels(0, 1, 0) + pb.levels(1, 1, 0) + pb.int32s(1, 2))
    pb.write(path, [pb.leaf("l", pb.INT32, pb.REPEATED)], 2, pb.Chunk(repeated, 3))
    yield path.read_bytes()


def parquet(scratch):
    def file(table, **options):
        return written(pq.write_table, table, store_schema=False, **{"compression": None} | options)

    for table in tables(OTHERS, NOT_IN_ORC):
        yield file(table, data_page_version="2.0", max_rows_per_page=16, write_page_index=True)
        yield file(table, use_dictionary=False, use_deprecated_int96_timestamps=True)
    for name, encoding in [
        ("n", "DELTA_BINARY_PACKED"),
        ("n", "BYTE_STREAM_SPLIT"),
        ("x", "BYTE_STREAM_SPLIT"),
        ("s", "DELTA_LENGTH_BYTE_ARRAY"),
        ("s", "DELTA_BYTE_ARRAY"),
    ]:
        yield file(pa.table({name: FILTERED[name]}), use_dictionary=False, column_encoding=encoding)
    blooms = {name: {"ndv": 10} for name in "ns"}
    yield file(pa.table(FILTERED), row_group_size=25, bloom_filter_options=blooms)
    for codec in ("snappy", "zstd", "gzip", "lz4", "brotli"):
        yield file(pa.table({"s": FILTERED["s"]}), compression=codec)
    yield from rare_parquet(scratch / "input.parquet")


def orc(scratch):
    def file(table, **options):
        return written(pyarrow.orc.write_table, table, **options)

    for table in tables(OTHERS, {"union": UNION}):
        yield file(table, row_index_stride=16, dictionary_key_size_threshold=1.0)
        yield file(table, file_version="0.11")
    yield file(pa.table(FILTERED), row_index_stride=20, bloom_filter_columns=[1, 4])
    for codec in ("snappy", "zstd", "zlib", "lz4"):
        yield file(pa.table({"s": FILTERED["s"]}), compression=codec)
    moments = ob.Column(ob.TIMESTAMP, {ob.DATA: ob.signed(0, -9), ob.SECONDARY: ob.unsigned(0, 9)})
    yield ob.orc_file(2, {"ts": moments}, zone="Europe/Paris")


def write_ipc(table, sink, new=pa.ipc.new_stream, **options):
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, 25)


def arrow(scratch):
    only_arrow = {
        "union": UNION,
        "dense": pa.UnionArray.from_dense(
            UNION.type_codes, pa.array(range(ROWS), pa.int32()), [FILTERED["n"], FILTERED["l"]]
        ),
        "codes": FILTERED["s"].dictionary_encode(),
        "view": column(lambda i: "long enough " * (i % 3), pa.string_view()),
        "list view": column(lambda i: [i, 1], pa.list_view(pa.int32())),
        "large": column(lambda i: [str(i)], pa.large_list(pa.large_string())),
        "runs": pc.run_end_encode(column(lambda i: i // 9)),
        "span": column(int, pa.duration("s")),
    }
    for table in tables(OTHERS, NOT_IN_ORC, only_arrow):
        yield written(write_ipc, table)
    for table in (pa.table(FILTERED), pa.table({"s": only_arrow["codes"]})):
        yield written(write_ipc, table, new=pa.ipc.new_file)
    growing = pa.chunked_array(pa.array(words).dictionary_encode() for words in (["a"], ["a", "b"]))
    yield written(write_ipc, pa.table({"s": growing}), emit_dictionary_deltas=True)
    for codec in ("zstd", "lz4"):
        yield written(write_ipc, pa.table({"s": FILTERED["s"]}), compression=codec)


def as_people_save(text):
    """Other line ends, character sets and codecs."""
    yield from (text.replace("\n", end).encode() for end in ("\n", "\r\n", "\r"))
    yield from (text.encode(name) for name in ("utf-8-sig", "utf-16"))
    yield from (gzip.compress(text.encode(), 0, mtime=0), bz2.compress(text.encode()))
    yield pa.compress(text.encode(), "zstd", asbytes=True)


def csv(scratch):
    flat = pa.table(FILTERED).drop_columns(["l", "m"]).slice(0, 9)
    yield from as_people_save(written(pyarrow.csv.write_csv, flat).decode())
    for text in [
        'sep=;\nn;x;s;ts\n1;1.234,5;"a;""b""\nc";31.01.2024\n(7);2,50-;é;01.02.2024 15:04\n',
        "Report,,\n\n# note\nn, s, s,\n007, $12.50, 7%,\n+49, NA, \\N,\n,,,\nTotal, 1, 2,\n",
        'n\ts\tts\n1\t"Big" Al\tJanuary 31, 2024 3:04 PM\n2\ta\\tb\t31 Jan 2024\n',
        "n:long|s:ip|x:d|ts:dn|v:v\n1|::1|1e3|2024-01-01T00:00:00.123456789+01:00|1.2\n",
        'n,s,day\n"[1,2]",[a],45322\n18446744073709551615,"[]",1/31/2024\n',
        "n\n1\n\n2147483648\n1.5\nNaN\ntrue\n",
    ]:
        yield text.encode()


def ndjson(scratch):
    rows = pa.table(FILTERED).slice(0, 7).to_pylist()
    yield from as_people_save("".join(json.dumps(row, default=str) + "\n" for row in rows))
    yield json.dumps(rows[:3], default=str).encode()
    yield "\n".join(json.dumps(row, default=str, indent=1) for row in rows[:3]).encode()
    yield rb'{"n":1,"n":[2,[null]],"s":"\ud83d\ude00\n","a.b":-1e-3,"a":[{"b":NaN},{}]}' + b"\n"
    yield b'{"n":1,"ts":"2024-01-01"}\n{"n":18446744073709551615}\n{"n":"x","ts":{"x":true}}\n'
    yield from (path.read_bytes() for path in sorted((TESTS / "data").glob("*.ndjson")))


def iceberg(scratch):
    folder = scratch / "table"
    rows = pa.table({name: FILTERED[name] for name in ("n", "x", "s", "ts")})
    rows = rows.append_column("part", pa.array([1] * ROWS, pa.int32()))
    table = TableWriter(folder, rows.schema, ("part", "identity"), "table", 3, "null")
    files = [table.data(rows, 1), table.data(rows.slice(9))]
    table.commit(*files)
    table.commit(
        table.position_deletes([(files[1], [0, 5])]),
        table.equality_deletes(rows.select(["n", "s"]).slice(3, 4), 1),
        *table.deletion_vectors([(files[0], [1, *range(9, 30)])]),
    )
    (folder / "metadata" / "v1.metadata.json").unlink()
    for number, path in enumerate(sorted(folder.glob("*/*"))):
        yield bytes([number]) + path.read_bytes()
        if path.suffix == ".json":
            for changed in other_metadata(table.metadata):
                yield bytes([number]) + json.dumps(changed).encode()


def other_metadata(metadata):
    def field(number, kind, **more):
        return {"id": number, "name": f"f{number}", "type": kind, "required": False, **more}

    added = [
        field(11, "decimal(9, 2)", **{"initial-default": "1.50"}),
        field(12, "date", **{"initial-default": "2024-01-31"}),
        field(13, {"type": "struct", "fields": [field(14, "uuid"), field(15, "fixed[4]")]}),
        field(16, {"type": "list", "element-id": 17, "element": "time"}),
        field(18, {"type": "map", "key-id": 19, "key": "string", "value-id": 20, "value": "int"}),
    ]
    schema = metadata["schemas"][0]
    mapping = {"schema.name-mapping.default": json.dumps([{"field-id": 1, "names": ["n"]}])}
    yield metadata | {
        "schemas": [schema | {"fields": schema["fields"] + added}],
        "properties": mapping,
        "refs": {"main": {"snapshot-id": 2, "type": "branch"}},
    }
    for source, transform in [(3, "bucket[4]"), (5, "truncate[2]"), (4, "day"), (4, "month")]:
        made = {"field-id": 1000, "name": "p", "source-id": source, "transform": transform}
        specs = [{"spec-id": 0, "fields": []}, {"spec-id": 1, "fields": [made]}]
        yield metadata | {"partition-specs": specs}


def codecs(scratch):
    chance = random.Random(1)
    words = [chance.randbytes(chance.randrange(1, 9)).hex().encode() for _ in range(60)]
    samples = [b"".join(chance.choices(words, k=count)) for count in (1, 30, 300, 1500)]
    samples += [b"", bytes(140_000), b"abc" * 900, samples[2] * 70, chance.randbytes(300)]
    samples.append(struct.pack("<300q", *range(0, 900, 3)))
    for sample in samples:
        yield b"\0" + pa.compress(sample, "snappy", asbytes=True)
        for level in (1, 19):
            frame = pa.Codec("zstd", level).compress(sample, asbytes=True)
            yield from (b"\1" + frame, b"\1" + frame + b"\x50\x2a\x4d\x18\1\0\0\0x" + frame)


METHODS = "Handshake ListFlights GetFlightInfo GetSchema PollFlightInfo DoGet DoPut DoAction"
METHODS = [*METHODS.split(), "ListActions"]


def flight_calls():
    def wrap(kind, *fields):
        url = f"type.googleapis.com/arrow.flight.protocol.sql.{kind}"
        return message((1, url), (2, message(*fields)))

    text = "FROM requests | LIMIT 2"
    handle = message((1, "ROW a = ?, b = ?"), (2, message((2, "1"))), (2, message((2, '"x"'))))
    prepared = wrap("CommandPreparedStatementQuery", (1, handle))
    commands = [
        text.encode(),
        prepared,
        wrap("CommandStatementQuery", (1, "SELECT id FROM notes")),
        wrap("CommandGetTables", (1, ""), (2, "%"), (3, "re_u%"), (4, "TABLE"), (5, 1)),
        wrap("CommandGetSqlInfo", (1, 0), (1, 508)),
        wrap("CommandGetXdbcTypeInfo", (1, 12)),
        wrap("CommandGetPrimaryKeys", (3, "notes")),
    ]
    ticket = wrap("esqlake.Statement", (1, text), (3, bytes(16)))
    info = message((3, message((1, message((1, ticket))))))
    for command in commands:
        for method in ("GetFlightInfo", "GetSchema", "PollFlightInfo"):
            yield method, [message((1, 2), (2, command))]
    yield "GetFlightInfo", [message((1, 1), (3, "notes"))]
    yield from (("DoGet", [message((1, command))]) for command in [ticket, *commands])
    yield from ((method, [b"", b""]) for method in ("Handshake", "ListFlights", "ListActions"))
    for name, body in {
        "CreatePreparedStatement": wrap("ActionCreatePreparedStatementRequest", (1, "ROW a = ?")),
        "CancelFlightInfo": message((1, info)),
        "CancelQuery": wrap("ActionCancelQueryRequest", (1, info)),
        "SetSessionOptions": message((1, message((1, "schema"), (2, message((1, "x")))))),
    }.items():
        yield "DoAction", [message((1, name), (2, body))]
    for names in (["n", "s"], ["x", "ts"], ["b", "l"]):
        stream = written(write_ipc, pa.table(FILTERED).select(names).slice(1, 1))
        parts = [
            message((2, part.metadata.to_pybytes()), (1000, bytes(part.body or b"")))
            for part in pa.ipc.MessageReader.open_stream(stream)
        ]
        yield "DoPut", [message((1, message((1, 2), (2, prepared)))) + parts[0], *parts[1:]]


def flight(scratch):
    for method, messages in flight_calls():
        yield bytes([METHODS.index(method)]) + b"NEXT".join(messages)


def grpc(scratch):
    def frame(kind, flags, stream, body):
        return struct.pack(">IBI", len(body) << 8 | kind, flags, stream) + body

    def call(stream, method, messages):
        headers = {
            ":method": "POST",
            ":scheme": "http",
            ":authority": "x",
            ":path": f"/arrow.flight.protocol.FlightService/{method}",
            "content-type": "application/grpc",
            "grpc-timeout": "20S",
        }
        block = b"".join(
            f"\0{len(name):c}{name}{len(value):c}{value}".encode()
            for name, value in headers.items()
        )
        body = b"".join(struct.pack(">BI", 0, len(each)) + each for each in messages)
        return (
            frame(1, 4, stream, block)
            + frame(0, 0, stream, body[:3])
            + frame(0, 1, stream, body[3:])
        )

    ping, reset = frame(6, 0, 0, bytes(8)), frame(3, 0, 1, bytes(4))
    for method, messages in dict(flight_calls()).items():
        yield call(1, method, messages)
        yield call(1, method, messages) + ping + reset + call(3, "ListActions", [b""])


def cluster_files(scratch):
    """Only what the statements in cluster.c read: the seeds are recorded there."""
    list(iceberg(scratch))
    for part in (1, 2):
        (scratch / f"part={part}").mkdir()
        pq.write_table(pa.table(FILTERED).slice(part * 9, 9), scratch / f"part={part}/a.parquet")
    # A fragment holds the files' times, and a corpus outlives these copies.
    for path in scratch.rglob("*"):
        os.utime(path, (1, 1))
    return []


MAKERS = esql, sql, filter, parquet, orc, arrow, csv, ndjson, iceberg, codecs, grpc, flight
TARGETS = {make.__name__: make for make in MAKERS}
TARGETS |= {"fragment": cluster_files, "reply": cluster_files}


def prepare(target, folder):
    """Fills `folder`/scratch, where the target runs, and `folder`/seeds."""
    for name in ("scratch", "seeds"):
        shutil.rmtree(folder / name, ignore_errors=True)
    shutil.copytree(TESTS / "data", folder / "scratch")
    (folder / "seeds").mkdir()
    for number, seed in enumerate(TARGETS[target](folder / "scratch")):
        (folder / "seeds" / str(number)).write_bytes(seed)
