"""The decompression floor: the time to read and decompress some Parquet columns, and no more.

It is one core's time with the system's codecs, divided by the number of cores.
"""

import ctypes
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

MAX_PAGE_BYTES = 256 << 20


class Thrift:
    """As much of the compact protocol as page headers use."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.at = 0

    def varint(self) -> int:
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 0x7F) << shift
            shift += 7
            if byte < 0x80:
                return value

    def struct(self) -> dict[int, Any]:
        """Its fields but the binary ones. No integer is negative where it matters."""
        fields: dict[int, Any] = {}
        number = 0
        while head := self.data[self.at]:
            self.at += 1
            number = number + (head >> 4) if head >> 4 else self.varint() >> 1
            kind = head & 0x0F
            if kind in (1, 2):
                fields[number] = kind == 1
            elif kind in (4, 5, 6):
                fields[number] = self.varint() >> 1
            elif kind == 8:
                length = self.varint()
                self.at += length
            elif kind == 12:
                fields[number] = self.struct()
        self.at += 1
        return fields


def chunk_pages(chunk: Thrift, start: int, codec: str) -> Iterator[tuple[str, int, int]]:
    while chunk.at < len(chunk.data):
        header = chunk.struct()
        size, version_2 = header[3], header.get(8, {})
        levels = version_2.get(5, 0) + version_2.get(6, 0)
        yield codec if version_2.get(7, True) else "", start + chunk.at + levels, size - levels
        chunk.at += size


def pages(path: Path, columns: tuple[str, ...]) -> Iterator[tuple[str, int, int]]:
    """The codec, offset and size of each page's values."""
    metadata = pq.read_metadata(path)
    with path.open("rb") as file:
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                if chunk.path_in_schema in columns:
                    start = chunk.dictionary_page_offset or chunk.data_page_offset
                    data = os.pread(file.fileno(), chunk.total_compressed_size, start)
                    yield from chunk_pages(Thrift(data), start, chunk.compression)


def decompression_floor(files: list[Path], columns: tuple[str, ...], runs: int) -> float:
    snappy, zstd = ctypes.CDLL("libsnappy.so.1"), ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_createDCtx.restype = ctypes.c_void_p
    state = ctypes.c_void_p(zstd.ZSTD_createDCtx())
    work = {path: list(pages(path, columns)) for path in files}
    source = ctypes.create_string_buffer(max(size for p in work.values() for _, _, size in p))
    target = ctypes.create_string_buffer(MAX_PAGE_BYTES)

    def decompress(codec: str, size: ctypes.c_size_t) -> None:
        room = ctypes.c_size_t(MAX_PAGE_BYTES)
        if codec == "SNAPPY":
            assert snappy.snappy_uncompress(source, size, target, ctypes.byref(room)) == 0
        elif codec == "ZSTD":
            assert zstd.ZSTD_decompressDCtx(state, target, room, source, size) > 0

    def run() -> float:
        start = time.perf_counter()
        for path, file_pages in work.items():
            descriptor = os.open(path, os.O_RDONLY)
            for codec, offset, size in file_pages:
                os.preadv(descriptor, [memoryview(source)[:size]], offset)
                decompress(codec, ctypes.c_size_t(size))
            os.close(descriptor)
        return time.perf_counter() - start

    best = min(run() for _ in range(runs))
    zstd.ZSTD_freeDCtx(state)
    return best / len(os.sched_getaffinity(0))
