"""Position deletes, equality deletes and deletion vectors, against a model of the rows left."""

import random

import pyarrow as pa
import pytest
from harness import query, query_error
from remote_files import source

from bench.iceberg_writer import TableWriter

SCHEMA = pa.schema({"id": pa.int64(), "part": pa.int32(), "tag": pa.string(), "pad": pa.string()})
TAGS = [None, "", "a", "b", "a longer tag"]


def keys(**columns):
    return pa.table(columns, pa.schema(SCHEMA.field(name) for name in columns))


class Model:
    """A table and, for each of its data files, the rows: None where deleted."""

    def __init__(self, folder, seed, location=None):
        self.chance = random.Random(seed)
        codec = ["deflate", "null", "zstandard", "snappy"][seed % 4]
        self.table = TableWriter(folder, SCHEMA, ("part", "identity"), location, 3, codec)
        self.files = []
        self.positions = {}
        self.next_id = 0
        self.commit(self.append(9000, padding=150))  # large enough to be split by row group
        for _ in range(4):
            self.commit(self.append(self.chance.choice([1, 50, 5000])))
            self.commit(self.delete_positions(), self.append(20))
            if seed % 2:
                self.commit(self.delete_equal(), self.append(30))
        self.commit(*self.write_vectors())

    def commit(self, *entries):
        self.table.commit(*entries)

    def append(self, count, padding=1):
        chance, part = self.chance, self.chance.randrange(2)
        rows = [
            {
                "id": i,
                "part": part,
                "tag": chance.choice(TAGS),
                "pad": chance.randbytes(padding).hex(),
            }
            for i in range(self.next_id, self.next_id + count)
        ]
        self.next_id += count
        entry = self.table.data(pa.Table.from_pylist(rows, SCHEMA), part, row_group_size=2500)
        self.files.append((entry, rows))
        return entry

    def strike(self, entry, rows):
        """The ends go, so that bounds in the metadata no longer occur."""
        some = self.chance.sample(range(len(rows)), len(rows) // 9)
        doomed = self.positions.setdefault(entry["file_path"], set())
        doomed |= {0, len(rows) - 1, *some, *range(2400, min(len(rows), 5100))}
        for position in doomed:
            rows[position] = None
        return entry, doomed

    def delete_positions(self):
        part = self.chance.choice(self.files)[0]["partition"]
        files = [file for file in self.files if file[0]["partition"] == part]
        return self.table.position_deletes([self.strike(*file) for file in files[-2:]])

    def write_vectors(self):
        return self.table.deletion_vectors([self.strike(*file) for file in self.files[::3]])

    def delete_equal(self):
        part = self.chance.choice([None, 0, 1])
        names = self.chance.choice([["id"], ["id", "tag"], ["part", "tag"]])
        picked = self.chance.sample(self.rows, 1 if "part" in names else 200)
        doomed = {tuple(row[name] for name in names) for row in picked}
        for _, rows in self.files:
            for i, row in enumerate(rows):
                if row and part in (None, row["part"]) and tuple(map(row.get, names)) in doomed:
                    rows[i] = None
        columns = {name: [row[name] for row in picked] for name in names}
        return self.table.equality_deletes(keys(**columns), part)

    @property
    def rows(self):
        return [row for _, rows in self.files for row in rows if row]


def check_model(model, start, *options):
    def answer(text):
        return query(f"{start} | {text}", *options).rows

    rows = model.rows
    ids = [row["id"] for row in rows]
    whole = [list(row.values()) for row in rows]
    assert answer("KEEP *") == whole
    assert answer("STATS COUNT(*)") == [[len(rows)]]
    assert answer("STATS MIN(id), MAX(id), COUNT(tag)") == [
        [min(ids), max(ids), sum(row["tag"] is not None for row in rows)]
    ]
    parts = [row["part"] for row in rows]
    assert answer("STATS COUNT(*) BY part | SORT part") == [
        [parts.count(part), part] for part in sorted(set(parts))
    ]
    assert answer("SORT id DESC | LIMIT 40") == whole[:-41:-1]
    assert answer("SORT id | LIMIT 2500") == whole[:2500]
    for limit in (3, len(rows) - 1):
        assert answer(f"LIMIT {limit} | KEEP id") == [[i] for i in ids[:limit]]
    assert answer("WHERE tag IS NULL AND id > 5000 AND part == 1 | KEEP id") == [
        [row["id"]] for row in rows if row["tag"] is None and row["id"] > 5000 and row["part"] == 1
    ]


@pytest.mark.parametrize("seed", range(6))
def test_mixed_deletes_agree_with_the_model(tmp_path, seed):
    model = Model(tmp_path, seed)
    for options in (["--threads", 3], ["--pragma", "disable=all", "--threads", 1]):
        check_model(model, source(str(tmp_path)), *options)


def test_mixed_deletes_in_an_object_store(tmp_path, minio):
    model = Model(tmp_path, 1, "s3a://another-bucket/moved")
    files = filter(lambda path: path.is_file(), tmp_path.rglob("*"))
    minio.put({f"mixed/{file.relative_to(tmp_path)}": file.read_bytes() for file in files})
    check_model(model, source("s3://data/mixed", minio.options))


def test_stale_sizes_in_an_object_store(tmp_path, minio):
    table = TableWriter(tmp_path, SCHEMA, version=3)
    files = [table.data(keys(id=[1, 2, 3])) for _ in range(2)]
    deletes = [
        table.position_deletes([(files[0], [0])]),
        *table.deletion_vectors([(files[1], [2])]),
    ]
    for entry, error in zip(files + deletes, (40, -40, -9, 9), strict=True):
        entry["file_size_in_bytes"] += error
    table.commit(*files, *deletes)
    minio.put({f"stale/{f.relative_to(tmp_path)}": f.read_bytes() for f in tmp_path.glob("*/*")})
    rows = query(source("s3://data/stale", minio.options) + " | KEEP id").rows
    assert rows == [[2], [3], [1], [2]]


def test_five_survive_49995_equality_deletes(tmp_path):
    table = TableWriter(tmp_path, SCHEMA)
    table.commit(table.data(keys(id=range(50_000))))
    table.commit(table.equality_deletes(keys(id=[i for i in range(50_000) if i % 10_000])))
    assert query(f'FROM "{tmp_path}" | KEEP id').rows == [[i * 10_000] for i in range(5)]


def test_a_deleted_null_stays_deleted(tmp_path):
    table = TableWriter(tmp_path, SCHEMA)
    table.commit(table.data(keys(id=[1, 2], tag=[None, ""])))
    table.commit(table.equality_deletes(keys(id=[1, 2], tag=[None, None])))
    assert query(f'FROM "{tmp_path}" | WHERE tag IS NULL').rows == []
    assert query(f'FROM "{tmp_path}" | KEEP id').rows == [[2]]


def test_an_empty_delete_file_deletes_nothing(tmp_path):
    table = TableWriter(tmp_path, SCHEMA)
    table.commit(table.data(keys(id=[1])))
    table.commit(table.equality_deletes(keys(id=[])))
    assert query(f'FROM "{tmp_path}" | KEEP id').rows == [[1]]


def test_deletes_that_their_manifest_does_not_count(tmp_path):
    table = TableWriter(tmp_path, SCHEMA, ("part", "identity"), version=3)
    file = table.data(keys(id=[1, 2, 3]), 7)
    table.commit(file)
    deletes = [table.position_deletes([(file, [0])]), table.equality_deletes(keys(id=[2]), 7)]
    table.commit(*(entry | {"record_count": 0} for entry in deletes))
    for condition in ("true", "part == 7", "part IS NOT NULL"):
        assert query(f'FROM "{tmp_path}" | WHERE {condition} | KEEP id').rows == [[3]]
    table.commit(table.deletion_vectors([(file, [0])])[0] | {"record_count": 0})
    assert "deletion vector" in query_error(f'FROM "{tmp_path}"')


def test_an_empty_vector_deletes_nothing(tmp_path):
    table = TableWriter(tmp_path, SCHEMA, version=3)
    file = table.data(keys(id=[1]))
    table.commit(file, *table.deletion_vectors([(file, [])]))
    assert query(f'FROM "{tmp_path}" | KEEP id').rows == [[1]]


def test_in_one_commit_only_positions_delete(tmp_path):
    table = TableWriter(tmp_path, SCHEMA)
    file = table.data(keys(id=[1, 2, 3]))
    table.commit(file, table.equality_deletes(keys(id=[1])), table.position_deletes([(file, [1])]))
    assert query(f'FROM "{tmp_path}" | KEEP id').rows == [[1], [3]]


def test_a_dropped_column_still_deletes(tmp_path):
    table = TableWriter(tmp_path, SCHEMA)
    table.commit(table.data(keys(id=[1, 2], tag=["a", "b"])))
    first = table.metadata["schemas"][0]
    table.metadata["schemas"].append({**first, "schema-id": 1, "fields": first["fields"][:1]})
    table.metadata["current-schema-id"] = 1
    table.commit(table.equality_deletes(keys(tag=["a"])))
    assert query(f'FROM "{tmp_path}"').rows == [[2]]


def test_counting_opens_no_data_file(tmp_path):
    table = TableWriter(tmp_path, SCHEMA, version=3)
    files = [table.data(keys(id=range(100))) for _ in range(3)]
    table.commit(*files, table.position_deletes([(files[0], [1, 1, 2, 777])]))
    table.commit(*table.deletion_vectors([(files[1], range(100))]))
    for file in files:
        (tmp_path / file["file_path"]).unlink()
    assert query(f'FROM "{tmp_path}" | STATS COUNT(*)').rows == [[198]]
    error = query_error(f'FROM "{tmp_path}"', "--threads", 1)  # several would race to a file
    assert "00001.parquet: there is no such file" in error


BITMAPS = {
    "an array": [0, 7, 65535],
    "the largest array, and a bitset": [*range(0, 8192, 2), *range(65536, 73730, 2)],
    "runs without offsets": [*range(5, 70_000), 131_080],
    "every kind": [3, *range(65536, 90_000, 3), *range(131_000, 200_000), 270_000, 299_999],
}


@pytest.mark.parametrize("name", BITMAPS)
def test_containers_of_a_deletion_vector(tmp_path, name):
    rows = pa.table({"id": pa.arange(0, 300_000)})
    table = TableWriter(tmp_path, rows.schema, version=3)
    file = table.data(rows, use_dictionary=False, column_encoding="DELTA_BINARY_PACKED")
    table.commit(file, *table.deletion_vectors([(file, BITMAPS[name])]))
    left = set(range(len(rows))) - set(BITMAPS[name])
    result = query(f'FROM "{tmp_path}" | STATS COUNT(*), SUM(id), SUM(id * id)')
    assert result.rows == [[len(left), sum(left), sum(n * n for n in left)]]
