"""What pyarrow and DuckDB write reads back the same: types, encodings, codecs and nesting."""

import base64
import datetime
import itertools
import json
import os
import random
import uuid
from decimal import Context, Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query, query_error

ROWS = 9000
PORTABLE = os.environ | {"ESQLAKE_SIMD": "off"}


def write(tmp_path, table, **options):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table(table), path, **options)
    return f'FROM "{path}"'


def with_nulls(rng, values):
    """Stretches with no nulls, a few, many, and nothing else."""
    shares = [rng.choice([0, 0.02, 0.6, 1]) for _ in range(len(values) // 700 + 1)]
    return [None if rng.random() < shares[i // 700] else value for i, value in enumerate(values)]


@pytest.fixture(scope="module")
def mixed():
    rng = random.Random(1)
    words = [f"word-{'x' * rng.randrange(70)}{i}" for i in range(300)] + [""]
    columns = {
        "int": pa.array([rng.getrandbits(i // 300 + 1) - 9 for i in range(ROWS)], pa.int32()),
        "long": pa.array([rng.getrandbits(i // 141 + 1) - 2**63 for i in range(ROWS)]),
        "runs": pa.array([i // 5000 for i in range(ROWS)]),
        "real": pa.array([rng.randrange(4000) / 8 for _ in range(ROWS)], pa.float32()),
        "double": pa.array([rng.random() for _ in range(ROWS)]),
        "flag": pa.array([i < 5000 or rng.random() < 0.3 for i in range(ROWS)]),
        "word": pa.array(rng.choices(words, k=ROWS)),
        "sorted": pa.array([f"key/{'long' * (i % 13)}/{i:06}" for i in range(ROWS)]),
    }
    for name, column in list(columns.items()):
        columns[f"{name}_n"] = pa.array(with_nulls(rng, column.to_pylist()), column.type)
    return pa.table({"dice": [rng.randrange(1000) for _ in range(ROWS)], **columns})


def check_selections(source, rows, **how):
    """All rows, then dense and sparse selections by the first column, a number under 1000."""
    assert query(source, **how).rows == rows
    for bound in (600, 4):
        wanted = [row for row in rows if row[0] < bound]
        assert query(f"{source} | WHERE dice < {bound}", **how).rows == wanted


def rows_of(table):
    return [list(row.values()) for row in table.to_pylist()]


def encodings(**by_column):
    chosen = by_column | {f"{name}_n": encoding for name, encoding in by_column.items()}
    return {"use_dictionary": False, "column_encoding": chosen}


LAYOUTS = {
    "dictionary": {},
    "dictionary that overflows": {"dictionary_pagesize_limit": 2000, "max_rows_per_page": 3000},
    "plain": encodings(flag="PLAIN"),
    "tiny pages": {"max_rows_per_page": 37, "write_batch_size": 37, "row_group_size": 7000},
    "tiny plain pages": {"max_rows_per_page": 50, "use_dictionary": False, "compression": None},
    "delta": encodings(
        int="DELTA_BINARY_PACKED",
        long="DELTA_BINARY_PACKED",
        runs="DELTA_BINARY_PACKED",
        flag="RLE",
        word="DELTA_LENGTH_BYTE_ARRAY",
        sorted="DELTA_BYTE_ARRAY",
    ),
    "byte streams": encodings(
        **dict.fromkeys(["int", "long", "real", "double"], "BYTE_STREAM_SPLIT")
    ),
    "checksums and index": {"write_page_checksum": True, "write_page_index": True},
}


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_encodings(tmp_path, mixed, layout, version):
    source = write(tmp_path, mixed, data_page_version=version, **LAYOUTS[layout])
    check_selections(source, rows_of(mixed), env=PORTABLE if version == "1.0" else None)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_files_from_duckdb(tmp_path, mixed, version):
    path = tmp_path / "t.parquet"
    with duckdb.connect() as connection:
        connection.register("t", mixed)
        connection.execute(f"COPY t TO '{path}' (COMPRESSION zstd, PARQUET_VERSION {version})")
    check_selections(f'FROM "{path}"', rows_of(mixed))


@pytest.mark.parametrize("compression", ["none", "snappy"])
def test_first_rows_need_only_the_start_of_a_dictionary(tmp_path, mixed, compression):
    source = write(tmp_path, mixed, max_rows_per_page=100, compression=compression)
    for limit in (1, 99, 3000):
        assert query(f"{source} | LIMIT {limit}").rows == rows_of(mixed.slice(0, limit))


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd", "lz4"])
def test_codecs(tmp_path, mixed, codec):
    table = mixed.select(["dice", "word_n", "long"])
    options = {"compression": codec, "use_dictionary": False, "data_page_version": "1.0"}
    check_selections(write(tmp_path, table, **options), rows_of(table))


@pytest.fixture(scope="module")
def patterns():
    """Columns that compress to literals and matches of every length, near and far."""
    rng = random.Random(2)
    texts = [
        rng.randbytes(rng.randrange(1, longest)).hex()[rng.randrange(2) :] * rng.randrange(1, 9)
        for longest in (3, 8, 16, 40, 200)
        for _ in range(4000)
    ]
    noise = rng.randbytes(50000).hex()
    texts[5000:5003] = noise, "x" * 300000, noise
    return pa.table(
        {
            "text": texts,
            "time": list(itertools.accumulate(rng.randrange(200000) for _ in texts)),
            "runs": sorted(rng.randrange(5000) << 30 for _ in texts),
            "small": [int(rng.paretovariate(0.5)) % 10**7 for _ in texts],
        }
    )


@pytest.mark.parametrize("env", [None, PORTABLE], ids=["avx2", "portable"])
@pytest.mark.parametrize(
    ("codec", "level"), [("snappy", None), ("zstd", -5), ("zstd", 3), ("zstd", 16)]
)
def test_our_own_decompressors(tmp_path, patterns, codec, level, env):
    options = {"compression": codec, "compression_level": level, "use_dictionary": False}
    assert query(write(tmp_path, patterns, **options), env=env).rows == rows_of(patterns)


@pytest.mark.parametrize("entries", [1, 2, 5, 256, 257, 70000])
def test_widths_of_dictionary_codes(tmp_path, entries):
    values = [i * 7919 % entries for i in range(140000)]
    source = write(tmp_path, {"i": range(len(values)), "v": values})
    total = sum(i * value for i, value in enumerate(values))
    assert query(f"{source} | STATS SUM(i * v)").rows == [[total]]


MOMENT = datetime.datetime(1969, 12, 31, 23, 59, 58, 123456)
ID = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
TYPES = [
    (pa.int8(), -128, "integer", -128),
    (pa.uint16(), 65535, "integer", 65535),
    (pa.uint32(), 2**32 - 1, "long", 2**32 - 1),
    (pa.uint64(), 2**64 - 1, "unsigned_long", 2**64 - 1),
    (pa.float16(), -1.5, "double", -1.5),
    (pa.float16(), 2**-24, "double", 2**-24),
    (pa.float32(), float("inf"), "double", "Infinity"),
    (pa.binary(), b"\xff\0", "keyword", "/wA="),
    (pa.binary(3), b"abc", "keyword", "YWJj"),
    (pa.uuid(), ID.bytes, "keyword", str(ID)),
    (pa.date32(), MOMENT.date(), "date", "1969-12-31T00:00:00.000Z"),
    (pa.timestamp("ms"), -1, "date", "1969-12-31T23:59:59.999Z"),
    (pa.timestamp("us"), MOMENT, "date", "1969-12-31T23:59:58.123456Z"),
    (pa.timestamp("ns", "Asia/Tokyo"), 1, "date_nanos", "1970-01-01T00:00:00.000000001Z"),
    (pa.time32("ms"), 3_600_001, "time", "01:00:00.001"),
    (pa.time64("us"), 1, "time", "00:00:00.000001"),
    (pa.null(), None, "null", None),
]


@pytest.mark.parametrize("dictionary", [True, False])
def test_types(tmp_path, dictionary):
    table = {f"c{i}": pa.array([case[1], None], case[0]) for i, case in enumerate(TYPES)}
    result = query(write(tmp_path, table, use_dictionary=dictionary))
    assert [kind for _, kind in result.columns] == [case[2] for case in TYPES]
    assert result.rows == [[case[3] for case in TYPES], [None] * len(TYPES)]


@pytest.mark.parametrize("as_integer", [True, False])
def test_decimals_give_the_nearest_double(tmp_path, as_integer):
    rng = random.Random(3)
    table = {}
    for digits, scale in [(2, 1), (9, 4), (15, 2), (18, 9), (22, 2), (38, 18), (38, 37), (76, 40)]:
        kind = pa.decimal128(digits, scale) if digits <= 38 else pa.decimal256(digits, scale)
        for name, most in [("full", digits), ("small", min(digits, 12))]:
            numbers = [rng.randrange(1 - 10**most, 10**most) for _ in range(600)] + [0]
            decimals = [Decimal(number).scaleb(-scale, Context(prec=80)) for number in numbers]
            table[f"{name}_{digits}_{scale}"] = pa.array(decimals, kind)
    source = write(tmp_path, table, store_decimal_as_integer=as_integer)
    assert query(source).rows == [list(map(float, row)) for row in rows_of(pa.table(table))]


def test_binary_as_string(tmp_path):
    source = write(tmp_path, {"b": [b"caf\xc3\xa9"], "f": pa.array([b"abc"], pa.binary(3))})
    assert query(source).rows == [[base64.b64encode("café".encode()).decode(), "YWJj"]]
    assert query(source + ' WITH {"binary_as_string": true}').rows == [["café", "abc"]]


def test_strings_that_are_not_utf8(tmp_path):
    texts = pa.array([b"a\xff", b"\xe2\x82", b"\xf0", b"ok"]).view(pa.string())
    source = write(tmp_path, {"s": texts})
    assert query(f"{source} | LIMIT 1").rows == [["a\ufffd"]]
    steps = 'EVAL u = TO_UPPER(s), r = REVERSE(s), t = SUBSTRING(s, 2), l = s LIKE "?*"'
    assert query(f"{source} | {steps}").rows[3] == ["ok", "OK", "ko", "k", True]


def test_int96_widens_only_when_it_must(tmp_path):
    def column(last_year):
        return pa.array([MOMENT] * 5000 + [datetime.datetime(last_year, 1, 1)])

    table = {"near": column(2200), "far": column(9999)}
    source = write(tmp_path, table, use_deprecated_int96_timestamps=True, row_group_size=2000)
    ends = ["2200-01-01T00:00:00.000000000Z", "9999-01-01T00:00:00.000Z"]
    for text in (source, f"{source} | STATS near = MAX(near), far = MAX(far)"):
        result = query(text)
        assert result.columns == [("near", "date_nanos"), ("far", "date")]
        assert [cell[:23] for cell in result.rows[-1]] == [cell[:23] for cell in ends]


def test_marked_types(tmp_path):
    table = pa.table({"an ip": ["10.0.0.1", "9.0.0.1"], "v": ["1.10", "1.9"], "t": ["a", "b"]})
    marks = {"esqlake.types": "ip an ip\nversion v\ntext t\nip gone\nlong t\n"}
    source = write(tmp_path, table.replace_schema_metadata(marks))
    result = query(f"{source} | SORT v")
    assert result.columns == [("an ip", "ip"), ("v", "version"), ("t", "text")]
    assert result.rows == [["9.0.0.1", "1.9", "b"], ["10.0.0.1", "1.10", "a"]]
    assert query(f"{source} | STATS MAX(`an ip`)").rows == [["10.0.0.1"]]
    source = write(tmp_path, table.replace_schema_metadata({"esqlake.types": "ip t"}))
    assert 'calls this column ip, but it holds "a"' in query_error(source)


def multivalue(nested):
    def leaves(value):
        if isinstance(value, list):
            return [leaf for item in value for leaf in leaves(item)]
        return [] if value is None else [value]

    values = leaves(nested)
    return values if len(values) > 1 else values[0] if values else None


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_rows_per_page": 90, "data_page_version": "1.0", "use_dictionary": False},
        {"max_rows_per_page": 90, "write_page_index": True, "dictionary_pagesize_limit": 500},
        {"use_compliant_nested_type": False, "compression": "zstd", "row_group_size": 5000},
    ],
)
def test_nesting(tmp_path, options):
    rng = random.Random(4)

    def maybe(make):
        return make() if rng.random() < 0.85 else None

    def some(make):
        return maybe(lambda: [maybe(make) for _ in range(rng.choice([0, 1, 1, 3]))])

    def number():
        return rng.randrange(500)

    def point():
        return {"x": maybe(number), "tags": some(lambda: f't"{number()}')}

    def mapping():
        return {f"k{i}": maybe(point) for i in range(rng.randrange(3))}

    def field(struct, name):
        return struct and struct[name]

    point_type = pa.struct({"x": pa.int64(), "tags": pa.list_(pa.string())})
    data = {
        "dice": [rng.randrange(1000) for _ in range(ROWS)],
        "grid": [some(lambda: some(number)) for _ in range(ROWS)],
        "one": [maybe(point) for _ in range(ROWS)],
        "many": [some(point) for _ in range(ROWS)],
        "map": [maybe(mapping) for _ in range(ROWS)],
    }
    table = data | {"map": pa.array(data["map"], pa.map_(pa.string(), point_type))}
    rows = [
        [
            dice,
            multivalue(grid),
            field(one, "x"),
            multivalue(field(one, "tags")),
            multivalue([field(item, "x") for item in many or []]),
            multivalue([field(item, "tags") for item in many or []]),
            None if entries is None else json.dumps(entries, separators=(",", ":")),
        ]
        for dice, grid, one, many, entries in zip(*data.values(), strict=True)
    ]
    source = write(tmp_path, table, **options)
    names = ["dice", "grid", "one.x", "one.tags", "many.x", "many.tags", "map"]
    assert [name for name, _ in query(f"{source} | LIMIT 0").columns] == names
    check_selections(source, rows)


def test_maps_of_other_keys_and_in_lists(tmp_path):
    by_number = pa.map_(pa.int32(), pa.float64())
    table = {
        "list": pa.array([[{1: 0.5}, None, {}, {2: float("nan")}]], pa.list_(by_number)),
        "map": pa.array([{True: {3: None}}], pa.map_(pa.bool_(), by_number)),
        "dates": pa.array([{"end": MOMENT}], pa.map_(pa.string(), pa.timestamp("us"))),
    }
    assert query(write(tmp_path, table, use_deprecated_int96_timestamps=True)).rows == [
        [
            ['{"1":0.5}', "{}", '{"2":"NaN"}'],
            '{"true":{"3":null}}',
            '{"end":"1969-12-31T23:59:58.123456000Z"}',
        ]
    ]


@pytest.mark.parametrize("index", [True, False])
def test_late_rows_are_fetched_from_far_pages(tmp_path, index):
    rng = random.Random(5)
    keys = rng.sample(range(60000), 60000)
    table = {
        "key": keys,
        "text": [f"row {key}" if key % 3 else None for key in keys],
        "list": [[key] * (key % 3) for key in keys],
    }
    source = write(tmp_path, table, max_rows_per_page=1000, write_page_index=index)
    wanted = [[k, f"row {k}" if k % 3 else None, multivalue([k] * (k % 3))] for k in range(7)]
    assert query(f"{source} | SORT key | LIMIT 7").rows == wanted
    assert sorted(query(f"{source} | WHERE key + 0 < 7").rows) == wanted
