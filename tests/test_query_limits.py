"""Large queries that must work, and those past a limit, which must be refused."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import DATA, run

MAX_NESTING = 400


def run_file(tmp_path, text):
    path = tmp_path / "query.esql"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return run("--catalog", DATA / "catalog.json", "--format", "csv", "-f", path)


def last_line(tmp_path, text):
    done = run_file(tmp_path, text)
    assert done.returncode == 0, done.stderr[:500]
    return done.stdout.splitlines()[-1]


def chain(separator, template, count):
    return separator.join(template.format(i) for i in range(count))


COUNT = " | STATS COUNT(*)"
LARGE = {
    "or": ("FROM requests | WHERE " + chain(" OR ", "status == {}", 20000) + COUNT, "8"),
    "and": ("FROM requests | WHERE " + chain(" AND ", "bytes > {}", 5000) + COUNT, "2"),
    "in": ("FROM requests | WHERE id IN (" + chain(", ", "{}0", 50000) + ", 3)" + COUNT, "1"),
    "list": ("ROW a = MV_COUNT([" + chain(", ", "{}", 50000) + "])", "50000"),
    "parentheses": ("ROW a = " + "(" * (MAX_NESTING - 1) + "1" + ")" * (MAX_NESTING - 1), "1"),
    "sum": ("FROM requests | LIMIT 1 | EVAL a = id" + " + id" * MAX_NESTING + " | KEEP a", "401"),
    "commands": (
        "FROM requests" + " | EVAL id = id + 1 | WHERE id > 0" * 990 + " | STATS MAX(id)",
        "998",
    ),
    "doubling": ("FROM requests" + " | EVAL id = id + id - id" * 200 + " | STATS MAX(id)", "8"),
    "aggregates": (
        "FROM requests | STATS " + chain(", ", "a{0} = MAX(id + {0})", 2000) + " | KEEP a1999",
        "2007",
    ),
    "inline stats": (
        "FROM requests | EVAL n = id" + " | INLINE STATS n = MAX(n) + 1" * 30 + " | STATS MAX(n)",
        "38",
    ),
    "subqueries": ("FROM (" * 300 + "ROW a = 7" + ")" * 300, "7"),
}


@pytest.mark.parametrize("name", LARGE)
def test_large_query(tmp_path, name):
    text, answer = LARGE[name]
    assert last_line(tmp_path, text) == answer


def test_wide_source(tmp_path):
    path = tmp_path / "wide.parquet"
    pq.write_table(pa.table({f"c{i}": [i] for i in range(10000)}), path, write_statistics=False)
    renames = chain(", ", "c{0} AS d{0}", 10000)
    text = f'FROM "{path}" | RENAME {renames} | KEEP {chain(", ", "d{}", 10000)} | DROP d1*'
    assert last_line(tmp_path, f"{text} | EVAL x = d9999 + d2 | KEEP x") == "10001"


NESTED = f"more than {MAX_NESTING}"
REFUSED = {
    "length": ("ROW a = 1" + " " * (4 << 20), "longer than 4 MB"),
    "parentheses": ("ROW a = " + "(" * 100000, NESTED),
    "calls": ("ROW a = " + "ABS(" * 100000, NESTED),
    "signs": ("ROW a = " + "- " * 100000 + "b", NESTED),
    "negations": ("ROW a = " + "NOT " * 100000, NESTED),
    "sum": ("ROW a = 1" + " + 1" * 100000, NESTED),
    "casts": ("ROW a = 1" + "::long" * 100000, NESTED),
    "maps": ("FROM requests WITH " + '{"a":' * 100000, NESTED),
    "subqueries": ("FROM (" * 100000, NESTED),
    "forks": ("ROW a = 1 | " + "FORK (" * 100000, NESTED),
    "commands": ("ROW a = 1" + " | LIMIT 1" * 2000, "more than 2000 commands"),
    "repeated forks": ("ROW a = 1" + " | FORK (LIMIT 1) (LIMIT 2)" * 40, "the plan is too large"),
    "repeated keys": (
        f"FROM requests | STATS {chain(', ', 'a{} = MAX(k)', 2000)}"
        f" BY k = {chain(' OR ', 'id > {}', 2000)}",
        "the plan is too large",
    ),
    "repeated values": (
        "FROM requests | WHERE " + "(" * 100 + "cached" + " IN (cached, id > 1))" * 100,
        "too large",
    ),
    "aggregates": (
        "FROM requests | STATS " + chain(", ", "MAX(id + {})", 10001),
        "more than 10000",
    ),
    "wide and long": (
        "ROW " + chain(", ", "a{} = 1", 10000) + " | LIMIT 1" * 300,
        "the plan is too large",
    ),
    "doubled text": (
        'ROW a = REPEAT("x", 1000000) | EVAL b = LENGTH(REPLACE(a, "x", a)) | KEEP b',
        "limit of 256 MB",
    ),
    "doubled values": ("ROW a = [1, 2]" + " | EVAL a = MV_APPEND(a, a)" * 40, "values in one row"),
    "combined keys": (
        f"ROW a = [{chain(', ', '{}', 200)}] | STATS BY a, b = a::long, c = a::double",
        "combinations",
    ),
    "encoding": (b'ROW a = "caf\xe9"', "UTF-8"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused_query(tmp_path, name):
    text, message = REFUSED[name]
    done = run_file(tmp_path, text)
    assert done.returncode == 1 and message in done.stderr, done.stderr[:500]


def test_pasted_white_space(tmp_path):
    assert last_line(tmp_path, "\ufeffROW\u00a0a = 1 // one\r\n| EVAL\tb = 2\r\n") == "1,2"
