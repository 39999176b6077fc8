"""Which files a FROM reads, in what order, and what it says of them."""

import json
import os
import resource
import subprocess
import threading

import pytest
from harness import BINARY, check_health, query, query_error

TREE = """a.csv b.csv c1.csv c2.csv _meta.csv .hidden.csv _temporary/t.csv
    logs/01.csv logs/02.csv logs/10.csv logs/deep/er/x.csv logs/deep/y.csv logs/_SUCCESS""".split()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """Each file holds its own name."""
    root = tmp_path_factory.mktemp("tree")
    for name in TREE:
        write(root / name, f"name\n{name}\n")
    return root


def names(root, source, *options):
    return " ".join(row[0] for row in query(f"FROM {source}", *options, cwd=root).rows)


LOGS = "logs/01.csv logs/02.csv logs/10.csv logs/deep/er/x.csv logs/deep/y.csv"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('"*.csv"', "a.csv b.csv c1.csv c2.csv"),
        ('"?.csv"', "a.csv b.csv"),
        ('"c[2-9].csv"', "c2.csv"),
        ('"[!ac]*.csv"', "b.csv"),
        ('"{b,a,missing}.csv"', "a.csv b.csv"),
        ('"{a,c{1,2}}.csv"', "a.csv c1.csv c2.csv"),
        ('"logs/{02..11}.csv"', "logs/02.csv logs/10.csv"),
        ('"logs"', LOGS),
        ('"logs/"', LOGS),
        ('"log*"', LOGS),
        ('"logs/**"', LOGS),
        ('"logs/**/**/*.csv"', LOGS),
        ('"**/deep/*.csv"', "logs/deep/y.csv"),
        ('"*/*/er/x.csv"', "logs/deep/er/x.csv"),
        ('"b.csv,a.csv"', "b.csv a.csv"),
        ('"b.csv", "?.csv"', "b.csv a.csv"),
        ('"_meta.csv"', "_meta.csv"),
        ('"_*.csv"', "_meta.csv"),
        ('"*.csv" WITH {"file_exclusions": "c*,.*"}', "_meta.csv a.csv b.csv"),
        ('"logs/**/*.csv" WITH {"file_exclusions": ["deep/", "0?.csv"]}', "logs/10.csv"),
        ('"b.csv,a.csv" WITH {"file_sort_by": "name"}', "a.csv b.csv"),
        ('"?.csv" WITH {"file_order": "desc"}', "b.csv a.csv"),
    ],
)
def test_glob(tree, source, expected):
    assert names(tree, source) == expected


def test_absolute_paths_urls_and_home(tree):
    assert names("/", f'"{tree}/a.csv", "file://{tree}/c*.csv"') == "a.csv c1.csv c2.csv"
    home = {**os.environ, "HOME": str(tree)}
    assert query('FROM "~/?.csv"', env=home).rows == [["a.csv"], ["b.csv"]]


@pytest.mark.parametrize("name", ["report [final].csv", "Smith, J.csv", "{x}.csv", "É.CSV"])
def test_an_existing_name_means_itself(tmp_path, name):
    write(tmp_path / name, "name\nfound\n")
    assert names(tmp_path, f'"{name}"') == "found"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('"nothing.csv"', "no file matches [nothing.csv]"),
        ('"a.csv,no*.csv"', "no file matches [no*.csv]"),
        ('""', "a path is empty"),
        ('"gopher://host/x.csv"', "no plugin offers the scheme [gopher]"),
        ('"logs/_SUCCESS"', "logs/_SUCCESS: its name does not tell its format"),
        ('"a.csv" WITH {"format": "xls"}', "unknown format [xls]"),
        ('"a.csv" WITH {"delimeter": ";"}', "did you mean [delimiter]"),
        ('"a.csv" WITH {"schema_resolution": "loose"}', "union_by_name"),
        ('"a.csv" METADATA _file.nme', "did you mean [_file.name]"),
        ('"{1..999999999}.csv"', "at most 100000 names"),
        ("request", "did you mean [requests]"),
    ],
)
def test_refusal(tree, source, message):
    assert message in query_error(f"FROM {source}", cwd=tree)


def test_a_question_mark_is_one_character(tmp_path):
    write(tmp_path / "é.csv", "name\nfound\n")
    assert names(tmp_path, '"?.csv"') == names(tmp_path, '"[éè].csv"') == "found"


def test_a_file_that_hides_its_size():
    options = 'WITH {"format": "csv", "header_row": false}'
    assert query(f'FROM "/proc/sys/kernel/ostype" {options}').rows == [["Linux"]]


def test_order_by_modification_time(tmp_path):
    for name, seconds in [("a", 300), ("b", 100), ("c", 200)]:
        write(tmp_path / f"{name}.csv", f"name\n{name}\n")
        os.utime(tmp_path / f"{name}.csv", (seconds, seconds))
    assert names(tmp_path, '"*.csv" WITH {"file_sort_by": "mtime"}') == "b c a"


def test_file_metadata(tmp_path):
    write(tmp_path / "in/x.csv", "n\n1\n")
    os.utime(tmp_path / "in/x.csv", (86400, 86400))
    result = query('FROM "in" METADATA _file.*, _index', cwd=tmp_path)
    assert dict(zip((name for name, _ in result.columns), result.rows[0])) == {
        "n": 1,
        "_file.path": "in/x.csv",
        "_file.name": "x.csv",
        "_file.directory": "in",
        "_file.size": 4,
        "_file.modified": "1970-01-02T00:00:00.000Z",
        "_index": None,
    }


def test_a_filter_on_metadata_skips_files(tree):
    text = 'FROM "logs" METADATA _file.name | WHERE _file.name == "y.csv" | KEEP name'
    result = query(text, cwd=tree)
    assert result.rows == [["logs/deep/y.csv"]]
    assert (result.profile["files_total"], result.profile["files_read"]) == (5, 1)


def test_links_are_followed_but_not_in_circles(tmp_path):
    write(tmp_path / "data/a/1.csv", "name\none\n")
    write(tmp_path / "elsewhere/2.csv", "name\ntwo\n")
    (tmp_path / "data/a/up").symlink_to("..")
    (tmp_path / "data/a/top").symlink_to("../..")
    (tmp_path / "data/b").symlink_to("../elsewhere")
    (tmp_path / "elsewhere/back").symlink_to("../data")
    assert names(tmp_path, '"data/**/*.csv"') == "one two"


def test_a_broken_link_is_an_error(tmp_path):
    write(tmp_path / "a.csv", "n\n1\n")
    (tmp_path / "b.csv").symlink_to("gone")
    assert "b.csv: cannot open" in query_error('FROM "*.csv"', cwd=tmp_path)


def test_standard_input():
    assert query('FROM "-" WITH {"format": "csv"}', stdin="n\n1\n2\n").rows == [[1], [2]]
    assert "[format]" in query_error('FROM "-"', stdin="n\n1\n")


def test_a_named_pipe_beside_a_file(tmp_path):
    write(tmp_path / "a.csv", "name\nfile\n")
    os.mkfifo(tmp_path / "pipe.csv")
    writer = threading.Thread(target=write, args=(tmp_path / "pipe.csv", "name\npipe\n"))
    writer.daemon = True
    writer.start()
    assert names(tmp_path, '"a.csv", "pipe.csv"') == "file pipe"


def test_many_files_keep_their_order_under_a_low_descriptor_limit(tmp_path):
    for number in range(1500):
        write(tmp_path / f"{number // 30:02}/{number:04}.ndjson", json.dumps({"n": number}))

    def limit_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))

    result = query('FROM "."', "--threads", 4, cwd=tmp_path, preexec_fn=limit_descriptors)
    assert result.rows == [[number] for number in range(1500)]
    assert result.profile["peak_memory"] < 64 << 20


def test_a_file_that_changes_during_the_query_is_an_error(tmp_path):
    """The query waits for a pipe after it has listed the file."""
    write(tmp_path / "a.csv", "n\n1\n")
    os.mkfifo(tmp_path / "first.csv")
    command = [BINARY, "--threads", "1", 'FROM "first.csv", "a.csv"']
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        with open(tmp_path / "first.csv", "w") as pipe:
            write(tmp_path / "a.csv", "n\n22\n")
            pipe.write("n\n0\n")
        errors = process.communicate(timeout=60)[1]
    check_health(process.returncode, errors)
    assert process.returncode == 1
    assert "a.csv: the file changed" in errors
