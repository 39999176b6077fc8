"""Builds small uncompressed ORC files by hand, for the forms that pyarrow does not write."""

import struct
from dataclasses import dataclass, field

BOOLEAN, BYTE, SHORT, INT, LONG, FLOAT, DOUBLE, STRING, BINARY, TIMESTAMP = range(10)
LIST, MAP, STRUCT, UNION, DECIMAL, DATE, VARCHAR, CHAR, INSTANT = range(10, 19)
PRESENT, DATA, LENGTH, DICTIONARY, SECONDARY = 0, 1, 2, 3, 5
DIRECT_V1, DICTIONARY_V1, DIRECT_V2 = 0, 1, 2


def varint(number):
    out = bytearray()
    while number > 127:
        out.append(number & 127 | 128)
        number >>= 7
    return bytes([*out, number])


def zigzag(number):
    return number * 2 if number >= 0 else -number * 2 - 1


def message(*fields):
    """Takes (number, value) pairs, and leaves out those whose value is None."""
    out = b""
    for number, value in fields:
        if isinstance(value, int):
            out += varint(number << 3) + varint(value)
        elif isinstance(value, float):
            out += varint(number << 3 | 1) + struct.pack("<d", value)
        elif value is not None:
            body = value.encode() if isinstance(value, str) else value
            out += varint(number << 3 | 2) + varint(len(body)) + body
    return out


def unsigned(*numbers):
    """Literals in the first version of the run-length encoding."""
    return bytes([256 - len(numbers)]) + b"".join(map(varint, numbers))


def signed(*numbers):
    return unsigned(*map(zigzag, numbers))


def byte_literals(*values):
    return bytes([256 - len(values), *values])


@dataclass
class Column:
    kind: int
    streams: dict = field(default_factory=dict)
    children: dict = field(default_factory=dict)
    encoding: int = DIRECT_V1
    dictionary_size: int | None = None
    precision: int | None = None
    statistics: bytes = b""
    attributes: dict = field(default_factory=dict)

    def walk(self):
        yield self
        for child in self.children.values():
            yield from child.walk()


def orc_file(rows, columns, zone=None, footer=(), postscript=()):
    """One stripe. `footer` and `postscript` are further fields of those messages."""
    nodes = list((columns if isinstance(columns, Column) else Column(STRUCT, {}, columns)).walk())
    numbers = {id(node): number for number, node in enumerate(nodes)}
    streams = [(n, *stream) for n, node in enumerate(nodes) for stream in node.streams.items()]
    data = b"".join(body for _, _, body in streams)
    stripe_footer = message(
        *[(1, message((1, kind), (2, n), (3, len(body)))) for n, kind, body in streams],
        *[(2, message((1, node.encoding), (2, node.dictionary_size))) for node in nodes],
        (3, zone),
    )
    types = [
        message(
            (1, node.kind),
            *[(2, numbers[id(child)]) for child in node.children.values()],
            *[(3, name) for name in node.children if node.kind == STRUCT],
            (5, node.precision),
            *[(7, message((1, key), (2, value))) for key, value in node.attributes.items()],
        )
        for node in nodes
    ]
    tail = message(
        (3, message((1, 3), (2, 0), (3, len(data)), (4, len(stripe_footer)), (5, rows))),
        *[(4, type_) for type_ in types],
        (6, rows),
        *[(7, node.statistics) for node in nodes],
        *footer,
    )
    last = message((1, len(tail)), *postscript, (8000, "ORC"))
    return b"ORC" + data + stripe_footer + tail + last + bytes([len(last)])
