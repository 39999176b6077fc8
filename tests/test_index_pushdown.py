"""What a cluster takes over gives the answers of a scan, and of the same rows in Parquet."""

import random
import struct
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query, run, seeds

NOTHING = "disable=skip_by_query,delegate_top,delegate_stats,limit_scan,read_doc_values"
WORDS = ["", "a", "ab", "B", "b", "é]", "longer than eight", "𝄞𝄞𝄞𝄞𝄞"]
START = datetime(1969, 11, 20, tzinfo=UTC)

COLUMNS = {
    "id": ({"type": "long"}, pa.int64()),
    "small": ({"type": "byte"}, pa.int32()),
    "big": ({"type": "long"}, pa.int64()),
    "real": ({"type": "double"}, pa.float64()),
    "single": ({"type": "float"}, pa.float32()),
    "flag": ({"type": "boolean"}, pa.bool_()),
    "at": ({"type": "date"}, pa.timestamp("ms", "UTC")),
    "word": ({"type": "keyword"}, pa.string()),
    "short": ({"type": "keyword", "ignore_above": 8}, pa.string()),
    "cased": ({"type": "keyword", "normalizer": "lowercase"}, pa.string()),
    "prose": ({"type": "text"}, pa.string()),
    "tags": ({"type": "keyword"}, pa.list_(pa.string())),
    "counts": ({"type": "integer"}, pa.list_(pa.int32())),
}


def make_row(chance, number):
    row = {
        "small": chance.randint(-3, 3),
        "big": 2**53 + chance.randint(-3, 3),
        "real": chance.choice([-0.0, 0.0, 0.1, -2.5, 1e300]),
        "single": struct.unpack("f", struct.pack("f", chance.choice([0.1, 0.5, -0.3])))[0],
        "flag": chance.random() < 0.5,
        "at": START + timedelta(hours=chance.randint(0, 2400), milliseconds=chance.randint(0, 1)),
        **{name: chance.choice(WORDS) for name in ("word", "short", "cased", "prose")},
        "tags": chance.sample(WORDS, chance.randint(0, 3)),
        "counts": chance.choices(range(4), k=chance.randint(0, 3)),
    }
    return {"id": number, **{name: value for name, value in row.items() if chance.random() < 0.85}}


@pytest.fixture(scope="module")
def ways(opensearch, tmp_path_factory):
    """Gives the answers to some commands: pushed down, scanned, and from Parquet."""
    chance = random.Random(0)
    rows = [make_row(chance, number) for number in range(400)]
    documents = [{**row, "at": row["at"].isoformat()} if "at" in row else row for row in rows]
    properties = {name: mapping for name, (mapping, _) in COLUMNS.items()}
    opensearch.create("varied-1", properties, documents[:300], 3)
    opensearch.create("varied-2", properties, documents[300:], 2)
    path = tmp_path_factory.mktemp("varied") / "rows.parquet"
    schema = pa.schema([(name, kind) for name, (_, kind) in COLUMNS.items()])
    pq.write_table(pa.Table.from_pylist(rows, schema), path)

    def answer(commands):
        text, cluster = (
            f'FROM varied-* WITH {{"page_size": 60}} | {commands}',
            ("--es", opensearch.url),
        )
        return [
            query(text, *cluster),
            query(text, *cluster, "--pragma", NOTHING),
            query(f'FROM "{path}" | {commands}'),
        ]

    return answer


CONSTANTS = {
    "small": ["0", "2", "1000", "1.5"],
    "big": ["9007199254740993", "9007199254740992"],
    "real": ["0.0", "-0.0", "0.1", "1e300"],
    "single": ["0.1", "0.5", "0.10000000149011612", "1e300", "-0.3"],
    "at": ['"1970-01-01"', '"1969-12-01T05:00:00.001Z"', '"1970-01-20T10:00:00Z"'],
    "counts": ["1", "3"],
    **{
        name: [f'"{word}"' for word in WORDS]
        for name in ("word", "short", "cased", "prose", "tags")
    },
}


def condition(chance, depth=0):
    if depth < 2 and chance.random() < 0.45:
        left, right = condition(chance, depth + 1), condition(chance, depth + 1)
        return f"{chance.choice(['', 'NOT '])}({left} {chance.choice(['AND', 'OR'])} {right})"
    name = chance.choice(list(CONSTANTS))
    one, two = chance.choices(CONSTANTS[name], k=2)
    forms = [f"{name} {sign} {one}" for sign in ("==", "!=", "<", "<=", ">", ">=")]
    forms += [f"{name} IS NULL", f"{name} IS NOT NULL", f"{name} IN ({one}, {two})", "flag"]
    return chance.choice([*forms, f'{name} LIKE "l*"'] if one[0] == '"' and name != "at" else forms)


def ending(chance):
    names = chance.sample([name for name in COLUMNS if name != "id"], 2)
    if chance.random() < 0.5:
        ways = ["", " DESC", " NULLS FIRST", " DESC NULLS LAST"]
        keys = ", ".join(name + chance.choice(ways) for name in names[: chance.randint(1, 2)])
        return f"SORT {keys}, id | LIMIT {chance.choice([3, 150])} | KEEP id"
    buckets = ["BUCKET(at, 1 month)", "DATE_TRUNC(1 week, at)", "BUCKET(at, 7 hours)"]
    key = chance.choice([names[0], chance.choice(buckets)])
    measures = ["COUNT(*)", f"COUNT({names[1]})", "SUM(small)", "AVG(counts)", "MIN(at)"]
    measures += ["MAX(single)", "MAX(big)", "MIN(counts)", "SUM(id)"]
    stats = "STATS " + ", ".join(chance.sample(measures, 2))
    return stats if chance.random() < 0.3 else f"{stats} BY k = {key} | SORT k"


@pytest.mark.parametrize("seed", seeds(25))
def test_random_queries(ways, seed):
    chance = random.Random(seed)
    filtered = f"WHERE {condition(chance)}"
    for commands in (
        f"{filtered} | SORT id | KEEP id",
        f"{filtered} | {ending(chance)}",
        ending(chance),
    ):
        pushed, scanned, from_file = ways(commands)
        assert pushed.rows == scanned.rows == from_file.rows, commands
        assert pushed.columns == scanned.columns, commands


@pytest.mark.parametrize(
    "test", ['word != "a"', "flag != true", 'short NOT IN ("a", "b")', "real != 0.0"]
)
def test_filters_of_a_result_in_arrow(opensearch, ways, test):
    commands = f"WHERE {test} | SORT id | KEEP id"
    done = run(
        "--es", opensearch.url, "--format", "arrow", f"FROM varied-* | {commands}", binary=True
    )
    ids = pa.ipc.open_stream(done.stdout).read_all()["id"].to_pylist()
    assert [[each] for each in ids] == ways(commands)[-1].rows


@pytest.mark.parametrize(
    ("commands", "most_rows"),
    [
        ("STATS COUNT(*)", 1),
        ("WHERE small > 0 | STATS AVG(id), MAX(at), COUNT(word)", 1),
        ("STATS n = COUNT(*), SUM(counts) BY tags, flag | SORT tags, flag", 30),
        ("STATS n = COUNT(*) BY day = BUCKET(at, 1 month) | SORT day", 110),
        ("WHERE id > 395 | SORT id | KEEP id", 4),
        ('WHERE word == "a" | SORT at DESC, id | LIMIT 2 | KEEP id', 120),
    ],
)
def test_the_cluster_does_the_work(ways, commands, most_rows):
    pushed, scanned, from_file = ways(commands)
    assert pushed.rows == scanned.rows == from_file.rows
    assert pushed.profile["rows_read"] <= most_rows
    assert scanned.profile["rows_read"] == 400


def test_values_that_a_cluster_sorts_otherwise(opensearch):
    properties = {"n": {"type": "integer"}, "x": {"type": "double"}, "id": {"type": "long"}}
    documents = [{"id": 0, "n": 2**31 - 1, "x": 0.0}, {"id": 1, "x": -0.0}]
    opensearch.create("extremes", properties, documents)
    for keys, first in [("n DESC", 1), ("x, id", 0)]:
        text = f"FROM extremes | SORT {keys} | LIMIT 1 | KEEP id"
        assert query(text, "--es", opensearch.url).rows == [[first]]


@pytest.mark.parametrize(
    "commands",
    [
        "STATS n = COUNT(*) BY id | LIMIT 7 | STATS SUM(n)",
        "LIMIT 70 | STATS COUNT(*)",
        "KEEP id | FORK (SORT id DESC | LIMIT 2) (STATS id = COUNT(*)) | SORT id",
    ],
)
def test_commands_around_what_the_cluster_does(ways, commands):
    pushed, scanned, from_file = ways(commands)
    assert pushed.rows == scanned.rows == from_file.rows


def test_a_join_and_an_offset(opensearch, ways):
    expected = ways("WHERE id IN (4, 5) | SORT id | KEEP id, word")[-1].rows
    for text in (
        "ROW id = [4, 5]::long | MV_EXPAND id | LOOKUP JOIN varied-1 ON id | KEEP id, word",
        'SELECT id, word FROM "varied-*" ORDER BY id LIMIT 2 OFFSET 4',
    ):
        assert query(text, "--es", opensearch.url).rows == expected


def test_a_document_counts_once_whatever_its_doc_count(opensearch):
    opensearch.create("rolled", {"k": {"type": "keyword"}}, [{"k": "a", "_doc_count": 5}] * 2)
    assert query("FROM rolled | STATS COUNT(*) BY k", "--es", opensearch.url).rows == [[2, "a"]]


def test_groups_beyond_one_page(opensearch):
    opensearch.create("groups", {"k": {"type": "long"}}, ({"k": n % 9000} for n in range(9500)), 2)
    text = "FROM groups | STATS n = COUNT(*) BY k | STATS COUNT(*) BY n | SORT n"
    result = query(text, "--es", opensearch.url)
    assert (result.rows, result.profile["rows_read"]) == ([[8500, 1], [500, 2]], 9000)


@pytest.fixture(scope="module")
def search(opensearch):
    """Words are split at spaces alone, and keep their case: no scan would find the same."""
    properties = {"n": {"type": "long"}, "t": {"type": "text", "analyzer": "whitespace"}}
    properties["k"] = {"type": "keyword"}
    texts = ["Fox jumps", "fox-hole deep", "the fox jumps", None]
    documents = [{"n": n, "t": text, "k": text} for n, text in enumerate(texts)]
    opensearch.create("searched", properties, documents, 2)
    return lambda commands: query(f"FROM searched | {commands}", "--es", opensearch.url).rows


@pytest.mark.parametrize(
    ("test", "found"),
    [
        ('MATCH(t, "fox")', [2]),
        ('NOT t : "fox"', [0, 1, 3]),
        ('t : "Fox" OR LENGTH(t) == 13 AND n % 2 == 1', [0, 1]),
        ('MATCH(t, "the jumps", {"operator": "and"})', [2]),
        ('MATCH_PHRASE(t, "fox jumps")', [2]),
        ('k : "fox"', []),
        ('KQL("t:fox-h* or (n < 1 and not k:fox)")', [0, 1]),
        ('KQL("deep")', [1]),
        ('KQL("k:the* or not t:*")', [2, 3]),
        ('t : "\\"}} or *"', []),
    ],
)
def test_the_cluster_decides_searches(search, test, found):
    assert search(f"WHERE {test} | SORT n | KEEP n") == [[n] for n in found]
    assert search(f"WHERE {test} | STATS COUNT(*)") == [[len(found)]]
    assert search(f"STATS COUNT(*) WHERE {test}") == [[len(found)]]
