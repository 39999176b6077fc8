"""Whichever allocation fails, a query says that memory ran out, or gives its whole answer.

A sample runs under the sanitizers. With $ESQLAKE_ALLOCATIONS=all every allocation fails in turn,
in any build, also for remote sources and each query in queries/.
"""

import bz2
import gzip
import os
import re
import subprocess

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
from harness import BINARY, DATA, SANITIZED, check_health
from remote_files import ranged
from test_queries import FILES, read_cases
from varied_rows import varied_rows

from bench.iceberg_writer import TableWriter
from loopback.esqlake import serving

EVERY = os.environ.get("ESQLAKE_ALLOCATIONS") == "all"
SAMPLE = 12

pytestmark = pytest.mark.skipif(not (SANITIZED or EVERY), reason="only a sanitizer sees leaks")
not_in_the_sample = pytest.mark.skipif(not EVERY, reason="too slow")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("allocations")
    large = varied_rows(30_000, 1)
    pq.write_table(large, folder / "large.parquet", row_group_size=10_000)
    rows = large.slice(0, 200).drop_columns(["huge", "wide"])
    pairs = pa.array([{"k": [n]} for n in range(200)], pa.map_(pa.string(), pa.list_(pa.int32())))
    nested = rows.append_column("pairs", pairs)
    for codec in ("snappy", "zstd", "gzip", "brotli", "lz4"):
        pq.write_table(
            nested,
            folder / f"{codec}.parquet",
            compression=codec,
            use_dictionary=["word"],
            max_rows_per_page=64,
            write_page_index=True,
            bloom_filter_options={"path": {"ndv": 200}},
        )
    for codec in ("zlib", "zstd"):
        options = {"compression": codec, "dictionary_key_size_threshold": 0.5}
        pyarrow.orc.write_table(
            nested, folder / f"{codec}.orc", bloom_filter_columns=[1], **options
        )
    coded = nested.append_column("code", rows["word"].combine_chunks().dictionary_encode())
    for codec, new in (("zstd", pa.ipc.new_file), ("lz4", pa.ipc.new_stream)):
        options = pa.ipc.IpcWriteOptions(compression=codec)
        with new(folder / f"{codec}.arrow", coded.schema, options=options) as writer:
            writer.write_table(coded)
    for day in (1, 2):
        (folder / f"day={day}").mkdir()
        pq.write_table(rows.select([0, day]), folder / f"day={day}" / "a.parquet")

    text = 'Title\nn;when;note\n1,5;31.01.2024;"é ""a"""\n2;01.02.2024;b\n3;4;5;6\n'
    (folder / "a.csv.gz").write_bytes(gzip.compress(text.encode("utf-16")))
    (folder / "a.csv.bz2").write_bytes(bz2.compress(text.encode()))
    lines = '{"a": 1, "b": {"c": ["x\\n", "y"]}}\n' * 3 + '{"a": 1.5, "late": true}\n'
    (folder / "a.ndjson.zst").write_bytes(pa.compress(lines.encode(), "zstd", asbytes=True))

    flat = rows.select(["id", "small", "path"])
    table = TableWriter(folder / "table", flat.schema, ("small", "identity"), version=3)
    files = [table.data(flat, 1), table.data(flat, 2)]
    table.commit(*files)
    table.commit(
        table.position_deletes([(files[0], [0, 5])]),
        table.equality_deletes(flat.select(["id", "path"]).slice(7, 2), 1),
        *table.deletion_vectors([(files[1], range(9, 30))]),
    )
    return folder


def sweep(folder, texts, way="csv", threads=1, memory="1GB"):
    """The status of each query's undisturbed run, and how many of its tries were refused."""
    settings = [10**9 if EVERY else SAMPLE, way, threads, memory, DATA / "catalog.json"]
    command = [BINARY.with_name("allocation_sweep"), *map(str, settings), *texts]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    check_health(done.returncode, done.stderr + done.stdout[-500:])
    if done.returncode or "\nfault: " in done.stdout:
        pytest.fail(done.stdout + done.stderr)
    counts = re.findall(r"^status (\d+), \d+ tries, (\d+) refusals$", done.stdout, re.M)
    assert len(counts) == len(texts)
    return [(int(status), int(refusals)) for status, refusals in counts]


def assert_survives(folder, text, **how):
    [(status, refusals)] = sweep(folder, [text], **how)
    assert status == 0 and refusals > 0


ROWS = 'FROM "snappy.parquet"'
QUERIES = [
    *(f'FROM "{codec}.parquet" | KEEP id, word' for codec in ("zstd", "gzip", "brotli", "lz4")),
    f'{ROWS} | WHERE id > 150 AND (path == "none" OR word IN ("a", "z"))',
    'FROM "zlib.orc" | WHERE id IN (3, 150)',
    'FROM "zstd.orc" | KEEP word, many',
    'FROM "zstd.arrow" | KEEP code, pairs',
    'FROM "lz4.arrow" | KEEP many, path',
    'FROM "a.csv.gz" WITH {"error_mode": "skip_row"}',
    'FROM "a.csv.bz2" WITH {"error_mode": "null_field"}',
    'FROM "a.ndjson.zst" WITH {"schema_sample_size": 1}',
    'FROM "table" | WHERE small > 0 | SORT id | LIMIT 50',
    'FROM "day=*/*.parquet", notes METADATA _file.name | WHERE day == 2 OR day IS NULL',
    f"{ROWS} | STATS COUNT(*), MIN(id)",
    f"{ROWS} | STATS SUM(real), MEDIAN(id), COUNT_DISTINCT(path), VALUES(word) BY many, flag",
    f"{ROWS} | STATS TOP(path, 2), STD_DEV(real), LAST(word, id) BY medium | SORT medium",
    f"{ROWS} | SORT word DESC, many | LIMIT 2 BY small | MV_EXPAND many | SAMPLE 0.5",
    f"{ROWS} | SORT real | LIMIT 3",
    f'{ROWS} | KEEP small, id | LOOKUP JOIN "zlib.orc" ON id | INLINE STATS n = MAX(id) BY small',
    "FROM requests | FORK (WHERE cached) (STATS n = COUNT(*) BY BUCKET(ts, 1 hour)) | SORT id, n",
    'FROM requests | GROK url "/%{WORD:a}" | DISSECT url "/%{b}" | EVAL r = REPLACE(url, "a+", "")',
    'FROM requests | WHERE url RLIKE ".*[a-c]+.*" OR url LIKE "*a?i*" OR KQL("service: w*")',
    'FROM notes | WHERE MATCH(body, "quick") OR id / 0 > 1 | EVAL h = SHA256(TO_UPPER(body))',
    'SET time_zone = "Europe/Paris"; FROM requests | EVAL d = DATE_FORMAT("d MMM HH", ts)',
    "SELECT service, COUNT(DISTINCT id) n FROM requests GROUP BY 1 HAVING n > 0 ORDER BY 1",
]


@pytest.mark.parametrize("text", QUERIES)
def test_operators_and_formats(folder, text):
    assert_survives(folder, text)


@pytest.mark.parametrize(
    "way", ["table", "json", "ndjson", "tsv", "arrow", "arrow_file", "parquet", "stream"]
)
def test_outputs(folder, way):
    assert_survives(folder, "FROM requests", way=way)


def test_the_other_calls(folder):
    text = "FROM requests | WHERE service == ?text AND ??name > 0 | EVAL list = ?list"
    assert_survives(folder, text, way="all_calls")
    assert_survives(folder, "FROM requests | WHERE id > ? | LIMIT 3", way="describe")


@not_in_the_sample
@pytest.mark.parametrize("name", ["snappy.parquet", "zlib.orc", "a.ndjson.zst"])
def test_a_web_server(folder, web, name):
    server = web(lambda request: ranged(request, (folder / name).read_bytes()))
    assert_survives(folder, f'FROM "{server.endpoint}/{name}" | LIMIT 9')


@not_in_the_sample
def test_a_flight_service(folder):
    with serving(BINARY, "--catalog", DATA / "catalog.json", protocols=["flight"]) as server:
        assert_survives(folder, f'FROM "{server.flight}/notes"')


@pytest.mark.parametrize(
    "commands, threads, memory",
    [
        ("SORT path, id | KEEP id, path, word, many, real", 1, "5MB"),
        ("STATS n = MAX(path), m = MEDIAN(id) BY huge | STATS MAX(n), SUM(m)", 1, "8MB"),
        ("STATS n = COUNT(*) BY path | SORT n, path | LIMIT 5", 2, "1GB"),
    ],
)
def test_spills_and_threads(folder, commands, threads, memory):
    assert_survives(folder, f'FROM "large.parquet" | {commands}', threads=threads, memory=memory)


# The time changes between runs, ICU does not survive a failed allocation, and patterns that run
# into their limits of work would take hours.
LEFT_OUT = re.compile(r'NOW\(|locale|REPEAT\("a", ', re.I)


@not_in_the_sample
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_query_files(path):
    texts = ["\n".join(case.query) for case in read_cases(path) if not case.options]
    texts = [text for text in texts if not LEFT_OUT.search(text)]
    assert all(refusals for _, refusals in sweep(DATA, texts))
