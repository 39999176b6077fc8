"""The Python package, as built beside the command."""

import datetime
import decimal
import gc
import io
import os
import pickle
import signal
import subprocess
import sys
import textwrap
import threading
import time
import warnings

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import BINARY, DATA, ROOT, SANITIZED, query
from manual import blocks

if SANITIZED:
    pytest.skip("Python is not built with sanitizers", allow_module_level=True)

PACKAGE = BINARY.parent / "python"
sys.path.insert(0, str(PACKAGE))
import esqlake  # noqa: E402

ROWS = 1_000_000
THOUSAND = f"[{', '.join(map(str, range(1000)))}]"
ENDLESS = "ROW " + ", ".join(f"{name} = {THOUSAND}" for name in "abcd")
ENDLESS += "".join(f" | MV_EXPAND {name}" for name in "abcd")
SLOW_COUNT = ENDLESS + " | STATS n = SUM(a + b + c + d)"
# Rows at once, and then none for hours.
STALLING = ENDLESS + " | WHERE a + b + (c + d) / 2000 == 0"


@pytest.fixture(scope="module")
def numbers(tmp_path_factory):
    path = tmp_path_factory.mktemp("python") / "numbers.parquet"
    pq.write_table(pa.table({"n": np.arange(ROWS)}), path, row_group_size=50_000)
    return f'FROM "{path}"'


def python(code, *arguments):
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(code), *arguments],
        env={**os.environ, "PYTHONPATH": str(PACKAGE)},
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def output_of(code, *arguments):
    with python(code, *arguments) as process:
        try:
            output = process.communicate(timeout=60)[0]
        finally:
            process.kill()
    assert process.returncode == 0
    return output.split()


@pytest.mark.parametrize(
    "column_of",
    [
        lambda result: pa.table(result)["n"],
        lambda result: pl.DataFrame(result)["n"],
        lambda result: pd.DataFrame.from_arrow(result)["n"],
        lambda result: duckdb.sql("SELECT n FROM result").fetchnumpy()["n"],
        lambda result: result.to_arrow()["n"],
        lambda result: result.to_polars()["n"],
        lambda result: result.to_pandas()["n"],
        lambda result: pa.Table.from_batches(result.batches())["n"],
    ],
)
def test_each_library_gets_every_row_each_time(numbers, column_of):
    result = esqlake.query(numbers)
    for _ in range(2):
        assert np.array_equal(column_of(result).__array__(), np.arange(ROWS))


def test_duckdb_joins_a_result_with_itself(numbers):
    result = esqlake.query(numbers + " | WHERE n < 200000")  # noqa: F841
    join = "SELECT count(*) FROM result a JOIN result b ON a.n = b.n + 1"
    assert duckdb.sql(join).fetchall() == [(199_999,)]


def test_looking_at_the_schema_does_not_run_it_again(tmp_path):
    (tmp_path / "once.csv").write_text("a\n1\n2\n")
    result = esqlake.query(f'FROM "{tmp_path}/once.csv" | STATS a = SUM(a)')
    (tmp_path / "once.csv").unlink()
    assert pa.schema(result).names == pa.RecordBatchReader.from_stream(result).schema.names == ["a"]
    assert duckdb.sql("SELECT a FROM result").fetchall() == [(3,)]


def test_second_reading_refuses_other_columns(tmp_path):
    (tmp_path / "a.csv").write_text("a\n1\n")
    result = esqlake.query(f'FROM "{tmp_path}/a.csv"')
    assert list(result) == [{"a": 1}]
    (tmp_path / "a.csv").write_text("a\nx\n")
    with pytest.raises(esqlake.DataError, match="columns have changed"):
        result.to_arrow()


def test_second_reading_of_a_pipe_fails():
    code = """
        import esqlake, os
        reading, writing = os.pipe()
        os.write(writing, b"a\\n1\\n2\\n")
        os.close(writing)
        os.dup2(reading, 0)
        result = esqlake.query('FROM "-" WITH {"format": "csv"} | STATS n = COUNT(*)')
        print(result.to_arrow()["n"][0])
        try:
            result.to_arrow()
        except esqlake.UsageError:
            print("refused")
    """
    assert output_of(code) == ["2", "refused"]


def test_same_answer_as_the_command():
    text = "FROM requests | STATS n = COUNT(*) BY status | SORT status"
    result = esqlake.query(text, catalog=DATA / "catalog.json", threads=1, profile=True)
    expected = query(text)
    assert list(result.types.items()) == expected.columns
    assert result.profile is None
    assert [list(row.values()) for row in result] == expected.rows
    assert result.profile["threads"] == 1
    assert not result.is_partial


def test_pandas_keeps_large_integers_beside_nulls():
    frame = esqlake.query("ROW a = [1, 2] | MV_EXPAND a | EVAL b = CASE(a > 1, ?)", [2**53 + 1])
    assert frame.to_pandas()["b"].tolist() == [pd.NA, 2**53 + 1]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ('" | DROP a \0 é', '" | DROP a \0 é'),
        ("500", "500"),
        (True, True),
        (None, None),
        (2**64 - 1, 2**64 - 1),
        ((1.5, 2), [1.5, 2.0]),
        (np.int64(7), 7),
        (np.array([1, 2]), [1, 2]),
        (decimal.Decimal("1.25"), 1.25),
        (decimal.Decimal(2**53 + 1), 2**53 + 1),
        (pl.Series([1, 2]), [1, 2]),
        (pa.scalar(3), 3),
        ({"k": 1}.keys(), "k"),
        (pd.NA, None),
        (pd.NaT, None),
        (np.array(["2024-01-01", "NaT"], "datetime64[D]"), "2024-01-01"),
        (pd.Series(pd.to_datetime(["2024-01-01 08:00"])), "2024-01-01T08:00:00"),
    ],
)
def test_parameter(value, expected):
    assert list(esqlake.query("ROW a = ?v", {"v": value})) == [{"a": expected}]
    assert list(esqlake.query("ROW a = ?", [value])) == [{"a": expected}]


@pytest.mark.parametrize(
    "noon",
    [
        datetime.datetime(2024, 5, 1, 12),
        datetime.datetime(2024, 5, 1, 14, tzinfo=datetime.timezone(datetime.timedelta(hours=2))),
        pd.Timestamp("2024-05-01 12:00"),
        np.datetime64("2024-05-01T12:00:00", "ns"),
    ],
)
def test_date_parameter(noon):
    text = 'ROW t = "2024-05-01T12:00:00Z"::date | EVAL same = t == ? | KEEP same'
    assert list(esqlake.query(text, [noon])) == [{"same": True}]


def test_names_as_parameters():
    params = {"p": esqlake.Pattern("a*"), "n": esqlake.Name("a 1")}
    result = esqlake.query("ROW `a 1` = 1, a2 = 2, b = 3 | KEEP ?p | DROP ?n", params)
    assert result.columns == ["a2"]


def test_settings_of_a_query():
    text = 'ROW h = DATE_EXTRACT("hour_of_day", "2024-01-01T00:00:00Z"::date)'
    assert list(esqlake.query(text, time_zone="+03:00")) == [{"h": 3}]


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda: esqlake.query("ROW a = "), esqlake.ParseError, "line 1:"),
        (lambda: esqlake.query("ROW a = 1", pragmas={"sead": 1}), esqlake.UsageError, "sead"),
        (lambda: esqlake.query("ROW a = 1", threads=0), esqlake.UsageError, "threads"),
        (lambda: esqlake.query("ROW a = 1", thread=1), TypeError, "thread"),
        (lambda: esqlake.query("ROW a = ?", [object()]), TypeError, "object"),
        (lambda: esqlake.query("ROW a = ?", [np.timedelta64(5, "ns")]), TypeError, "duration"),
        (lambda: esqlake.query("ROW a = ?", [pd.Timedelta(days=1)]), TypeError, "duration"),
        (lambda: esqlake.query("ROW a = ?1", {1: 2}), esqlake.UsageError, "keys of params"),
        (lambda: esqlake.query("ROW a = ?", "x"), esqlake.UsageError, "params"),
        (lambda: esqlake.query("ROW a = 1\0 | DROP a"), ValueError, "null character"),
        (lambda: esqlake.query("ROW a = 1", catalog="absent.json"), esqlake.Error, "absent"),
        (
            lambda: esqlake.query(
                ENDLESS + " | STATS v = VALUES(a * 1e9 + b * 1e6 + c * 1e3 + d)", memory_limit="8MB"
            ),
            MemoryError,
            "memory",
        ),
    ],
)
def test_error(call, kind, words):
    with pytest.raises(kind, match=words):
        call()


def test_error_has_its_place_also_when_pickled():
    with pytest.raises(esqlake.QueryError, match=r"did you mean \[status\]") as caught:
        esqlake.query("ROW status = 1\n| KEEP staus")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.line, error.column) == (esqlake.QueryError, 2, 8)


def test_failure_after_the_first_rows(numbers):
    result = esqlake.query(numbers, max_rows=ROWS - 1, threads=1)
    for read in (result.to_arrow, result.to_polars, lambda: list(result.batches())):
        with pytest.raises(esqlake.TooLargeError):
            read()
    with pytest.raises(duckdb.Error):
        duckdb.sql("SELECT count(*) FROM result").fetchall()


@pytest.mark.parametrize(
    "read",
    [pa.table, pl.DataFrame, list, lambda result: duckdb.sql("FROM result").fetchall()],
)
def test_warning(read):
    with pytest.warns(esqlake.QueryWarning, match="by zero") as caught:
        read(esqlake.query("ROW a = 1 / 0"))
    assert len(caught) == 1


def test_warning_as_an_error(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with pytest.raises(esqlake.DataError, match="by zero"):
            esqlake.query("ROW a = 1 / 0").to_arrow()
        with pytest.raises(esqlake.QueryWarning, match="by zero"):
            esqlake.write("ROW a = 1 / 0", tmp_path / "a.csv")
    assert not list(tmp_path.iterdir())


def test_write(numbers, tmp_path):
    path = tmp_path / "out.parquet"
    outcome = esqlake.write(numbers, path, format_options={"compression": "lz4"}, profile=True)
    assert outcome.profile["rows_read"] == ROWS
    with pytest.raises(esqlake.QueryError):
        esqlake.write("ROW a = b", path)
    assert pq.read_table(path)["n"].to_pylist() == list(range(ROWS))
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(FileNotFoundError):
        esqlake.write("ROW a = 1", tmp_path / "absent" / "a.csv")
    with pytest.raises(ValueError, match="names no format"):
        esqlake.write("ROW a = 1", tmp_path / "a.xyz")


def test_write_to_an_open_file(numbers, tmp_path):
    buffer = io.BytesIO()
    esqlake.write(numbers, buffer, format_options={"header": False})
    assert buffer.getvalue().split() == [b"%d" % n for n in range(ROWS)]
    with open(tmp_path / "raw", "wb", buffering=0) as raw:
        esqlake.write("ROW a = 1", raw, format="ndjson")
    assert (tmp_path / "raw").read_text() == '{"a":1}\n'
    with pytest.raises(TypeError):
        esqlake.write(numbers, io.StringIO())


def test_show_and_repr(capsys):
    esqlake.show('ROW city = "Oslo"')
    assert "Oslo" in capsys.readouterr().out
    assert "'a': integer, 'b': ip" in repr(esqlake.query('ROW a = 1, b = "::1"::ip'))


def test_closing_or_dropping_a_result_ends_its_threads():
    def threads():
        return set(os.listdir("/proc/self/task"))

    before = threads()
    with esqlake.query(ENDLESS) as result:
        batches = result.batches()
        next(batches)
    with pytest.raises(esqlake.CancelledError):
        list(batches)
    with pytest.raises(esqlake.UsageError, match="closed"):
        result.to_arrow()
    next(esqlake.query(ENDLESS).batches())
    esqlake.query(ENDLESS)
    gc.collect()
    deadline = time.monotonic() + 10
    while threads() - before and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not threads() - before


@pytest.mark.parametrize("read", [pa.table, pl.DataFrame])
def test_other_threads_run_while_a_reader_waits(read):
    result = esqlake.query(STALLING)
    closer = threading.Timer(0.1, result.close)
    closer.start()
    with pytest.raises(Exception, match="cancelled"):
        read(result)
    closer.join()


@pytest.mark.parametrize(
    ("text", "call"),
    [
        (SLOW_COUNT, "esqlake.query(text)"),
        (SLOW_COUNT, "esqlake.write(text, '/dev/null', format='csv')"),
        (STALLING, "esqlake.query(text).to_arrow()"),
        (STALLING, "import polars; esqlake.query(text).to_polars()"),
        (STALLING, "import pyarrow; pyarrow.table(esqlake.query(text))"),
        (STALLING, "import duckdb; r = esqlake.query(text); duckdb.sql('FROM r').fetchall()"),
    ],
    ids=["query", "write", "to_arrow", "to_polars", "pyarrow", "duckdb"],
)
def test_ctrl_c(text, call):
    module = "polars" if "polars" in call else "duckdb" if "duckdb" in call else "pyarrow"
    code = f"""
        import esqlake, os, signal, sys, threading, time, {module}
        text = sys.argv[1]
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            try:
                {call}
            except Exception:  # the library's own report of the cancelled stream
                print("library")
                time.sleep(0.1)
        except KeyboardInterrupt:
            print("interrupted")
        print(esqlake.query("ROW a = 1").columns[0])
    """
    output = output_of(code, text)
    assert output == ["interrupted", "a"] or ("duckdb" in call and output == ["library", "a"])


def test_own_signal_handler_leaves_the_query_running(numbers):
    code = """
        import esqlake, pyarrow, signal, sys
        signal.signal(signal.SIGINT, lambda *_: print("handled"))
        batches = esqlake.query(sys.argv[1]).batches()
        rows = len(next(batches))
        signal.raise_signal(signal.SIGINT)
        print(rows + sum(map(len, batches)))
    """
    assert output_of(code, numbers) == ["handled", str(ROWS)]


def test_fork(numbers):
    code = """
        import esqlake, os, sys
        engine = esqlake.Engine()
        unread, begun = engine.query(sys.argv[1]), engine.query(sys.argv[1]).batches()
        first = len(next(begun))
        if os.fork() == 0:
            print(len(unread.to_arrow()), len(engine.query(sys.argv[1]).to_arrow()))
            try:
                next(begun)
            except esqlake.UsageError:
                print("refused")
            sys.exit()
        print(os.wait()[1], len(unread.to_arrow()), first + sum(map(len, begun)))
    """
    assert output_of(code, numbers) == [*[str(ROWS)] * 2, "refused", "0", *[str(ROWS)] * 2]


def test_kept_results_hold_little_memory(numbers):
    code = """
        import esqlake, pyarrow, sys
        def megabytes():
            return int(open("/proc/self/statm").read().split()[1]) // 256
        esqlake.query(sys.argv[1] + " | LIMIT 5000").to_arrow()
        before = megabytes()
        tables = [esqlake.query(sys.argv[1] + " | LIMIT 5000").to_arrow() for _ in range(100)]
        print(megabytes() - before)
        groups = " | STATS BY CONCAT(n::keyword, SPACE(300)) | STATS COUNT(*)"
        result = esqlake.query(sys.argv[1] + groups, profile=True)
        result.to_arrow()
        print(megabytes() - before, result.profile["peak_memory"] >> 20)
    """
    small_tables, after_large_query, peak = map(int, output_of(code, numbers))
    assert small_tables < 50
    assert after_large_query < 150 < peak / 2


def test_engine_can_be_pickled():
    engine = pickle.loads(pickle.dumps(esqlake.Engine(catalog=DATA / "catalog.json")))
    assert "status" in engine.query("FROM requests").columns


def test_import_loads_nothing_else_and_exit_does_not_wait():
    code = """
        import sys, __future__
        before = set(sys.modules)
        import esqlake
        result = esqlake.query(sys.argv[1])
        print(*{name.split(".")[0] for name in set(sys.modules) - before})
    """
    assert output_of(code, STALLING) == ["esqlake"]


def test_examples_of_the_manual(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    examples = [block.text for block in blocks("package")]
    output = output_of(f"import os; os.chdir({str(tmp_path)!r})\n" + "".join(examples))
    assert {"service", "today"} <= set(output)
    assert pq.read_table(tmp_path / "teams.parquet").num_rows > 0


def test_index_is_released_on_close_and_at_exit(opensearch):
    opensearch.create("from-python", {"n": {"type": "long"}}, ({"n": n} for n in range(3000)), 2)
    settings = {"es": opensearch.url, "es_options": {"page_size": 100}}
    table = esqlake.query("FROM from-python", **settings).to_arrow()
    assert sorted(table["n"].to_pylist()) == list(range(3000))

    long_result = f"FROM from-python | EVAL a = {THOUSAND}, b = a | MV_EXPAND a | MV_EXPAND b"
    before = opensearch.open_contexts()
    with esqlake.query(long_result, **settings):
        assert opensearch.open_contexts() > before
    assert opensearch.open_contexts() <= before
    code = f"""
        import esqlake, sys
        batches = esqlake.query(sys.argv[1], **{settings}).batches()
        print(len(next(batches)) > 0)
    """
    assert output_of(code, long_result) == ["True"]
    assert opensearch.open_contexts() <= before
