"""Writes Iceberg tables file by file, for the benchmark and the tests.

pyiceberg writes no delete files or deletion vectors, and takes minutes over thousands of files.
"""

import json
import struct
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import fastavro
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyroaring import BitMap

Record = dict[str, Any]

DATA, POSITION_DELETES, EQUALITY_DELETES = range(3)
PATH_ID, POSITION_ID = 2147483546, 2147483545
TYPE_NAMES = {
    pa.int32(): "int",
    pa.int64(): "long",
    pa.float64(): "double",
    pa.string(): "string",
    pa.timestamp("us"): "timestamp",
}


def field(number: int, name: str, kind: Any, optional: bool = False) -> Record:
    if optional:
        return {"field-id": number, "name": name, "type": ["null", kind], "default": None}
    return {"field-id": number, "name": name, "type": kind}


def record(name: str, *fields: Record) -> Record:
    return {"type": "record", "name": name, "fields": list(fields)}


def by_column(number: int, name: str, key: int, kind: str) -> Record:
    pair = record(f"k{key}_v{key + 1}", field(key, "key", "int"), field(key + 1, "value", kind))
    return field(number, name, {"type": "array", "logicalType": "map", "items": pair}, True)


def entry_schema(partition: list[Record]) -> Record:
    data_file = record(
        "r2",
        field(134, "content", "int"),
        field(100, "file_path", "string"),
        field(101, "file_format", "string"),
        field(102, "partition", record("r102", *partition)),
        field(103, "record_count", "long"),
        field(104, "file_size_in_bytes", "long"),
        by_column(109, "value_counts", 119, "long"),
        by_column(110, "null_value_counts", 121, "long"),
        by_column(125, "lower_bounds", 126, "bytes"),
        by_column(128, "upper_bounds", 129, "bytes"),
        field(131, "key_metadata", "bytes", True),
        field(135, "equality_ids", {"type": "array", "element-id": 136, "items": "int"}, True),
        field(143, "referenced_data_file", "string", True),
        field(144, "content_offset", "long", True),
        field(145, "content_size_in_bytes", "long", True),
    )
    return record(
        "manifest_entry",
        field(0, "status", "int"),
        field(1, "snapshot_id", "long", True),
        field(3, "sequence_number", "long", True),
        field(4, "file_sequence_number", "long", True),
        field(2, "data_file", data_file),
    )


SUMMARY = record(
    "r508",
    field(509, "contains_null", "boolean"),
    field(510, "lower_bound", "bytes", True),
    field(511, "upper_bound", "bytes", True),
)
LIST_SCHEMA = record(
    "manifest_file",
    field(500, "manifest_path", "string"),
    field(501, "manifest_length", "long"),
    field(502, "partition_spec_id", "int"),
    field(517, "content", "int"),
    field(515, "sequence_number", "long"),
    field(516, "min_sequence_number", "long"),
    field(503, "added_snapshot_id", "long"),
    field(504, "added_files_count", "int"),
    field(505, "existing_files_count", "int"),
    field(506, "deleted_files_count", "int"),
    field(512, "added_rows_count", "long"),
    field(513, "existing_rows_count", "long"),
    field(514, "deleted_rows_count", "long"),
    field(507, "partitions", {"type": "array", "element-id": 508, "items": SUMMARY}, True),
)


def bound(value: pa.Scalar) -> bytes:
    if value.type == pa.string():
        return bytes(value.as_buffer())
    return bytes(pa.array([value]).buffers()[1])[: value.type.byte_width]


class TableWriter:
    """Spec 0 is unpartitioned. Spec 1 has one field, whose values are ints: (column, transform)."""

    def __init__(
        self,
        folder: Path,
        schema: pa.Schema,
        partition: tuple[str, str] | None = None,
        location: str | None = None,
        version: int = 2,
        codec: str = "deflate",
    ) -> None:
        self.folder, self.location, self.codec = folder, location or str(folder), codec
        self.ids = {name: number for number, name in enumerate(schema.names, 1)}
        self.manifests: list[Record] = []
        self.file_count = 0
        columns = [
            {"id": self.ids[f.name], "name": f.name, "type": TYPE_NAMES[f.type], "required": False}
            for f in schema
        ]
        specs: list[Record] = [{"spec-id": 0, "fields": []}]
        if partition:
            made_by = {"source-id": self.ids[partition[0]], "transform": partition[1]}
            specs.append({"spec-id": 1, "fields": [{"field-id": 1000, "name": "p", **made_by}]})
        self.metadata: Record = {
            "format-version": version,
            "table-uuid": "00000000-0000-4000-8000-000000000001",
            "location": self.location,
            "last-sequence-number": 0,
            "last-updated-ms": 0,
            "last-column-id": len(columns),
            "schemas": [{"type": "struct", "schema-id": 0, "fields": columns}],
            "current-schema-id": 0,
            "partition-specs": specs,
            "default-spec-id": len(specs) - 1,
            "last-partition-id": 1000,
            "sort-orders": [{"order-id": 0, "fields": []}],
            "default-sort-order-id": 0,
            "properties": {},
            "snapshots": [],
            **({"next-row-id": 0} if version == 3 else {}),
        }
        (folder / "metadata").mkdir(parents=True)
        (folder / "data").mkdir()

    def new_name(self, pattern: str) -> str:
        self.file_count += 1
        return pattern.format(f"{self.file_count:05}")

    def describe(self, name: str, content: int, rows: int, partition: int | None) -> Record:
        return {
            "content": content,
            "file_path": f"{self.location}/{name}",
            "file_format": name.rpartition(".")[2].upper(),
            "partition": {} if partition is None else {"p": partition},
            "record_count": rows,
            "file_size_in_bytes": (self.folder / name).stat().st_size,
        }

    def data(
        self, rows: pa.Table, partition: int | None = None, content: int = DATA, **options: Any
    ) -> Record:
        """Writes a Parquet file, and returns its entry for `commit`."""
        known = {"file_path": PATH_ID, "pos": POSITION_ID, **self.ids}
        ids = [known[name] for name in rows.schema.names]
        schema = pa.schema(
            f.with_metadata({"PARQUET:field_id": str(known[f.name])}) for f in rows.schema
        )
        name = self.new_name("data/{}.parquet")
        pq.write_table(rows.cast(schema), self.folder / name, compression="zstd", **options)
        columns = list(zip(ids, rows.columns, strict=True))
        bounded = [(k, c) for k, c in columns if c.type in TYPE_NAMES and c.null_count < len(c)]
        ends = [(key, pc.min_max(c)) for key, c in bounded]
        return {
            **self.describe(name, content, len(rows), partition),
            "value_counts": [{"key": key, "value": len(rows)} for key in ids],
            "null_value_counts": [{"key": key, "value": c.null_count} for key, c in columns],
            "lower_bounds": [{"key": key, "value": bound(end["min"])} for key, end in ends],
            "upper_bounds": [{"key": key, "value": bound(end["max"])} for key, end in ends],
            "equality_ids": ids if content == EQUALITY_DELETES else None,
        }

    def equality_deletes(self, keys: pa.Table, partition: int | None = None) -> Record:
        return self.data(keys, partition, EQUALITY_DELETES)

    def position_deletes(self, targets: Sequence[tuple[Record, Iterable[int]]]) -> Record:
        pairs = sorted((file["file_path"], row) for file, rows in targets for row in rows)
        paths, positions = zip(*pairs, strict=True)
        partition = targets[0][0]["partition"].get("p")
        return self.data(
            pa.table({"file_path": paths, "pos": positions}), partition, POSITION_DELETES
        )

    def deletion_vectors(self, targets: Sequence[tuple[Record, Iterable[int]]]) -> list[Record]:
        """One Puffin file, with an entry for each vector."""
        content, blobs = b"PFA1", []
        bitmaps = [(file, BitMap(rows)) for file, rows in targets]
        for file, bitmap in bitmaps:
            bitmap.run_optimize()
            body = b"\xd1\xd3\x39\x64" + struct.pack("<QI", 1, 0) + bitmap.serialize()
            blob = struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))
            about = {"referenced-data-file": file["file_path"], "cardinality": str(len(bitmap))}
            blobs.append(
                {"type": "deletion-vector-v1", "fields": [], "properties": about}
                | {"snapshot-id": -1, "sequence-number": -1}
                | {"offset": len(content), "length": len(blob)}
            )
            content += blob
        footer = json.dumps({"blobs": blobs}).encode()
        name = self.new_name("data/{}.puffin")
        trailer = struct.pack("<II", len(footer), 0) + b"PFA1"
        (self.folder / name).write_bytes(content + b"PFA1" + footer + trailer)
        return [
            self.describe(name, POSITION_DELETES, len(bitmap), file["partition"].get("p"))
            | {"referenced_data_file": file["file_path"]}
            | {"content_offset": blob["offset"], "content_size_in_bytes": blob["length"]}
            for (file, bitmap), blob in zip(bitmaps, blobs, strict=True)
        ]

    def write_avro(self, schema: Record, records: list[Record], header: Record) -> str:
        name = self.new_name("metadata/{}.avro")
        with (self.folder / name).open("wb") as file:
            fastavro.writer(file, schema, records, self.codec, 64000, header)
        return name

    def add_manifest(self, files: list[Record], spec: int, deletes: bool, sequence: int) -> None:
        header = {
            "schema": json.dumps(self.metadata["schemas"][-1]),
            "partition-spec": json.dumps(self.metadata["partition-specs"][spec]["fields"]),
            "partition-spec-id": str(spec),
            "format-version": str(self.metadata["format-version"]),
            "content": "deletes" if deletes else "data",
        }
        schema = entry_schema([field(1000, "p", "int", True)] * spec)
        name = self.write_avro(schema, [{"status": 1, "data_file": f} for f in files], header)
        values = [file["partition"].get("p", 0) for file in files]
        lower, upper = (struct.pack("<i", end(values)) for end in (min, max))
        counts = dict.fromkeys(["existing_files", "deleted_files", "existing_rows"], 0)
        counts |= {"deleted_rows": 0, "added_files": len(files)}
        counts["added_rows"] = sum(file["record_count"] for file in files)
        summary = {"contains_null": False, "lower_bound": lower, "upper_bound": upper}
        self.manifests.append(
            {
                "manifest_path": f"{self.location}/{name}",
                "manifest_length": (self.folder / name).stat().st_size,
                "partition_spec_id": spec,
                "content": int(deletes),
                "partitions": [summary] * spec,
                **dict.fromkeys(["sequence_number", "min_sequence_number"], sequence),
                "added_snapshot_id": sequence,
                **{f"{kind}_count": count for kind, count in counts.items()},
            }
        )

    def commit(self, *files: Record) -> None:
        """Adds a snapshot, whose id is its sequence number."""
        sequence = self.metadata["last-sequence-number"] + 1
        groups: dict[tuple[int, bool], list[Record]] = {}
        for file in files:
            groups.setdefault((len(file["partition"]), file["content"] != DATA), []).append(file)
        for (spec, deletes), group in groups.items():
            self.add_manifest(group, spec, deletes, sequence)
        name = self.write_avro(LIST_SCHEMA, self.manifests, {})
        summary = {"operation": "overwrite"}
        for content, kind in enumerate(["data", "delete"]):
            counts = (m["added_files_count"] for m in self.manifests if m["content"] == content)
            summary[f"total-{kind}-files"] = str(sum(counts))
        self.metadata["snapshots"].append(
            {
                "snapshot-id": sequence,
                "sequence-number": sequence,
                "timestamp-ms": sequence,
                "manifest-list": f"{self.location}/{name}",
                "summary": summary,
                "schema-id": self.metadata["current-schema-id"],
            }
        )
        self.metadata |= {"last-sequence-number": sequence, "last-updated-ms": sequence}
        self.metadata["current-snapshot-id"] = sequence
        self.save()

    def save(self) -> None:
        name = f"v{self.metadata['last-sequence-number']}.metadata.json"
        (self.folder / "metadata" / name).write_text(json.dumps(self.metadata))
