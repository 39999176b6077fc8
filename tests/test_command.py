"""The command: arguments, errors, exit status, -o, signals, pipes and planning again."""

import json
import os
import pty
import resource
import shutil
import signal
import stat
import subprocess
import time

import pytest
from harness import BINARY, check_health, query, query_error, run, signals_the_command

# A million rows from no file.
MANY_ROWS = (
    "ROW a = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] | EVAL b = a, c = a, d = a, e = a, f = a"
    + "".join(f" | MV_EXPAND {name}" for name in "abcdef")
)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "expected a query"),
        (["ROW", "a = 1"], "single quotes"),
        (["-f", "q.esql", "ROW a = 1"], "one query"),
        (["--help", "frobnicate"], "unknown function"),
        (["--frobnicate", "ROW a = 1"], "frobnicate"),
        (["--format", "xml", "ROW a = 1"], "[xml]"),
        (["-o", "out.xml", "ROW a = 1"], "names no format"),
        (["--threads", "0", "ROW a = 1"], "--threads"),
        (["--threads", "99999", "ROW a = 1"], "threads"),
        (["--memory-limit", "lots", "ROW a = 1"], "lots"),
        (["--pragma", "temp_directry=/x", "ROW a = 1"], "temp_directory"),
        (["--pragma", "disable", "ROW a = 1"], "key=value"),
        (["--param", "x", "ROW a = 1"], "NAME=VALUE"),
        (["--param", "x=1", "--param", "x=2", "ROW a = ?x"], "twice"),
        (["--format-option", "heder=false", "ROW a = 1"], "header"),
        (["--format", "parquet", "--format-option", "compression=rar", "ROW a = 1"], "rar"),
    ],
)
def test_wrong_usage(arguments, message):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_help_and_version():
    assert run("--help").stdout.startswith("Usage: esqlake")
    assert run("--version").stdout.startswith("esqlake 0.")


def test_query_from_file(tmp_path):
    (tmp_path / "q.esql").write_bytes(b"\xef\xbb\xbfROW a = 1\r\n| EVAL b = 2\r\n")
    assert run("-f", tmp_path / "q.esql").stdout == "a,b\n1,2\n"
    assert run("-f", "-", stdin="ROW a = 1").stdout == "a\n1\n"
    (tmp_path / "wide.esql").write_text("ROW a = 1", encoding="utf-16")
    assert "UTF-8" in run("-f", tmp_path / "wide.esql").stderr
    assert run("-f", tmp_path / "absent.esql").returncode == 1


@pytest.mark.parametrize(
    "text, kind, value",
    [
        ("7", "integer", 7),
        ("-3000000000", "long", -3_000_000_000),
        ("18446744073709551615", "unsigned_long", 2**64 - 1),
        ("1.5", "double", 1.5),
        ("true", "boolean", True),
        ("null", "null", None),
        ("[1, 3000000000]", "long", [1, 3_000_000_000]),
        ('"7"', "keyword", "7"),
        ("007", "keyword", "007"),
        ("", "keyword", ""),
        ('a=b" | DROP v', "keyword", 'a=b" | DROP v'),
    ],
)
def test_parameter(text, kind, value):
    result = query("ROW v = ?x", "--param", f"x={text}")
    assert (result.columns, result.rows) == ([("v", kind)], [[value]])


def test_caret_stands_under_the_place():
    message = query_error('ROW a = 1\n| EVAL b = "日本", c = missing + 1').splitlines()
    assert message[0].startswith("error: line 2:22: ")
    assert message[1:] == ['  | EVAL b = "日本", c = missing + 1', " " * 25 + "^~~~~~~"]


def test_long_line_is_shown_around_the_place():
    padding = ", ".join(f"c{i} = {i}" for i in range(200))
    _, excerpt, caret = query_error(f"ROW {padding}, x = missing, {padding}").splitlines()
    assert len(excerpt) < 160
    assert excerpt.index("missing") == caret.index("^")


def test_message_cannot_steer_the_terminal():
    assert "\x1b" not in query_error("ROW a = `\x1b[2J`")


def test_warning_stays_one_harmless_line():
    warnings = query('ROW s = "\x1b[2J\\n" | EVAL n = TO_LONG(\ns /* \x1b */)').warnings
    assert warnings and all(warning.isprintable() for warning in warnings)


def test_out_of_memory_names_the_limit():
    message = query_error(MANY_ROWS + ' | EVAL s = REPEAT("x", 9000 + f)', "--memory-limit", "8MB")
    assert "memory limit of 8 MB" in message


def test_default_threads_fit_the_memory_limit():
    assert query("ROW a = 1", "--memory-limit", "100MB").profile["threads"] == 1
    assert query("ROW a = 1", "--memory-limit", "100MB", "--threads", 3).profile["threads"] == 3


def test_profile():
    profile = query("FROM requests | WHERE status == 500").profile
    assert (profile["files_total"], profile["files_read"], profile["rows_read"]) == (1, 1, 8)
    assert {"row_groups_total", "row_groups_read", "bytes_read", "requests"} < profile.keys()
    assert profile["peak_memory"] > 0
    assert profile["operators"][-1]["rows_in"] == 2


def test_table_on_a_terminal():
    terminal, device = pty.openpty()
    assert run("ROW a = 1", stdout=device).returncode == 0
    os.close(device)
    assert b"integer" in os.read(terminal, 1000)
    os.close(terminal)


def test_plugin_path(tmp_path):
    alone = shutil.copy(BINARY, tmp_path)
    command = [alone, f'FROM "{tmp_path}/t.csv"']
    (tmp_path / "t.csv").write_text("a\n1\n")
    environment = {**os.environ, "ESQLAKE_PLUGIN_PATH": ""}
    assert (
        "plugin" in subprocess.run(command, capture_output=True, text=True, env=environment).stderr
    )
    environment["ESQLAKE_PLUGIN_PATH"] = str(BINARY.parent / "plugins")
    assert subprocess.check_output(command, env=environment) == b"a\n1\n"


# ---- Files and pipes


@pytest.fixture
def old(tmp_path):
    """A file that a failed -o must leave whole, and alone in its folder."""
    path = tmp_path / "out.csv"
    path.write_text("old")
    yield path
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_output_replaces_the_file_behind_a_link_and_keeps_its_mode(tmp_path):
    (tmp_path / "real.csv").write_text("a\n1\n")
    (tmp_path / "real.csv").chmod(0o640)
    (tmp_path / "link.csv").symlink_to("real.csv")
    assert run("-o", "link.csv", 'FROM "real.csv" | EVAL b = a + 1', cwd=tmp_path).returncode == 0
    assert (tmp_path / "real.csv").read_text() == "a,b\n1,2\n"
    assert stat.S_IMODE((tmp_path / "real.csv").stat().st_mode) == 0o640
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link.csv", "real.csv"]


def test_a_replaced_file_keeps_its_group(tmp_path):
    groups = [4242] if os.geteuid() == 0 else sorted(set(os.getgroups()) - {os.getegid()})
    if not groups:
        pytest.skip("this user has only one group")
    path = tmp_path / "private.csv"
    path.touch(0o640)
    os.chown(path, -1, groups[0])
    assert run("-o", path, "ROW a = 1").returncode == 0
    assert (path.read_text(), path.stat().st_gid) == ("a\n1\n", groups[0])


def test_failed_query_keeps_the_old_file(old):
    assert run("-o", old, "ROW a = missing").returncode == 1


def test_failed_write_keeps_the_old_file(old):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = run("-o", old, MANY_ROWS, preexec_fn=limit_file_size)
    assert done.returncode == 1
    assert "File too large" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@signals_the_command
def test_signal_keeps_the_old_file(old, number):
    with subprocess.Popen(
        [BINARY, "-o", old, 'FROM "-" WITH {"format": "csv"}'],
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while len(list(old.parent.iterdir())) == 1 and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(number)
        assert process.wait(timeout=60) == -number


@pytest.mark.parametrize("signals", [[signal.SIGTERM], [signal.SIGHUP, signal.SIGTERM]])
@signals_the_command
def test_signal_ends_a_query_that_is_stuck_on_its_reader(signals):
    with subprocess.Popen(
        [BINARY, MANY_ROWS],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        process.stdout.read(1)
        for number in signals:
            process.send_signal(number)
        assert -process.wait(timeout=60) in signals


def test_missing_folder():
    done = run("-o", "absent/out.csv", "ROW a = 1")
    assert done.returncode == 1
    assert "absent/out.csv" in done.stderr


FORMATS = ["table", "json", "ndjson", "csv", "tsv", "arrow", "arrow_file", "parquet"]


@pytest.mark.parametrize("name", FORMATS)
def test_full_disk(name):
    with open("/dev/full", "wb") as full:
        done = run("--format", name, "FROM requests", "--catalog", "catalog.json", stdout=full)
    assert done.returncode == 1
    assert "No space left" in done.stderr


@pytest.mark.parametrize("name", FORMATS)
def test_closed_pipe_ends_quietly(name):
    reader, writer = os.pipe()
    os.close(reader)
    done = run("--format", name, MANY_ROWS, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("name", FORMATS)
def test_nothing_is_written_before_a_failure(name):
    done = run(
        "--format",
        name,
        'FROM "-" WITH {"format": "ndjson"} | STATS MAX(a)',
        stdin='{"a":1}\n' * 400_000 + "{oops\n",
    )
    assert (done.returncode, done.stdout) == (1, "")


def test_slow_non_blocking_pipe():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with subprocess.Popen([BINARY, MANY_ROWS], stdout=writer, stderr=subprocess.PIPE) as process:
        os.close(writer)
        with open(reader, "rb") as pipe:
            assert pipe.read().count(b"\n") == 1_000_001
        check_health(process.wait(), process.stderr.read().decode())
    assert process.returncode == 0


# ---- Planning again

ROWS = 300_000


@pytest.fixture(scope="module")
def drifting(tmp_path_factory):
    """Its last line overturns what any sample of it shows."""
    path = tmp_path_factory.mktemp("drift") / "t.ndjson"
    lines = [json.dumps({"a": i, "k": i}) for i in range(ROWS)] + [
        '{"a": 0.5, "k": -1, "b": "late"}'
    ]
    path.write_text("\n".join(lines) + "\n")
    return path


def test_aggregate_is_planned_again(drifting):
    result = query(f'FROM "{drifting}" | STATS s = SUM(a), n = COUNT(1 / k)')
    assert result.rows == [[ROWS * (ROWS - 1) / 2 + 0.5, ROWS]]
    assert (result.profile["plans"], result.profile["rows_read"]) == (2, ROWS + 1)


def test_warnings_of_the_first_plan_are_dropped(drifting):
    result = query(f'FROM "{drifting}" | STATS n = COUNT(a * 1000000000000000000)')
    assert (result.rows, result.warnings) == ([[ROWS + 1]], [])


@pytest.mark.parametrize("limit", ["1GB", "24MB"])
def test_streamed_rows_have_the_final_schema(drifting, limit):
    lines = run(f'FROM "{drifting}"', "--threads", 2, "--memory-limit", limit).stdout.splitlines()
    assert (lines[0], lines[1], lines[-1]) == ("a,k,b", "0.0,0,", "0.5,-1,late")
    assert len(lines) == ROWS + 2


def test_table_is_planned_again(drifting):
    lines = run(f'FROM "{drifting}"', "--format", "table").stdout.splitlines()
    assert lines[1].split() == ["double", "│", "integer", "│", "keyword"]
    assert lines[-1].startswith(f"({ROWS + 1} rows")


def test_head_of_a_file_is_not_a_pass_over_it(drifting):
    result = query(f'FROM "{drifting}" | LIMIT 2', "--threads", 1)
    assert result.rows == [[0, 0], [1, 1]]
    assert result.profile["plans"] == 1


def test_few_rows_take_one_pass(drifting):
    result = query(f'FROM "{drifting}" | WHERE k == 7 | KEEP k')
    assert (result.rows, result.profile["plans"]) == ([[7]], 1)


def test_guess_is_settled_before_a_pipe_is_read(drifting):
    result = query(
        f'FROM "{drifting}" | LOOKUP JOIN "-" WITH {{"format": "csv"}} ON k | STATS s = SUM(a * w)',
        stdin="k,w\n-1,4\n3,1\n",
    )
    assert result.rows == [[5.0]]


def test_no_library_is_loaded_from_the_working_folder(tmp_path):
    for name in ["libc.so.6", "libjansson.so.4", "libesqlake.so.0"]:
        (tmp_path / name).write_bytes(b"not a library")
    assert run("serve", "--help", cwd=tmp_path).returncode == 0
