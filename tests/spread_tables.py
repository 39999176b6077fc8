"""One table as many files of each format, and queries that are awkward to distribute."""

import gzip
import json
import math

import pyarrow as pa
import pyarrow.csv
import pyarrow.ipc
import pyarrow.orc
import pyarrow.parquet as pq
from varied_rows import varied_rows

from bench.iceberg_writer import TableWriter

ROWS = 24_000
STRATEGIES = ["adaptive", "coordinator_only", "round_robin", "weighted_round_robin"]
FLAT = ["id", "small", "medium", "real", "path"]

# $t is the table and $d a lookup table. Groups are sorted, since their order is not promised.
ON_ANY_FORMAT = [
    "FROM $t | WHERE medium < 40 | KEEP id, path, real",
    "FROM $t | STATS COUNT(*), SUM(medium), AVG(real), MIN(path) BY small | SORT small",
    "FROM $t | SORT small DESC | LIMIT 50",
    "FROM $t | WHERE small == 2 | LIMIT 2500 | KEEP id",
]
ON_PARQUET = [
    "FROM $t",
    "FROM $t | STATS COUNT(*), MIN(id), MAX(id)",
    "FROM $t | EVAL one = 1 | KEEP one | LIMIT 9000 | STATS SUM(one)",
    "FROM $t | WHERE id >= 7000 AND id < 9100 | STATS COUNT(*), MAX(huge)",
    "FROM $t | STATS COUNT_DISTINCT(path), COUNT_DISTINCT(many), SUM(wide / 100000)",
    "FROM $t | STATS STD_DEV(medium), WEIGHTED_AVG(id, medium), ABSENT(word)",
    "FROM $t | STATS MEDIAN(real), PERCENTILE(real, 99), MEDIAN_ABSOLUTE_DEVIATION(many)",
    "FROM $t | STATS m = MEDIAN(medium), d = COUNT_DISTINCT(word) BY many, flag | SORT many, flag",
    "FROM $t | STATS PERCENTILE(real, 10) BY word | SORT word",
    'FROM $t | STATS VALUES(word), VALUES(many), TOP(real, 3), TOP(id, 2, "asc", path) BY small'
    " | SORT small",
    "FROM $t | STATS FIRST(many, id), LAST(word, id), MAX(word) BY medium | SORT medium",
    "FROM $t | STATS s = SUM(small) WHERE flag BY id, path | SORT s DESC, id | LIMIT 30",
    "FROM $t | STATS n = COUNT(*) BY path | WHERE n > 6 | STATS COUNT(*), MAX(path) BY n | SORT n",
    "FROM $t | STATS BY word, flag | SORT word, flag",
    "FROM $t | WHERE medium % 2 == 2 | STATS COUNT(*), SUM(real), MEDIAN(id), VALUES(word)",
    "FROM $t | SORT flag, small | KEEP id",
    "FROM $t | LIMIT 3 BY small, flag | KEEP id",
    'FROM $t | MV_EXPAND many | WHERE many == 7 | DISSECT path "/a/%{x}/%{rest}" | KEEP id, rest',
    "FROM $t | LOOKUP JOIN $d ON small | STATS COUNT(*), SUM(medium) BY label | SORT label",
    "FROM $t | INLINE STATS top = MAX(medium) BY small | WHERE medium == top | KEEP id, top",
    "FROM $t | FORK (STATS n = COUNT(word)) (WHERE medium == 9 | KEEP id) (SORT real | LIMIT 2)",
    "FROM (FROM $t | WHERE id < 3), (FROM $t | SORT id DESC | LIMIT 2) | KEEP id, word",
    "FROM $t METADATA _file.path, _file.size | STATS COUNT(*) BY _file.path, _file.size, part"
    " | SORT _file.path",
    "FROM $t | WHERE part == 3 | EVAL q = medium / small | STATS SUM(q)",
    "FROM $t | EVAL now = NOW() | STATS COUNT_DISTINCT(now)",
    "SELECT small, count(*) AS n FROM $t WHERE path LIKE '%//%' OR id > 5 GROUP BY 1 ORDER BY 1",
    "FROM $t | STATS n = COUNT(*) BY id % 1000 | LIMIT 5 | KEEP n",
    "FROM $t | STATS COUNT_DISTINCT(path, 100), COUNT_DISTINCT(id, 1000) BY small | SORT small",
    'FROM $t | EVAL ip = CONCAT("1.2.3.", (id % 3)::keyword)::ip, none = null,'
    ' v = CONCAT("1.", (id % 2)::keyword)::version, zero = CASE(flag, 0.0, -0.0 * id)'
    " | STATS MAX(id::date_nanos), MAX(none) BY ip, v, none, zero | SORT ip, v | DROP zero",
    "FROM $t | LOOKUP JOIN $d ON small | INLINE STATS n = COUNT(*) BY label"
    " | FORK (STATS n = SUM(n)) (SORT id, label | LIMIT 2 | KEEP n)",
    "SELECT count(*) FROM $t GROUP BY id % 1000 LIMIT 5 OFFSET 997",
    "SELECT id FROM $t WHERE small = 1 LIMIT 10 OFFSET 2000",
]


def write_iceberg(folder, rows):
    table = TableWriter(folder, rows.schema, None, None, 2, "deflate")
    for first in range(0, ROWS, 8000):
        files = [table.data(rows.slice(start, 2000)) for start in range(first, first + 8000, 2000)]
        table.commit(*files)
    table.commit(table.position_deletes([(files[1], range(0, 2000, 3))]))
    table.commit(table.equality_deletes(pa.table({"id": [5, 9000, 23999]})))
    table.save()


def write_tables(folder):
    """The quoted name of each. Files differ in size."""
    rows = varied_rows(ROWS, seed=5)
    ends = [0, 100, 9000, 9500, 14000, 14001, 20000, ROWS]
    for number, (first, end) in enumerate(zip(ends, ends[1:])):
        some = rows.slice(first, end - first)
        flat = some.select(FLAT)
        part = folder / "parquet" / f"part={number}"
        part.mkdir(parents=True)
        pq.write_table(some, part / "rows.parquet", row_group_size=1500)
        pyarrow.orc.write_table(flat, folder / f"{number}.orc", stripe_size=20_000, batch_size=1000)
        pyarrow.csv.write_csv(flat, folder / f"{number}.csv")
        lines = "".join(json.dumps(row) + "\n" for row in flat.to_pylist())
        (folder / f"{number}.ndjson.gz").write_bytes(gzip.compress(lines.encode(), 1))
        with pyarrow.ipc.new_file(folder / f"{number}.arrow", flat.schema) as writer:
            writer.write_table(flat)
    write_iceberg(folder / "iceberg", rows.select(FLAT))
    (folder / "labels.tsv").write_text("small\tlabel\n-3\tlow\n0\tzero\n0\tnought\n3\thigh\n")
    names = {kind: f"*.{kind}" for kind in ["orc", "csv", "ndjson.gz", "arrow"]}
    names |= {"parquet": "parquet", "iceberg": "iceberg", "labels": "labels.tsv"}
    return {kind: f'"{folder}/{name}"' for kind, name in names.items()}


CASES = [("parquet", text) for text in ON_PARQUET] + [
    (kind, text)
    for kind in ["parquet", "orc", "csv", "ndjson.gz", "arrow", "iceberg"]
    for text in ON_ANY_FORMAT
]


def spell(text, tables, kind):
    return text.replace("$t", tables[kind]).replace("$d", tables["labels"])


def alike(a, b):
    """Equal, but for the last digits of a double."""
    if isinstance(a, list) and isinstance(b, list):
        return a == b or (len(a) == len(b) and all(map(alike, a, b)))
    return a == b or (isinstance(a, float) and math.isclose(a, b, rel_tol=1e-12))


def was_distributed(profile):
    return any(step["operator"] == "Exchange" for step in profile["operators"])


def slowed(width):
    """Commands that hash each row `width` cubed times, and keep it once. 1,000 takes for ever."""
    fan = f'SPLIT(CONCAT("a", REPEAT(",b", {width} - 1)), ",")'
    spread = " | ".join(f"EVAL {name} = {fan} | MV_EXPAND {name}" for name in "xyz")
    hashed = "SHA256(CONCAT(x, y, z, id::keyword))"
    return f'{spread} | WHERE {hashed} == SHA256(CONCAT("aaa", id::keyword))'


def write_catalog(path, **datasets):
    """The option that names it."""
    path.write_text(json.dumps({"datasets": datasets}))
    return ["--catalog", path]
