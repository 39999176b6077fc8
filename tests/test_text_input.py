"""What CSV and NDJSON share: compression, pipes, late surprises and error modes."""

import bz2
import gzip
import io
import lzma
import random
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query, query_error, run_query
from text_files import Folder, column, names, source, types

PAST_THE_SAMPLE = 40_000
CODECS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}


@pytest.fixture
def csv(tmp_path):
    return Folder(tmp_path, "data.csv")


@pytest.fixture
def ndjson(tmp_path):
    return Folder(tmp_path, "data.ndjson")


def numbered_rows(count):
    return ("n,word\n" + "".join(f"{i},w{i * 7919 % 10007}\n" for i in range(count))).encode()


@pytest.mark.parametrize("codec", CODECS)
def test_every_member_is_read(csv, codec):
    data = b"".join(map(CODECS[codec], [b"a\n1\n", b"", b"2\n", b"3\n"]))
    assert column(csv.read(data, name=f"t.csv.{codec}")) == [1, 2, 3]


@pytest.mark.parametrize("codec", CODECS)
def test_long_compressed_file(csv, codec):
    data = CODECS[codec](numbered_rows(100_000))
    name = f"t.csv.{codec}"
    assert csv.read(data, "| STATS COUNT(*), SUM(n)", name).rows == [[100_000, 4_999_950_000]]
    for cut in (len(data) // 2, len(data) - 1):
        assert "is cut short" in csv.refuse(data[:cut], "| STATS COUNT(*)", name)
    assert "other bytes follow" in csv.refuse(data + b"1,w\n", "| STATS COUNT(*)", name)


def test_gzip_members_with_names_across_reads(csv):
    data = io.BytesIO()
    for number in range(3000):
        with gzip.GzipFile("long-name" * 9, "wb", fileobj=data) as member:
            member.write(f"{number}\n".encode() if number else b"n\n")
    result = csv.read(data.getvalue() + bytes(100), "| STATS COUNT(*), MAX(n)", "t.csv.gz")
    assert result.rows == [[2999, 2999]]


def test_folder_of_compressed_files(csv):
    for number, count in enumerate([3000, 0, 5, 3000]):
        csv.write(gzip.compress(numbered_rows(count)), f"{number}.csv.gz")
    result = query(source(csv.path, target_split_size=1000) + " | KEEP n", "--threads", 3)
    assert column(result) == [*range(3000), *range(5), *range(3000)]


def test_gzip_checksum(csv):
    data = bytearray(gzip.compress(b"a\n1\n"))
    data[-6] ^= 1
    assert "t.csv.gz" in csv.refuse(bytes(data), name="t.csv.gz")


def test_other_formats_are_named(csv, ndjson):
    archive, parquet = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("a.csv", "a\n1\n")
    pq.write_table(pa.table({"a": [1]}), parquet)
    for folder in (csv, ndjson):
        assert "ZIP" in folder.refuse(archive.getvalue())
        assert "Parquet" in folder.refuse(parquet.getvalue())
        assert "xz" in folder.refuse(lzma.compress(b"a\n1\n"))
        assert "LZ4" in folder.refuse(pa.compress(b"a\n1\n", "lz4", asbytes=True))


def test_empty_files(csv, ndjson):
    assert csv.read("", "| STATS COUNT(*)").rows == [[0]]
    assert csv.read("a,b\n", "| STATS COUNT(a)").rows == [[0]]
    assert ndjson.read("", "| STATS COUNT(*)").rows == [[0]]
    assert ndjson.read("[ ]", "| STATS COUNT(*)").rows == [[0]]


# ---- After the sample


@pytest.mark.parametrize(
    ("usual", "late", "kind", "largest"),
    [
        ("1", "1.5", "double", 1.5),
        ("7", "3000000000", "long", 3_000_000_000),
        ("7", "x", "keyword", "x"),
        ("0", "007", "keyword", "007"),
        ("", "5", "integer", 5),
        ("0.5", "9007199254740993", "keyword", "9007199254740993"),
        ("2024-01-01", "2024-01-01T00:00:00.000001Z", "date", "2024-01-01T00:00:00.000001Z"),
        ("01/02/2024", "13/02/2024", "date", "2024-02-13T00:00:00.000Z"),
    ],
)
@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_late_value_widens_its_column(csv, usual, late, kind, largest, name):
    data = ("k,v\n" + f"k,{usual}\n" * PAST_THE_SAMPLE + f"k,{late}\n").encode()
    result = csv.read(gzip.compress(data) if name.endswith("gz") else data, "| STATS MAX(v)", name)
    assert (types(result), result.rows) == ([kind], [[largest]])
    assert len(result.warnings) == (late == "x")


@pytest.mark.parametrize(
    ("usual", "late", "condition"),
    [
        ("7", "1.5", "v == 1.5"),
        ("7", "3000000001", "v > 3000000000"),
        ("7", "1.5", "v IN (1.5, 2.5)"),
        ("null", "5", "v == 5"),
        ("null", "5", "v + 1 IS NOT NULL"),
        ("null", '"x"', 'v LIKE "x*"'),
        ("7", "[1,2]", "MV_COUNT(v) == 2"),
    ],
)
def test_filter_finds_the_late_value(ndjson, usual, late, condition):
    text = f'{{"v":{usual}}}\n' * 20_480 + f'{{"v":{late}}}\n'
    assert ndjson.read(text, f"| WHERE {condition} | STATS COUNT(*)").rows == [[1]]


@pytest.mark.parametrize("count", [100, PAST_THE_SAMPLE])
def test_late_key(ndjson, count):
    text = '{"a":1}\n' * count + '{"a":2,"b":"new"}\n'
    assert ndjson.read(text).rows[-1] == [2, "new"]
    assert ndjson.read(text, "| SORT a DESC | LIMIT 1").rows == [[2, "new"]]
    assert ndjson.read(text, "| STATS COUNT(b)").rows == [[1]]


def test_files_that_drift(csv):
    csv.write("a,c\n1,\n", "1.csv")
    csv.write("a,b,c\n2,1,5\n", "2.csv")
    result = query(source(csv.path / "*.csv") + " | KEEP a, b, c")
    assert (types(result), result.rows) == (["integer"] * 3, [[1, None, None], [2, 1, 5]])


# ---- Pipes


def test_standard_input():
    total = source("-", format="csv", schema_sample_size=10) + " | STATS COUNT(*), SUM(n)"
    data = numbered_rows(100_000)
    for piped in (data, gzip.compress(data)):
        assert query(total, stdin=piped).rows == [[100_000, 4_999_950_000]]
    assert names(query(source("-", format="ndjson"), stdin='{"a":1}\n{"b":2}')) == ["a", "b"]


@pytest.mark.parametrize(
    ("late", "message"),
    [
        ('{"a":1.5}', "column [a]: [1.5] is not of type integer"),
        ('{"a":[1,2]}', "column [a]: several values"),
        ('{"b":1}', "key [b] is not in the first rows"),
    ],
)
def test_surprise_in_a_pipe(late, message):
    text = '{"a":1}\n' * PAST_THE_SAMPLE + late
    error = query_error(source("-", format="ndjson", schema_sample_size=10), stdin=text)
    assert f"line {PAST_THE_SAMPLE + 1}, {message}" in error and "schema_sample_size" in error
    assert len(query(source("-", format="ndjson"), stdin=text).rows) == PAST_THE_SAMPLE + 1


# ---- Error modes

FAULTY = "id:i,n:i\n1,10\n2,x\n3\n4,40\n5,y\n"


@pytest.mark.parametrize("split_size", [3, 1000])
def test_skip_row_whatever_the_query_loads(csv, split_size):
    result = csv.read(FAULTY, "| KEEP id", error_mode="skip_row", target_split_size=split_size)
    assert column(result) == [1, 4]
    (warning,) = result.warnings
    assert "data.csv: 3 malformed rows were skipped, the first at line 3, column [n]" in warning


def test_null_field(csv, ndjson):
    result = csv.read(FAULTY, error_mode="null_field")
    assert result.rows == [[1, 10], [2, None], [4, 40], [5, None]]
    assert "1 malformed row was skipped, at line 4" in result.warnings[0]
    assert "2 values were read as null, the first at line 3" in result.warnings[1]
    catalog = ndjson.catalog('{"n":[1,"x",2]}\n{"n":["y"]}', {"n": "long"}, error_mode="null_field")
    assert query("FROM data", *catalog).rows == [[[1, 2]], [None]]


def test_caps_on_errors(csv):
    assert "max_errors (2)" in csv.refuse(FAULTY, error_mode="skip_row", max_errors=2)
    assert "3 errors in 5 rows" in csv.refuse(FAULTY, error_mode="skip_row", max_error_ratio=0.5)
    allowed = csv.read(FAULTY, error_mode="skip_row", max_errors=3, max_error_ratio=0.6)
    assert len(allowed.rows) == 2
    assert "error_mode" in csv.refuse(FAULTY, max_errors=2)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_line_of_a_late_fault(csv, name):
    data = numbered_rows(100_000) + b"1,2,3\n"
    error = csv.refuse(
        gzip.compress(data) if name.endswith("gz") else data, "| STATS COUNT(*)", name
    )
    assert name in error and "line 100002, " in error


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.ndjson", "t.json", "t.csv.gz", "t.csv.zst"])
def test_damage_is_an_error_or_an_answer(csv, name):
    record = b'{"a":[1,-2.5e3,{"b":"x\\n\xc3\xa9"}],"c":{"d":true,"e":null},"t":"2024-01-31"}'
    table = b"a,b,c\n" + b'1.5,"x ""y""\n\xc3\xa9",31/01/2024 3:04 PM\r\n' * 20
    sound = {
        "csv": table,
        "tsv": table.replace(b",", b"\t"),
        "ndjson": b"\n".join([record] * 20),
        "json": b"[" + b",\n".join([record] * 20) + b"]",
        "gz": CODECS["gz"](table),
        "zst": CODECS["zst"](table),
    }[name.split(".")[-1]]
    rng = random.Random(name)
    for _ in range(25):
        data = bytearray(sound)
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(data))
            data[at : at + rng.choice([0, 1, 9])] = rng.choices(b'"\\{}[],:\n\r\0\xff 0', k=2)
        options = {
            "error_mode": rng.choice(["fail_fast", "skip_row", "null_field"]),
            "target_split_size": rng.choice([7, 100, 10_000]),
            "schema_sample_size": rng.choice([1, 100]),
        }
        done = run_query(source(csv.write(bytes(data), name), **options))
        assert done.returncode == 0 or (done.returncode == 1 and name in done.stderr), done.stderr
