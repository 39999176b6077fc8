"""A fault in the input has the same effect at every number of threads."""

import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query, query_error

THREADS = [1, 2, 8, 64]
SOUND_ROWS = 120_000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A slow sound file, then quick ones whose column `a` fails its checksum."""
    folder = tmp_path_factory.mktemp("damaged")
    options = {"use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
    for number in range(6):
        path = folder / f"{number}.parquet"
        rows = range(100 if number else SOUND_ROWS)
        pq.write_table(pa.table({"a": rows, "b": rows}), path, compression="gzip", **options)
        if number:
            content = bytearray(path.read_bytes())
            content[80] ^= 0xFF
            path.write_bytes(content)
    return folder


@pytest.mark.parametrize("threads", THREADS)
def test_a_limit_that_is_met_before_the_damage(folder, threads):
    text = f'FROM "{folder}" | WHERE a + 1 == {SOUND_ROWS} | LIMIT 1 | KEEP a'
    assert query(text, "--threads", threads).rows == [[SOUND_ROWS - 1]]


@pytest.mark.parametrize("threads", THREADS)
@pytest.mark.parametrize(
    "rest",
    [
        "STATS SUM(a)",
        f"WHERE a + 1 == {SOUND_ROWS} | LIMIT 2",
        f"WHERE b + 1 > 0 | LIMIT {SOUND_ROWS + 1} | STATS SUM(a)",
    ],
)
def test_the_first_damage_is_reported(folder, threads, rest):
    assert "1.parquet" in query_error(f'FROM "{folder}" | {rest}', "--threads", threads)


@pytest.mark.parametrize("threads", THREADS)
def test_a_stream_that_is_cut_after_the_limit(tmp_path, threads):
    lines = "a,b\n" + "".join(f"{i},x\n" for i in range(400_000))
    path = tmp_path / "cut.csv.gz"
    path.write_bytes(gzip.compress(lines.encode(), 1)[:-100_000])
    text = f'FROM "{path}" | WHERE a > 200000 | LIMIT '
    assert query(text + "1", "--threads", threads).rows == [[200_001, "x"]]
    assert "cut short" in query_error(text + "199999", "--threads", threads)
