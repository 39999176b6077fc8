"""The REPL, the progress line and tables, on a pseudo-terminal."""

import os
import re
import signal
import stat

import numpy as np
import pexpect
import pyarrow as pa
import pyarrow.parquet as pq
import pyte
import pytest
from harness import BINARY, DATA, SANITIZED, run, signals_the_command

PROMPT = "esqlake> "


class Terminal:
    """The command, and what a terminal of 100 columns would show of it."""

    def __init__(self, home, *arguments, **environment):
        self.screen = pyte.Screen(100, 200)
        self.stream = pyte.Stream(self.screen)
        self.raw = ""
        self.process = pexpect.spawn(
            str(BINARY),
            ["--catalog", str(DATA / "catalog.json"), *arguments],
            cwd=home,
            env={**os.environ, "HOME": str(home), "TERM": "xterm", "LC_ALL": "C", **environment},
            dimensions=(200, 100),
            encoding="utf-8",
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        self.process.delaybeforesend = None

    @property
    def lines(self):
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip().split("\n")

    def read(self):
        text = self.process.read_nonblocking(65536, timeout=30)
        self.raw += text
        self.stream.feed(text)

    def wait_for(self, pattern):
        """Until the end of the screen matches."""
        while not re.search(f"(?:{pattern})\\Z", "\n".join(self.lines)):
            try:
                self.read()
            except pexpect.ExceptionPexpect:
                pytest.fail(f"expected {pattern!r} at the end of:\n" + "\n".join(self.lines))

    def enter(self, keys):
        """The lines from the last line typed to the next prompt."""
        start = len(self.lines)
        self.process.send(keys)
        self.wait_for(f"\\A(.*\n){{{start},}}{PROMPT.strip()}")
        return [line for line in self.lines[start:-1] if not line.startswith("     ...")]

    def rows(self, keys):
        """Under the format csv."""
        *rows, time = self.enter(keys)
        assert re.fullmatch(r"[\d.]+ m?s", time), rows + [time]
        return rows

    def finish(self, keys=""):
        self.process.send(keys)
        try:
            while True:
                self.read()
        except pexpect.EOF:
            self.process.close()
        assert "Sanitizer" not in self.raw and "runtime error" not in self.raw, self.raw
        return self.process.exitstatus


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, **environment):
        started.append(Terminal(tmp_path, "--format", "csv", *arguments, **environment))
        started[-1].wait_for(PROMPT.strip())
        return started[-1]

    yield start
    for terminal in started:
        if terminal.process.isalive():
            assert terminal.finish("\x15\x04") == 0


@pytest.fixture(scope="module")
def slow_query(tmp_path_factory):
    """It reads steadily, and for long."""
    path = tmp_path_factory.mktemp("terminal") / "numbers.parquet"
    pq.write_table(pa.table({"n": np.arange(40_000) % 7}), path, row_group_size=20)
    copies = 100 if SANITIZED else 300
    text = f'FROM "{path}" | EVAL a = SPLIT(REPEAT("1,", {copies}), ","), b = a'
    return text + " | MV_EXPAND a | MV_EXPAND b | STATS s = SUM(n + LENGTH(a) + LENGTH(b))"


@pytest.mark.parametrize(
    ("keys", "rows"),
    [
        ("ROW a = 1;\r", ["a", "1"]),
        ("ROW a = 1\r| EVAL b = 2 // why;\r\t| DROP a\r\r", ["b", "2"]),
        ('ROW a = "é;日本"; // done\r', ["a", "é;日本"]),
        ('ROW a = LENGTH("""x;\r\ry""") /* ;\r\r*/;\r', ["a", "5"]),
        ("SELECT 'x;\"' AS a -- b;\r;\r", ["a", '"x;"""']),
        ('SET time_zone = "+01:00";\rROW a = ?p;\r', ["a", "7"]),
    ],
)
def test_where_a_query_ends(start, keys, rows):
    assert start("--param", "p=7").rows(keys) == rows


def test_a_pipe_goes_on_from_the_last_query_that_succeeded(start, tmp_path):
    repl = start()
    repl.rows("ROW a = [1, 2, 3] | MV_EXPAND a;\r")
    assert "unknown column [b]" in repl.enter("| WHERE b > 1;\r")[0]
    assert repl.rows("| WHERE a > 1;\r") == ["a", "2", "3"]
    assert repl.enter(".save out.parquet\r") == []
    assert pq.read_table(tmp_path / "out.parquet").to_pydict() == {"a": [2, 3]}
    repl.enter(".format ndjson\r")
    assert repl.rows("| STATS s = SUM(a);\r") == ['{"s":5}']


def test_dot_commands(start, tmp_path):
    table = pa.table({"名前": ["x"], "tags": [["y"]], "e\x1b[31m": [1.5]})
    pq.write_table(table, tmp_path / "t.parquet")
    repl = start()
    expected = ["名前       keyword", "tags       keyword, multivalued", "e\\x1b[31m  double"]
    for source in ("t.parquet", '"*.parquet"', 'FROM "t.parquet" | LIMIT 1;'):
        assert repl.enter(f".schema {source}\r") == expected
    assert any(line.split() == ["status", "integer"] for line in repl.enter(".schema requests\r"))
    assert "requests" in repl.enter(".sources\r")
    assert "ROUND(" in repl.enter(".help round\r")[0]
    assert repl.enter(".shema\r") == ["error: unknown command; see .help"]
    assert repl.finish("exit\r") == 0


def test_completion(start, tmp_path):
    (tmp_path / "données").mkdir()
    (tmp_path / "données" / "a b.csv").write_text("unit price,user.name,user.nick,été\n1,2,3,4\n")
    source = 'FROM "données/a b.csv"'
    repl = start()
    for keys, line in [
        ("fr\trequ\t | mv_e\t", "FROM requests | MV_EXPAND"),
        ('FROM "don\t\t | KEEP un\t, ét\t, us\t', f"{source} | KEEP `unit price`, été, user.n"),
        (f"{source} | WHERE to_upp\t`un\t", f"{source} | WHERE TO_UPPER(`unit price`"),
        ("ROW zebra = 1 | EVAL zulu = 2-ze\t | KEEP zu\t", "zulu = 2-zebra | KEEP zulu"),
        ("ROW zebra = 1 | FORK (whe\tze\t", "FORK (WHERE zebra"),
        ("FROM requests, (ROW zebra = 1 | SORT ABS(ze\t) des\t", "ABS(zebra) DESC"),
        ("ROW a = 1 | LOOKUP j\trequ\t", "LOOKUP JOIN requests"),
        (".sch\tdon\t", ".schema données/"),
    ]:
        repl.process.send("\x15" + keys)
        repl.wait_for(re.escape(line))
    repl.process.send(f"\x15{source}\r| DROP user.n\t")
    repl.wait_for(r"\nuser.name +user.nick\n +\.\.\. \| DROP user.n")
    repl.enter("\x03")
    repl.rows("ROW zebra = 1;\r")
    assert repl.rows("| KEEP z\t;\r") == ["zebra", "1"]


def test_history_outlasts_the_session_without_secrets(start, tmp_path):
    file = tmp_path / ".esqlake_history"
    file.touch(mode=0o644)
    first, second = start(), start()
    first.enter('FROM "a" WITH {"format": "csv", "secret_kye": "hunter2"};\r')
    assert "hunter2" not in "".join(first.enter("\x1b[A\r"))
    assert first.raw.count("hunter2") == 2
    first.enter('.schema "nothing://me:swordfish@host/a?sig=opensesame"\r')
    second.rows("ROW é = 1\r| EVAL b = 2\r\r")
    saved = file.read_text()
    assert not re.search("hunter2|swordfish|opensesame", saved)
    assert "csv" in saved and "secret_kye" in saved and "host" in saved
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert start().rows("\x1b[A\r")[-2:] == ["é,b", "1,2"]


def test_history_can_be_switched_off(start, tmp_path):
    assert start(ESQLAKE_HISTORY="").rows("ROW a = 1;\r") == ["a", "1"]
    assert not list(tmp_path.iterdir())


BAR = r"\[#* *\] +\d+%  [\d.]+k? rows  [\d.]+k? rows/s  [\d:]+ left"


@signals_the_command
def test_ctrl_c_cancels_just_the_query_or_the_line(start, slow_query):
    repl = start()
    repl.process.send(slow_query + ";\r")
    repl.wait_for(BAR)
    repl.process.send("\x03")
    repl.wait_for("\nerror: the query was cancelled\n" + PROMPT.strip())
    repl.process.send("ROW a = 1\r| nonsense")
    repl.wait_for("nonsense")
    repl.enter("\x03")
    assert repl.rows("ROW b = 2;\r") == ["b", "2"]


@signals_the_command
def test_command_erases_its_progress_and_dies_of_ctrl_c(tmp_path, slow_query):
    terminal = Terminal(tmp_path, "-o", "out.csv", slow_query)
    terminal.wait_for(BAR)
    terminal.finish("\x03")
    assert terminal.process.signalstatus == signal.SIGINT
    assert terminal.lines == [""]
    assert not list(tmp_path.iterdir())


def test_table_aligns_wide_characters_and_escapes_control_ones(tmp_path):
    names = ["日本語", "🙂", "abc", "\x1b[2J\x07", "a\nb\u202e"]
    pq.write_table(pa.table({"名": names, "n": [7] * 5}), tmp_path / "t.parquet")
    terminal = Terminal(tmp_path, 'FROM "t.parquet"')
    assert terminal.finish() == 0
    assert not re.search("[\x1b\x07\u202e]", terminal.raw)
    cells = terminal.screen.buffer
    places = [x for y in range(20) for x in range(100) if cells[y][x].data == "7"]
    assert sum(x == max(places) for x in places) == len(names)


def test_no_session_without_a_terminal():
    assert run().returncode == 2


def test_completion_of_an_index_and_its_fields(start, opensearch):
    opensearch.create("typed-2024.05", {"host.name": {"type": "keyword"}}, [{"host.name": "a"}])
    repl = start("--es", opensearch.url)
    assert repl.rows("FROM typed-2\t | KEEP ho\t;\r") == ["host.name", "a"]
