"""Where planning meets sources: partial listings, guessed schemas, pipes, and EXPLAIN."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query, query_error


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    """Four partitions, of which only the last has the column `late`."""
    root = tmp_path_factory.mktemp("days")
    for day in range(1, 5):
        (root / f"day={day}").mkdir()
        columns = {"n": [day, day * 10], "text": ["a", "b"]} | (
            {"late": [7, 8]} if day == 4 else {}
        )
        pq.write_table(pa.table(columns), root / f"day={day}" / "part.parquet")
    return f'FROM "{root}/**/*.parquet"'


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("day == 2", [2]),
        ("3 <= day", [3, 4]),
        ("day IN (1, 1 + 2)", [1, 3]),
        ("day NOT IN (1, 3)", [2, 4]),
        ("NOT (day == 1 OR day == 2) AND n > 0", [3, 4]),
        ("day > 1 | WHERE day != 3", [2, 4]),
    ],
)
def test_filter_shortens_the_listing(days, condition, kept):
    result = query(f"{days} | WHERE {condition} | STATS BY day | SORT day")
    assert result.rows == [[day] for day in kept]
    assert result.profile["folders_skipped_by_partition"] == 4 - len(kept)


def test_other_alternatives_keep_every_folder(days):
    result = query(f"{days} | WHERE day == 1 OR n == 30 | KEEP n")
    assert result.rows == [[1], [10], [30]]


@pytest.mark.parametrize(
    "rest", ["", "| KEEP *", "| DROP n", "| KEEP l*, n", "| FORK (KEEP n) (LIMIT 1)", "| KEEP late"]
)
def test_columns_do_not_depend_on_a_filter(days, rest):
    assert ("late", "long") in query(f"{days} | WHERE day == 1 {rest}").columns


def test_unmapped_name_is_looked_for_in_every_file(days):
    result = query(f'SET unmapped_fields = "nullify"; {days} | WHERE day == 1 | KEEP late, never')
    assert result.columns == [("late", "long"), ("never", "null")]


@pytest.fixture(scope="module")
def surprising(tmp_path_factory):
    """Its last row, far past any sample, has a new column and overturns the others' types."""
    path = tmp_path_factory.mktemp("sampled") / "rows.ndjson"
    usual = '{"n": 1, "empty": null, "code": 5}\n'
    path.write_text(usual * 150000 + '{"n": [1, 2], "empty": 3, "code": "x", "new": "y"}\n')
    return f'FROM "{path}"'


@pytest.mark.parametrize(
    "condition",
    [
        'new == "y"',
        "empty + 1 == 4",
        "empty IS NOT NULL",
        "COALESCE(empty, 0) == 3",
        "MV_COUNT(n) == 2",
        'code == "x"',
        'KQL("new: y")',
        'KQL("code: x")',
    ],
)
def test_no_answer_rests_on_a_guess(surprising, condition):
    assert query(f"{surprising} | WHERE {condition} | STATS COUNT(*)").rows == [[1]]


def test_expansion_of_a_guessed_single_value(surprising):
    assert query(f"{surprising} | MV_EXPAND n | STATS COUNT(*)").rows == [[150002]]


def test_suggestion_comes_from_the_settled_schema(surprising):
    assert "did you mean [new]?" in query_error(f"{surprising} | KEEP neww")


@pytest.mark.parametrize(
    ("commands", "rows"),
    [
        ("INLINE STATS total = SUM(a)", [[1, 3], [2, 3]]),
        ("FORK (WHERE a == 2) (STATS a = MIN(a))", [[2, "fork1"], [1, "fork2"]]),
        ("SORT a DESC | LIMIT 1 BY a > 0", [[2]]),
    ],
)
def test_pipe_is_read_once(commands, rows):
    text = f'FROM "-" WITH {{"format": "ndjson"}} | {commands}'
    assert query(text, stdin='{"a": 1}\n{"a": 2}\n').rows == rows


def test_aggregated_input_is_read_once(days):
    result = query(
        f"{days} | STATS s = SUM(n) BY text | INLINE STATS top = MAX(s) | WHERE s == top"
    )
    assert result.rows == [[100, "b", 100]]
    assert result.profile["rows_read"] == 8


def explain(text, *options):
    result = query(text, *options)
    assert result.columns == [("plan", "keyword")]
    return [line.strip() for [line] in result.rows]


@pytest.mark.parametrize(
    ("commands", "shown"),
    [
        ("KEEP text", "columns: text"),
        ("WHERE n > 5", "filter: n > 5 (statistics may rule it out or prove it)"),
        ("WHERE n > 5", "skips by: partition, statistics, page index, dictionary, bloom filter"),
        ("LIMIT 3", "limit: 3"),
        ("STATS MAX(n)", "statistics may answer step 1"),
        ("SORT n | LIMIT 1", "skips what cannot enter step 1"),
        ("SORT n | LIMIT 1", "reads only the rows kept by step 1"),
    ],
)
def test_explain_shows_each_pushdown(days, commands, shown):
    assert shown in explain(f"EXPLAIN {days} | {commands}")
    assert shown not in explain(f"EXPLAIN {days} | {commands}", "--pragma", "disable=all")


def test_explain_of_a_whole_plan():
    text = "FROM requests | EVAL kb = bytes / 1000 | WHERE status > 400 | KEEP id, kb | LIMIT 2"
    lines = explain(f"EXPLAIN ({text})")
    assert lines == explain(f"explain {text}")
    assert lines[lines.index("Optimized plan") + 1 : lines.index("Pipelines")] == [
        "Scan requests: id, status, bytes",
        "Filter status > 400",
        "Limit 2",
        "Eval kb = bytes / 1000",
        "Result id, kb",
    ]


def test_explain_of_more_lines_than_a_page_holds():
    lines = explain("EXPLAIN ROW a = [1, 2]" + " | MV_EXPAND a" * 1500)
    assert sum("Expand a" in line for line in lines) == 4500
