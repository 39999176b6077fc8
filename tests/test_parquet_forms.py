"""The forms of Parquet that old or unusual writers leave, built by hand from the specification."""

import gzip
import struct
import zlib

import pyarrow as pa
import pytest
from harness import query, query_error
from parquet_bytes import (
    ALP,
    BIT_PACKED,
    BYTE_ARRAY,
    DECIMAL,
    DOUBLE,
    FLOAT,
    GZIP,
    INT32,
    LIST,
    LZ4,
    LZO,
    MAP_KEY_VALUE,
    OPTIONAL,
    REPEATED,
    RLE_DICTIONARY,
    SNAPPY,
    UINT_32,
    UTF8,
    ZSTD,
    Chunk,
    Long,
    byte_arrays,
    dictionary_page,
    group,
    int32s,
    leaf,
    levels,
    page,
    write,
)

BODY = int32s(1, 2, 1, 2)
# A run of 2,000 bytes, in a frame whose window is 1 KB.
BLOCK_PAST_WINDOW = b"\x28\xb5\x2f\xfd\0\0" + (2000 << 3 | 3).to_bytes(3, "little") + b"\0"
CHECKED_ZSTD = bytes.fromhex(
    "28b52ffd0458810000010000000200000001000000020000001f0c0e47"
)  # with a checksum


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.parquet"


def compress(data, codec):
    return pa.compress(data, codec, asbytes=True)


def hadoop(size, *blocks):
    return struct.pack(">i", size) + b"".join(struct.pack(">i", len(b)) + b for b in blocks)


def lzo_literal(data):
    return bytes([17 + len(data)]) + data + b"\x11\0\0"


@pytest.mark.parametrize(
    ("codec", "stored"),
    [
        (GZIP, gzip.compress(BODY[:3]) + gzip.compress(BODY[3:9]) + gzip.compress(BODY[9:])),
        (GZIP, zlib.compress(BODY)),
        (ZSTD, compress(BODY[:5], "zstd") + compress(BODY[5:], "zstd")),
        (ZSTD, b"\x50\x2a\x4d\x18" + byte_arrays(b"skipped") + CHECKED_ZSTD),
        (LZ4, hadoop(8, compress(BODY[:8], "lz4_raw")) * 2),
        (LZ4, hadoop(16, compress(BODY[:5], "lz4_raw"), compress(BODY[5:], "lz4_raw"))),
        (LZ4, compress(BODY, "lz4_raw")),
        (LZ4, compress(BODY, "lz4")),
        (LZO, hadoop(16, lzo_literal(BODY))),
        (LZO, lzo_literal(BODY)),
        (SNAPPY, b"\x10\xfc\x07\0\0\0" + BODY[:8] + b"\x1f\x08\0\0\0"),  # 32-bit operands
    ],
    ids=range(11),
)
def test_framings(path, codec, stored):
    source = write(path, [leaf("n", INT32)], 4, Chunk(page(4, BODY, stored=stored), 4, codec))
    assert query(source).rows == [[1], [2], [1], [2]]


def test_bit_packed_levels(path):
    schema = [group("s", 1, OPTIONAL), leaf("n", INT32, OPTIONAL)]
    body = bytes([0b10_01_00_10, 0b10_000000]) + int32s(7, 8, 9)
    source = write(path, schema, 5, Chunk(page(5, body, level_encoding=BIT_PACKED), 5))
    assert query(source).rows == [[7], [None], [None], [8], [9]]


@pytest.mark.parametrize(("physical", "real", "integer"), [(DOUBLE, "d", "q"), (FLOAT, "f", "i")])
def test_alp(path, physical, real, integer):
    def rounded(number):
        return struct.unpack(real, struct.pack(real, number))[0]

    # Eight values of 4 bits above -3, the third an exception; then one more, of no bits.
    first = struct.pack(f"<BBH{integer}B", 2, 1, 1, -3, 4) + bytes.fromhex("10325476")
    first += struct.pack(f"<H{real}", 2, 0.375)
    second = struct.pack(f"<BBH{integer}B", 0, 0, 0, 42, 0)
    body = b"\0\0\3" + int32s(9, 8, 8 + len(first)) + first + second
    wanted = [rounded(n * 10.0 * rounded(1e-2)) for n in range(-3, 5)] + [42]
    wanted[2] = 0.375
    source = write(path, [leaf("x", physical)], 9, Chunk(page(9, body, ALP), 9))
    assert query(source).rows == [[value] for value in wanted]


@pytest.mark.parametrize(
    ("schema", "name"),
    [
        ([leaf("a", INT32, REPEATED)], "a"),
        ([group("a", 1, REPEATED), leaf("n", INT32)], "a.n"),
        ([group("a", 1, converted=LIST), leaf("element", INT32, REPEATED)], "a"),
        ([group("a", 1, converted=LIST), group("array", 1, REPEATED), leaf("n", INT32)], "a.n"),
        ([group("a", 1, converted=LIST), group("a_tuple", 1, REPEATED), leaf("n", INT32)], "a.n"),
        ([group("a", 1, converted=LIST), group("bag", 1, REPEATED), leaf("n", INT32)], "a"),
    ],
)
def test_legacy_lists_with_a_row_across_three_pages(path, schema, name):
    pages = page(3, levels(0, 0, 0) + levels(1, 0, 1) + int32s(1, 2))
    pages += page(1, levels(1) + levels(1) + int32s(3))
    pages += page(2, levels(1, 0) + levels(1, 1) + int32s(4, 5))
    result = query(write(path, schema, 4, Chunk(pages, 6)))
    assert result.columns == [(name, "integer")]
    assert result.rows == [[1], [None], [[2, 3, 4]], [5]]


def test_legacy_map_without_values(path):
    schema = [group("m", 1, converted=MAP_KEY_VALUE), group("map", 1, REPEATED), leaf("k", INT32)]
    chunk = Chunk(page(2, levels(0, 1) + levels(1, 1) + int32s(1, 2)), 2)
    assert query(write(path, schema, 1, chunk)).rows == [['{"1":null,"2":null}']]


def test_decimals_in_byte_arrays_of_any_length(path):
    body = byte_arrays(b"\xff" * 200 + b"\x85", b"\0\x80", (10**60).to_bytes(30, "big"))
    schema = [leaf("d", BYTE_ARRAY, converted=DECIMAL, scale=2)]
    assert query(write(path, schema, 3, Chunk(page(3, body), 3))).rows == [[-1.23], [1.28], [1e58]]


def test_legacy_bounds_in_signed_order_are_ignored(path):
    texts = ["aé".encode(), b"az", b"b"]
    words = Chunk(page(3, byte_arrays(*texts)), 3, statistics={1: b"b", 2: texts[0]})
    numbers = Chunk(page(3, int32s(-1, 0, 5)), 3, statistics={1: int32s(5), 2: int32s(-1)})
    schema = [leaf("s", BYTE_ARRAY, converted=UTF8), leaf("u", INT32, converted=UINT_32)]
    source = write(path, schema, 3, words, numbers, fields=2)
    assert query(f'{source} | WHERE s == "az"').rows == [["az", 0]]
    assert query(f"{source} | STATS MIN(s), MIN(u), MAX(u)").rows == [["az", 0, 2**32 - 1]]


@pytest.mark.parametrize("exact", [None, False])
def test_shortened_bounds_prune_but_do_not_answer(path, exact):
    statistics = {3: Long(0), 5: b"c", 6: b"a", 7: exact, 8: exact}
    chunk = Chunk(page(2, byte_arrays(b"apple", b"berry")), 2, statistics=statistics)
    schema = [leaf("s", BYTE_ARRAY, converted=UTF8)]
    source = write(path, schema, 2, chunk, footer={7: [{1: {}}]})
    assert query(f"{source} | STATS MIN(s), MAX(s)").rows == [["apple", "berry"]]
    assert query(f'{source} | WHERE s > "d"').profile["row_groups_read"] == 0


def test_nan_bounds_are_ignored(path):
    nan = struct.pack("<d", float("nan"))
    chunk = Chunk(page(2, nan + struct.pack("<d", 2)), 2, statistics={5: nan, 6: nan})
    assert query(write(path, [leaf("x", DOUBLE)], 2, chunk) + " | WHERE x < 3").rows == [[2]]


@pytest.mark.parametrize(
    ("chunk", "message"),
    [
        (Chunk(page(4, BODY), 4, extra={8: {1: {}}}), "encrypted"),
        (Chunk(page(4, BODY), 4, extra={1: "part-0.parquet"}), "summary file"),
        (Chunk(page(4, BODY), 4, codec=40), "codec 40"),
        (Chunk(page(4, BODY, encoding=40), 4), "encoding 40"),
        (Chunk(page(3, BODY), 4), "fewer rows"),
        (Chunk(page(4, BODY[:-1]), 4), "fewer values"),
        (Chunk(page(4, b"\2\x08\1", RLE_DICTIONARY), 4), "dictionary page is missing"),
        (Chunk(dictionary_page(1, BODY) + page(4, b"\2\x08\1", RLE_DICTIONARY), 4), "past the end"),
        (Chunk(page(4, BODY, stored=compress(BODY[1:], "zstd")), 4, ZSTD), "zstd data"),
        (Chunk(page(4, BODY, stored=CHECKED_ZSTD[:-1] + b"?"), 4, ZSTD), "zstd data"),
        (Chunk(page(4, bytes(2000), stored=BLOCK_PAST_WINDOW), 4, ZSTD), "zstd data"),
        (Chunk(page(4, BODY, stored=compress(BODY * 2, "snappy")), 4, SNAPPY), "snappy data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_cause_and_place(path, chunk, message):
    error = query_error(write(path, [leaf("n", INT32)], 4, chunk))
    assert message in error
    assert path.name in error
    assert 'column "n", row group 0' in error


def test_encrypted_footer(path):
    path.write_bytes(b"PARE" + bytes(40) + int32s(40) + b"PARE")
    assert "encrypted" in query_error(f'FROM "{path}"')


def test_nesting_has_a_limit(path):
    schema = [group("g", 1)] * 5000 + [leaf("n", INT32)]
    assert "120 levels" in query_error(write(path, schema, 4, Chunk(page(4, BODY), 4)))
