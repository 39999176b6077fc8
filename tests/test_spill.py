"""Queries past the memory limit: the same answers, no file left behind, and a full disk."""

import json
import resource

import numpy as np
import pyarrow as pa
import pytest
from harness import query_error, run
from varied_rows import assert_same_rows, duckdb_table, varied_rows, write_rows

ROWS = 500_000
LIMITS = {1: 16 << 20, 4: 40 << 20}

QUERIES = {
    "sort": (
        "SORT word DESC, many, small | KEEP id, path, many, real",
        """SELECT id, path, many, real FROM {}
        ORDER BY word DESC NULLS FIRST, list_min(many), small, id""",
    ),
    "top": (
        "SORT path DESC | LIMIT 400000 | KEEP id, path, word",
        "SELECT id, path, word FROM {} ORDER BY path DESC NULLS FIRST, id LIMIT 400000",
    ),
    "stats": (
        "STATS COUNT(*), MAX(path), m = MEDIAN(real), TOP(id, 2) BY huge | SORT huge",
        """SELECT count(*), max(path), median(real), min(id, 2), huge FROM {}
        GROUP BY huge ORDER BY huge""",
    ),
    "distinct": (
        """STATS COUNT_DISTINCT(huge), COUNT_DISTINCT(path), COUNT_DISTINCT(real),
        COUNT_DISTINCT(id)""",
        """SELECT count(DISTINCT huge), count(DISTINCT path), count(DISTINCT real),
        count(DISTINCT id) FROM {}""",
    ),
    "values": (
        "WHERE path IS NOT NULL | STATS VALUES(huge), VALUES(id) BY path | SORT path",
        """SELECT list_sort(list(huge)), list_sort(list(id)), path FROM {} WHERE path IS NOT NULL
        GROUP BY path ORDER BY path""",
    ),
    "percentile": (
        """STATS MEDIAN(real), PERCENTILE(wide, 90), MEDIAN_ABSOLUTE_DEVIATION(id) BY flag
        | SORT flag""",
        """SELECT median(real), quantile_cont(wide::DOUBLE, 0.9), mad(id::DOUBLE), flag FROM {}
        GROUP BY flag ORDER BY flag""",
    ),
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_rows(varied_rows(ROWS, seed=6), tmp_path_factory.mktemp("spill") / "rows.parquet")


def spilled_table(text, folder, limit, threads):
    options = (
        "--memory-limit",
        limit,
        "--threads",
        threads,
        "--pragma",
        f"temp_directory={folder}",
    )
    done = run("--format", "arrow", "--profile", *options, text, binary=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stderr.splitlines()[-1])["bytes_spilled"] > 0
    assert not list(folder.iterdir())
    return pa.ipc.open_stream(done.stdout).read_all()


@pytest.mark.parametrize("name", QUERIES)
def test_spilling_changes_no_answer(source, tmp_path, name):
    commands, sql = QUERIES[name]
    expected = duckdb_table(sql.format(source))
    for threads, limit in LIMITS.items():
        actual = spilled_table(f"FROM {source} | {commands}", tmp_path, limit, threads)
        assert_same_rows(actual, expected)


def test_one_group_several_times_larger_than_memory(tmp_path, tmp_path_factory):
    values = np.random.default_rng(7).integers(0, 2**31, 3_000_000).astype(np.int32)
    source = write_rows(pa.table({"x": values}), tmp_path / "x.parquet", 50_000)
    text = f"FROM {source} | STATS p = PERCENTILE(x, 37)"
    result = spilled_table(text, tmp_path_factory.mktemp("temp"), "6MB", 2)
    assert result["p"][0].as_py() == pytest.approx(np.percentile(values, 37), rel=1e-12)


def test_so_many_runs_that_they_are_merged_on_disk_first(tmp_path, tmp_path_factory):
    keys = np.random.default_rng(8).integers(0, 1000, 3_000_000)
    source = write_rows(pa.table({"k": keys, "id": np.arange(len(keys))}), tmp_path / "k.parquet")
    text = f"FROM {source} | SORT k | KEEP id"
    result = spilled_table(text, tmp_path_factory.mktemp("temp"), "4MB", 1)
    assert np.array_equal(result["id"].to_numpy(), np.argsort(keys, kind="stable"))


@pytest.mark.parametrize("name", ["sort", "stats", "percentile"])
def test_a_full_disk_is_a_clear_error(source, tmp_path, name):
    message = query_error(
        f"FROM {source} | {QUERIES[name][0]}",
        *("--memory-limit", LIMITS[1], "--threads", 1, "--pragma", f"temp_directory={tmp_path}"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
    )
    assert f"cannot write a spill file in {tmp_path}: File too large" in message
    assert not list(tmp_path.iterdir())


def test_a_missing_folder_is_named_only_when_it_is_needed(source, tmp_path):
    text = f"FROM {source} | {QUERIES['sort'][0]}"
    missing = ("--pragma", f"temp_directory={tmp_path / 'none'}")
    assert run(*missing, f"{text} | LIMIT 5").returncode == 0
    message = query_error(text, *missing, "--memory-limit", LIMITS[1], "--threads", 1)
    assert f"cannot make a spill file in {tmp_path / 'none'}: No such file" in message


@pytest.mark.parametrize(
    "commands",
    [
        "SORT path, id | KEEP id, many, word",
        "SORT word, id | LIMIT 5000 | LIMIT 2 BY many | MV_EXPAND many | KEEP id, many",
        "LOOKUP JOIN {} ON path | KEEP medium, word",
        "STATS VALUES(path), TOP(word, 3), MEDIAN(real), LAST(many, id) BY small | SORT small",
    ],
)
def test_any_limit_gives_the_whole_answer_or_an_error(tmp_path, commands):
    source = write_rows(varied_rows(20_000, seed=11), tmp_path / "rows.parquet", 2000)
    text = f"FROM {source} | {commands.format(source)}"
    expected = run(text).stdout
    outcomes = set()
    for limit in np.geomspace(200_000, 20_000_000, 14).astype(int):
        done = run("--threads", 2, "--memory-limit", limit, text)
        outcomes.add(done.returncode)
        assert "out of memory" in done.stderr if done.returncode else done.stdout == expected
    assert outcomes == {0, 1}


def test_rows_of_long_multivalues(tmp_path, tmp_path_factory):
    rows, length = 20_000, 200
    lists = pa.ListArray.from_arrays(np.arange(rows + 1) * length, np.arange(rows * length))
    table = pa.table({"k": np.arange(rows) * 7919 % rows, "list": lists})
    source = write_rows(table, tmp_path / "lists.parquet", 500)
    result = spilled_table(f"FROM {source} | SORT k", tmp_path_factory.mktemp("temp"), "24MB", 1)
    assert_same_rows(result, table.sort_by("k"))
