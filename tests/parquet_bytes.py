"""Builds Parquet files byte by byte, for the old and rare forms that no library here writes.

A Thrift struct is a dict from the field ids of parquet.thrift to values.
"""

import struct
from dataclasses import dataclass, field

BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY, FIXED = range(8)
REQUIRED, OPTIONAL, REPEATED = range(3)
UTF8, MAP, MAP_KEY_VALUE, LIST, DECIMAL, UINT_32 = 0, 1, 2, 3, 5, 13
PLAIN, RLE, BIT_PACKED, RLE_DICTIONARY, ALP = 0, 3, 4, 8, 10
UNCOMPRESSED, SNAPPY, GZIP, LZO, BROTLI, LZ4, ZSTD = range(7)


class Long(int):
    """An i64; a plain int is an i32."""


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def thrift_type(value):
    if isinstance(value, bool):
        return 1 if value else 2
    return {int: 5, Long: 6, bytes: 8, str: 8, list: 9, dict: 12}[type(value)]


def thrift(value):
    if isinstance(value, bool):
        return b""
    if isinstance(value, int):
        return varint(value << 1 ^ value >> 63)
    if isinstance(value, str):
        return thrift(value.encode())
    if isinstance(value, bytes):
        return varint(len(value)) + value
    if isinstance(value, list):
        kind = thrift_type(value[0]) if value else 12
        return bytes([0xF0 | kind]) + varint(len(value)) + b"".join(map(thrift, value))
    fields = [(key, item) for key, item in sorted(value.items()) if item is not None]
    return b"".join(bytes([thrift_type(v)]) + thrift(k) + thrift(v) for k, v in fields) + b"\0"


def leaf(name, physical, repetition=REQUIRED, converted=None, length=None, scale=None):
    return {1: physical, 2: length, 3: repetition, 4: name, 6: converted, 7: scale}


def group(name, children, repetition=REQUIRED, converted=None):
    return {3: repetition, 4: name, 5: children, 6: converted}


def int32s(*values):
    return struct.pack(f"<{len(values)}i", *values)


def byte_arrays(*values):
    return b"".join(int32s(len(value)) + value for value in values)


def levels(*values):
    """A version 1 page's levels, each as a run of its own."""
    return byte_arrays(b"".join(bytes([2, level]) for level in values))


def page(count, body, encoding=PLAIN, level_encoding=RLE, stored=None):
    """A version 1 data page. `stored` is the compressed body."""
    stored = body if stored is None else stored
    details = {1: count, 2: encoding, 3: level_encoding, 4: level_encoding}
    return thrift({1: 0, 2: len(body), 3: len(stored), 5: details}) + stored


def dictionary_page(count, body):
    return thrift({1: 2, 2: len(body), 3: len(body), 7: {1: count, 2: PLAIN}}) + body


@dataclass
class Chunk:
    pages: bytes
    count: int
    codec: int = UNCOMPRESSED
    statistics: dict | None = None
    extra: dict = field(default_factory=dict)


def write(path, schema, rows, *chunks, fields=1, footer=None):
    """A file of one row group. `fields` is the number of the schema's top-level fields."""
    data = b"PAR1"
    columns = []
    leaves = [element for element in schema if 1 in element]
    for element, chunk in zip(leaves, chunks, strict=True):
        size = Long(len(chunk.pages))
        metadata = {1: element[1], 2: [PLAIN], 3: [element[4]], 4: chunk.codec}
        metadata |= {5: Long(chunk.count), 6: size, 7: size, 9: Long(len(data))}
        columns.append({2: Long(0), 3: metadata | {12: chunk.statistics}} | chunk.extra)
        data += chunk.pages
    row_group = {1: columns, 2: Long(len(data)), 3: Long(rows)}
    metadata = {1: 1, 2: [group("root", fields), *schema], 3: Long(rows), 4: [row_group]}
    tail = thrift(metadata | (footer or {}))
    path.write_bytes(data + tail + int32s(len(tail)) + b"PAR1")
    return f'FROM "{path}"'
