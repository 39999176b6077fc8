"""A SELECT gives what DuckDB gives for the same text."""

import datetime

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import query, query_error
from varied_rows import assert_same_rows, esqlake_table, varied_rows

ROWS = 20_000


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    rows = varied_rows(ROWS, 1).drop_columns(["many", "huge", "wide"])
    start = datetime.datetime(2023, 11, 1)
    times = [start + datetime.timedelta(minutes=17 * n, seconds=n % 60) for n in range(ROWS)]
    notes = np.array(["50% off", "a_b", "a*b", "It's", "x.y$1", "back\\slash", "Éa"])
    rows = rows.append_column("Seen At", pa.array(times, pa.timestamp("ms")))
    rows = rows.append_column("note", pa.array(notes[np.arange(ROWS) % len(notes)]))
    path = tmp_path_factory.mktemp("sql") / "t.parquet"
    pq.write_table(rows, path, row_group_size=3000)
    return f"'{path}'"


def duckdb_answer(sql):
    settings = {"integer_division": True, "default_null_order": "nulls_last_on_asc_first_on_desc"}
    with duckdb.connect(config=settings) as connection:
        return connection.sql(sql).to_arrow_table()


SELECTS = [
    "WITH a AS (SELECT id, small FROM {t} WHERE id < 99), unused AS (SELECT 1), "
    '"B" AS (SELECT small, MAX(a.id) m FROM a GROUP BY 1) SELECT b.m FROM b ORDER BY 1',
    "SELECT * FROM (WITH a AS (SELECT id FROM {t} LIMIT 3) SELECT ANY_VALUE(id > -1) FROM a)",
    "SELECT DISTINCT UPPER(t.word) FROM {t} t ORDER BY upper(word) LIMIT 9",
    "SELECT small, SUM(id) AS id FROM {t} GROUP BY small HAVING id > 25000000 ORDER BY id",
    "SELECT SUM(id) AS id FROM {t} GROUP BY id % 3 HAVING id % 3 = 1 AND MAX(id) < 20000",
    "SELECT small, flag, COUNT(*) FROM {t} GROUP BY ALL ORDER BY 1, 2",
    "SELECT * FROM {t}",
    "select ID, T.Small, t.* from {t} t where t.id < 9",
    "SELECT id FROM {t} LIMIT 5 OFFSET 8999",
    "SELECT id FROM {t} WHERE small = 1 OFFSET 100",
    "SELECT id FROM {t} OFFSET 30000",
    "SELECT id, path FROM {t} ORDER BY medium DESC NULLS LAST, id LIMIT 7 OFFSET 4",
    "SELECT id FROM {t} ORDER BY small, 1 DESC OFFSET 3 ROWS FETCH NEXT 4 ROWS ONLY",
    "SELECT id FROM {t} ORDER BY id % 7, id FETCH FIRST ROW ONLY",
    "SELECT -id AS id FROM {t} ORDER BY id LIMIT 3",
    "SELECT id, id, id + 1 next FROM {t} ORDER BY next * -1 LIMIT 3",
    "SELECT COUNT(*), COUNT(1), COUNT(word), COUNT(DISTINCT word), MIN(path), AVG(medium) FROM {t}",
    "SELECT SUM(DISTINCT small), AVG(DISTINCT medium), BOOL_AND(flag), BOOL_OR(flag) FROM {t}",
    "SELECT STDDEV(medium), STDDEV_POP(medium), VARIANCE(medium), VAR_POP(medium) FROM {t}",
    "SELECT VAR_SAMP(id), SUM(id) FROM {t} WHERE id = 4",
    "SELECT COUNT(*), SUM(id) FROM {t} WHERE 1 = 0",
    "SELECT small, COUNT(*) n FROM {t} GROUP BY small HAVING n > 2550 ORDER BY n, small",
    "SELECT small % 2 AS odd, MAX(id) - MIN(id) FROM {t} GROUP BY odd ORDER BY 1",
    "SELECT flag, word FROM {t} GROUP BY 1, 2 ORDER BY COUNT(*) DESC, flag, word LIMIT 5",
    "SELECT small + 1 + SUM(small) FROM {t} GROUP BY SMALL ORDER BY small",
    "SELECT MAX(id) FROM {t} GROUP BY medium / 1000 HAVING medium / 1000 <> 2 ORDER BY 1",
    "SELECT COUNT(*) FILTER (WHERE flag), SUM(id) FILTER (WHERE small < 0) FROM {t}",
    "SELECT 1 FROM {t} HAVING COUNT(*) > 5",
    "SELECT DISTINCT small, flag FROM {t} ORDER BY small, flag",
    "SELECT DISTINCT id % 3 FROM {t} ORDER BY id % 3 DESC",
    "SELECT DISTINCT COUNT(*) > 2550 FROM {t} GROUP BY small ORDER BY 1",
    "SELECT s.n FROM (SELECT COUNT(*) n FROM {t} GROUP BY word) AS s WHERE n > 1640 ORDER BY n",
    "SELECT * FROM (SELECT id FROM {t} LIMIT 10 OFFSET 5) WHERE id % 2 = 0 LIMIT 2 OFFSET 1",
    "SELECT COUNT(*) FROM (SELECT id FROM {t} ORDER BY id DESC OFFSET 5) WHERE id > 19990",
    " -- a comment\n(SELECT 1 + 1, 'it''s' /* another */);",
]

EXPRESSIONS = [
    "SPLIT_PART(note, '.', 1), SPLIT_PART(note, '_', 2), SPLIT_PART(note, ' ', -1)",
    "CONCAT(word, '-', small), GREATEST(small, medium, -1), LEAST(small, medium), LOG(id + 1)",
    "CAST(id / 7.0 AS DECIMAL(10, 2))::DOUBLE, CAST(id / 7.0 AS NUMERIC(9))::FLOAT8, id::INT8",
    "TRY_CAST(id AS CHARACTER VARYING(9)), IF(flag, 1, 0), TRUNC((id - 99) / 7.0)",
    "SUBSTR(note, 0, 2), SUBSTRING(note FROM 0 FOR 0), LEFT(note, -1), RIGHT(note, -4)",
    "REPLACE(note, '', 'x'), REGEXP_REPLACE(note, '[a-z]|5', '$'), REGEXP_REPLACE(note, 'x*', '-')",
    r"REGEXP_REPLACE(note, '(.)([_*])', '\2\1\\1'), REGEXP_REPLACE(note, 'A|F', '<\0>', 'gi')",
    "TRIM(BOTH 'ab' FROM note), TRIM(LEADING '05^' FROM note), TRIM(TRAILING 'f' FROM note)",
    "TRIM(LEADING FROM ' ' || note), TRIM(note, '1$x'), TRIM(' a ')",
    "note LIKE 'a*' || '%', note ILIKE CONCAT('%', 'S_A', '%'), LOWER(note) LIKE LOWER('IT%')",
    """EXTRACT(WEEK FROM "Seen At"), EXTRACT(ISODOW FROM "Seen At"), EPOCH("Seen At")""",
    """DATE_PART('Month', "Seen At"), CAST("Seen At" AS TIMESTAMP(3) WITHOUT TIME ZONE)""",
    "CASE WHEN small > 1 THEN 'many' WHEN small = 1 THEN 'one' END",
    "CASE small WHEN 1 THEN 10 WHEN 2 THEN 20 ELSE medium END",
    "small BETWEEN -1 AND 1 AND medium NOT BETWEEN 100 AND 4000",
    "small IN (1, 2), small NOT IN (1, NULL), small IS NOT NULL",
    "flag IS TRUE, flag IS NOT FALSE, small IS DISTINCT FROM medium % 3",
    "small IS NOT DISTINCT FROM NULL, NULLIF(small, 0), IFNULL(small, 9)",
    "note LIKE '%\\%%' ESCAPE '\\', note LIKE 'a_b', note LIKE 'a*b', note NOT LIKE '%\\%'",
    "note ILIKE 'it%', note ILIKE 'éA'",
    "note || '-' || small, UPPER(note), LCASE(note), CHAR_LENGTH(note)",
    "SUBSTRING(note FROM 2 FOR 3), SUBSTR(note, 3), POSITION('a' IN note), STRPOS(note, '%')",
    "REPLACE(note, '.', '$0\\'), REPLACE(note, '\\', '*'), REPLACE(note, 'É', '')",
    "CAST(medium AS VARCHAR(9)), CAST(medium AS DOUBLE PRECISION) / 8, small::BIGINT",
    "MOD(medium, 7), POWER(small, 2), LN(id + 1), CEILING(real), SIGN(small)",
    'YEAR("Seen At"), EXTRACT(QUARTER FROM "seen at"), EXTRACT(DOW FROM "Seen At")',
    'MONTH("Seen At"), DAY("Seen At"), HOUR("Seen At"), MINUTE("Seen At"), SECOND("Seen At")',
    'DATE_TRUNC(\'month\', "Seen At"), CAST("Seen At" AS DATE)',
    '"Seen At" + INTERVAL \'36 hours\', "Seen At" - INTERVAL 2 MONTH',
    "\"Seen At\" < TIMESTAMP '2023-11-02 03:00:00', \"Seen At\" >= DATE '2023-11-03'",
    "\"Seen At\" < CURRENT_TIMESTAMP - INTERVAL '1' DAY, \"Seen At\" > '2023-11-02 10:30:00'",
]


@pytest.mark.parametrize(
    "text", SELECTS + [f"SELECT {items} FROM {{t}} WHERE id < 500" for items in EXPRESSIONS]
)
def test_agrees_with_duckdb(table, text):
    sql = text.format(t=table)
    assert_same_rows(esqlake_table(sql, "--threads", 4), duckdb_answer(sql))


def test_names_of_columns():
    result = query('SELECT ID, r.service, id + 1, id AS "A b", id FROM requests r LIMIT 1')
    assert [name for name, _ in result.columns] == ["id", "service", "id + 1", "A b", "id_5"]


def test_parameters_stay_values():
    text = "SELECT id FROM requests WHERE service LIKE ? AND url <> $2 ORDER BY id LIMIT ?3"
    assert query(text, "--param", "a=w%", "--param", "b=' OR 1=1", "--param", "c=2").rows == [
        [1],
        [3],
    ]


def test_filter_reaches_statistics(table):
    assert query(f"SELECT path FROM {table} t WHERE t.ID = 7").profile["row_groups_read"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("SELECT FROM requests", "line 1:8: expected an expression"),
        ("SELECT servce FROM requests", "did you mean [service]"),
        ("SELECT id FROM requests, teams", "a SELECT reads one table"),
        ("SELECT id FROM requests r JOIN teams", "a SELECT reads one table"),
        ("SELECT id FROM requests LEFT JOIN teams", "a SELECT reads one table"),
        ("SELECT 1 UNION SELECT 2", "UNION is not supported"),
        ("SELECT SUM(id) OVER () FROM requests", "window functions are not supported"),
        ("SELECT id FROM requests WHERE id IN (SELECT id FROM teams)", "subquery in IN"),
        ("SELECT id, COUNT(*) FROM requests", "column [id] must stand after BY"),
        ("SELECT id FROM requests ORDER BY 2", "no column number 2"),
        ("SELECT DISTINCT id FROM requests ORDER BY url", "only use what is selected"),
        ("SELECT id FROM requests OFFSET -1", "OFFSET takes a constant"),
        ("SELECT 'open", "this string is never closed"),
        ("WITH RECURSIVE a AS (SELECT 1) SELECT * FROM a", "RECURSIVE is not supported"),
        ("WITH a AS (SELECT 1 AS one) SELECT two FROM a", "(SELECT 1 AS one) SELECT two"),
        ("DELETE FROM requests", "SELECT, the only kind"),
        ("SELECT " + "NULLIF(" * 90 + "1" + ", 2)" * 90, "too large once written out"),
        ("SELECT 1 FROM " + "(" * 999, "nested more than"),
    ],
    ids=lambda value: value[:40],
)
def test_refusals(text, message):
    assert message in query_error(text)
