"""ORC files that pyarrow writes: types, codecs, versions, pruning and damage."""

import json
import os
import random
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from harness import query, query_error, run, run_query
from pyarrow import orc

DAMAGE_ROUNDS = int(os.environ.get("DAMAGE_ROUNDS", "40"))
CODECS = ["uncompressed", "zlib", "snappy", "lz4", "zstd"]
POINT = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])

# Each is what is stored in two rows, then the type and values that are read.
TYPES = {
    "flag": (pa.array([True, False]), "boolean", [True, False]),
    "tiny": (pa.array([-128, 127], pa.int8()), "integer", [-128, 127]),
    "short": (pa.array([-32768, 5], pa.int16()), "integer", [-32768, 5]),
    "int": (pa.array([-(2**31), 2**31 - 1], pa.int32()), "integer", [-(2**31), 2**31 - 1]),
    "long": (pa.array([-(2**63), 2**63 - 1]), "long", [-(2**63), 2**63 - 1]),
    "float": (pa.array([0.5, float("inf")], pa.float32()), "double", [0.5, "Infinity"]),
    "double": (pa.array([0.1, float("nan")]), "double", [0.1, "NaN"]),
    "money": (pa.array([Decimal("-1.10"), Decimal("2.25")]), "double", [-1.1, 2.25]),
    "huge": (pa.array([Decimal(10**37), Decimal(-1)]), "double", [1e37, -1.0]),
    "text": (pa.array(["", "naïve"]), "keyword", ["", "naïve"]),
    "bytes": (pa.array([b"\xff", b"hello"]), "keyword", ["/w==", "aGVsbG8="]),
    "day": (
        pa.array([date(1, 1, 1), date(2024, 2, 29)]),
        "date",
        ["0001-01-01T00:00:00.000Z", "2024-02-29T00:00:00.000Z"],
    ),
    "moment": (
        pa.array([-1_500_000_001, 2**63 - 1], pa.timestamp("ns", "UTC")),
        "date_nanos",
        ["1969-12-31T23:59:58.499999999Z", "2262-04-11T23:47:16.854775807Z"],
    ),
    "far": (
        pa.array([datetime(2024, 1, 1), datetime(9999, 12, 31, 0, 0, 0, 1)]),
        "date",
        ["2024-01-01T00:00:00.000Z", "9999-12-31T00:00:00.000001Z"],
    ),
    "list": (pa.array([[1, None, 2], []]), "long", [[1, 2], None]),
    "lists": (pa.array([[["a"], None, ["b", "c"]], [["d"]]]), "keyword", [["a", "b", "c"], "d"]),
    "map": (
        pa.array([{1: {"x": None, "tags": ["é"]}, 2: None}, {}], pa.map_(pa.int8(), POINT)),
        "keyword",
        ['{"1":{"x":null,"tags":["é"]},"2":null}', "{}"],
    ),
    "maps": (
        pa.array(
            [[{"t": datetime(9999, 1, 1)}, None, {}], [None]],
            pa.list_(pa.map_(pa.string(), pa.timestamp("us"))),
        ),
        "keyword",
        [['{"t":"9999-01-01T00:00:00.000000000Z"}', "{}"], None],
    ),
}
EVERY_TYPE = pa.table({name: stored.take([0, None, 1]) for name, (stored, _, _) in TYPES.items()})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.orc"


def save(table, path, **options):
    orc.write_table(pa.table(table), path, **options)
    return f'FROM "{path}"'


@pytest.mark.parametrize("version", ["0.11", "0.12"])
@pytest.mark.parametrize("codec", CODECS)
def test_types(path, codec, version):
    options = {"dictionary_key_size_threshold": float(codec in ("zlib", "lz4"))}
    result = query(save(EVERY_TYPE, path, compression=codec, file_version=version, **options))
    assert result.columns == [(name, type_) for name, (_, type_, _) in TYPES.items()]
    expected = [(read[0], None, read[1]) for _, _, read in TYPES.values()]
    assert list(zip(*result.rows, strict=True)) == expected


def test_structs_flatten(path):
    points = [{"x": 1, "tags": ["a", "b"]}, None, {"x": None, "tags": ["c"]}]
    table = {"p": pa.array(points, POINT), "ps": pa.array([points, None, []], pa.list_(POINT))}
    result = query(save(table, path))
    assert [name for name, _ in result.columns] == ["p.x", "p.tags", "ps.x", "ps.tags"]
    assert result.rows == [[1, ["a", "b"], 1, ["a", "b", "c"]], [None] * 4, [None, "c", None, None]]


def test_binary_as_string(path):
    source = save({"b": [b"hello"]}, path)
    assert query(source + ' WITH {"binary_as_string": true}').rows == [["hello"]]


def test_no_rows(path):
    result = query(save(EVERY_TYPE.select(["int", "text"])[:0], path))
    assert (result.columns, result.rows) == ([("int", "integer"), ("text", "keyword")], [])


def test_a_file_of_no_bytes_is_an_empty_bucket(path):
    path.touch()
    save({"n": [1]}, path.with_name("u.orc"))
    result = query(f'FROM "{path.parent}"')
    assert (result.rows, result.warnings) == ([[1]], [f"{path} is empty, so it gives no rows"])


# ---- Pruning

ROWS = 60_000
GROUP = 1000


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    """In order of `id` and `at`. The other columns have bloom filters and no order."""
    ids = np.arange(ROWS)
    keys = np.random.default_rng(1).permutation(ROWS) * 2
    table = {
        "id": ids,
        "at": pa.array(1_700_000_000_000_000_001 + ids * 10**9, pa.timestamp("ns")),
        "key": keys,
        "name": [f"name é {key}" for key in keys],
        "real": keys + 0.5,
        "day": pa.array(keys.astype("int32"), pa.date32()),
        "seen": pa.array((keys + 10**6) * 10**9, pa.timestamp("ns")),
    }
    path = tmp_path_factory.mktemp("orc") / "events.orc"
    options = {"bloom_filter_columns": [3, 4, 5, 6, 7], "bloom_filter_fpp": 1e-5}
    source = save(table, path, stripe_size=1 << 19, row_index_stride=GROUP, **options)
    assert orc.ORCFile(path).nstripes > 2
    return source


def test_stripes_and_row_groups_are_skipped(events):
    text = f"{events} | WHERE id == 33333 | KEEP at"
    result = query(text)
    assert result.rows == [["2023-11-15T07:28:53.000000001Z"]]
    profile = result.profile
    assert profile["row_groups_skipped_by_statistics"] == profile["row_groups_total"] - 1
    assert profile["rows_read"] <= GROUP
    assert profile["rows_skipped_by_page_index"] > 0
    unpruned = query(text, "--pragma", "disable=all")
    assert (unpruned.rows, unpruned.profile["rows_read"]) == (result.rows, ROWS)


def test_a_file_is_skipped(events):
    result = query(f'{events} | WHERE at < "2020-01-01" | STATS COUNT(*)')
    assert (result.rows, result.profile["row_groups_read"]) == ([[0]], 0)


@pytest.mark.parametrize(
    ("column", "present", "absent"),
    [
        ("key", "50000", "50001"),
        ("name", '"name é 50000"', '"name é 50001"'),
        ("real", "50000.5", "50001.5"),
        ("day", '"2106-11-24"', '"2106-11-25"'),
        ("seen", '"1970-01-13T03:40:00Z"', '"1970-01-13T03:40:01Z"'),
    ],
)
def test_bloom_filters(events, column, present, absent):
    found = query(f"{events} | WHERE {column} == {present} | KEEP key")
    assert found.rows == [[50000]]
    assert found.profile["rows_read"] <= GROUP
    missed = query(f"{events} | WHERE {column} == {absent} | KEEP key")
    assert missed.rows == []
    assert missed.profile["row_groups_skipped_by_bloom_filter"] == found.profile["row_groups_total"]


def test_statistics_answer_aggregates(events):
    result = query(f"{events} | STATS COUNT(*), COUNT(key), MAX(id), MIN(name), MIN(real), MIN(at)")
    assert result.rows == [
        [ROWS, ROWS, ROWS - 1, "name é 0", 0.5, "2023-11-14T22:13:20.000000001Z"]
    ]
    assert result.profile["rows_read"] == 0


def test_bounds_that_do_not_hold(path):
    """A NaN first in a row group, and a NUL inside a string, mislead the writer."""
    table = {"x": [1.0, 2.0, float("nan"), 9.0], "s": ["a\0m", "a\0z", "a\0m", "a\0b"]}
    source = save(table, path, row_index_stride=2, batch_size=2)
    assert query(f"{source} | WHERE x == 9 | KEEP x").rows == [[9.0]]
    assert query(f"{source} | STATS MIN(s), MAX(s)").rows == [["a\0b", "a\0z"]]


def test_memory_does_not_grow_with_a_stripe(path):
    def peak(rows):
        numbers = np.random.default_rng(2).integers(0, 2**62, rows)
        source = save(
            {"n": numbers, "s": pa.array(numbers).cast("string")}, path, compression="lz4"
        )
        text = f"{source} | STATS MAX(n % 7), SUM(LENGTH(s))"
        return query(text, "--threads", 1).profile["peak_memory"]

    assert peak(1_000_000) < 1.2 * peak(100_000)


# ---- Damage


def test_what_is_no_orc_file(path):
    path.write_text("a,b\n1,2\n")
    assert "t.orc: it is not an ORC file" in query_error(f'FROM "{path}"')
    save(EVERY_TYPE, path)
    piped = run('FROM "-" WITH {"format": "orc"}', stdin=path.read_bytes())
    assert (piped.returncode, "pipe" in piped.stderr) == (1, True)


def test_cut_files(path):
    source = save(EVERY_TYPE, path)
    data = path.read_bytes()
    for size in (3, 4, 20, len(data) // 2, len(data) - 30, len(data) - 1):
        path.write_bytes(data[:size])
        assert "t.orc" in query_error(source)
    path.write_bytes(data[:3] + data[40:])
    assert "t.orc" in query_error(source)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"file_version": "0.11"},
        {"dictionary_key_size_threshold": 1.0, "bloom_filter_columns": [1]},
        {"compression": "snappy"},
    ],
    ids=json.dumps,
)
def test_damaged_files(path, options):
    """ORC has no checksums, so a file may still read. If not, the error names it."""
    rng = random.Random(json.dumps(options))
    rows = 2400
    table = EVERY_TYPE.take([rng.randrange(3) for _ in range(rows)])
    table = table.add_column(0, "id", pa.array(range(rows)))
    source = save(table, path, row_index_stride=1100, **options)
    data = path.read_bytes()
    refused = 0
    for _ in range(DAMAGE_ROUNDS):
        damaged = bytearray(data)
        for _ in range(rng.choice([1, 4])):
            place = rng.choice([rng.randrange(len(data)), rng.randrange(-2000, 2000)])
            damaged[place] = rng.choice([0, 255, rng.randrange(256)])
        path.write_bytes(damaged)
        done = run_query(source + rng.choice(["", " | WHERE id IN (1500, 2300)"]))
        if done.returncode:
            assert "t.orc" in done.stderr, done.stderr
            refused += 1
    assert refused
