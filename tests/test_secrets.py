"""An error quotes the query, but not the secrets in it."""

import pytest
from harness import query_error


@pytest.mark.parametrize(
    "text",
    [
        'FROM "none.csv" WITH {"secret_key": "hunter2"}',
        'FROM "requests.ndjson" WITH {"secert_key": "hunter2"}',
        'FROM "requests.ndjson" WITH {"headers": {"a": ["x", "hunter2"]}} | KEEP nothing',
        'FROM "a" WITH {"secret_key" "hunter2"}',
        'FROM "a" WITH {"secret_key", "hunter2"}',
        'FROM "a" WITH {"secret_key" = "hunter2"}',
        'FROM "a" WITH {"secret_key": hunter2}',
        'FROM "a" WITH {"secret_key": "hunter2}',
        'FROM "a" WITH {"secret_key": "hunter2\\q"}',
        'FROM "a" WITH {"secret_key": """hunter2"""} | WHERE',
        "FROM \"a\" WITH {'secret_key': 'ab//hunter2'}",
        'FROM "a" WITH (secret_key = "hunter2")',
        'FROM "a" {"secret_key": "hunter2"}',
        'FROM "none.csv" // WITH {"secret_key": "hunter2"}',
        'FROM "a" WITH {\n"secret_key": "hunter2" "x": 1\n}',
        'FROM "a" WITH {"secret_key": "' + "hunter2" * 40 + '", "x" 1}',
        'ROW a = 1 | LOOKUP JOIN "none.csv" WITH {"token": "hunter2"} ON a',
        'FROM "nothing://me:hunter2@host/a.csv"',
        'FROM "nothing://hunter2@host/a.csv"',
        'FROM "nothing://me:x/hunter2@host/a.csv"',
        'FROM "nothing://host/a.csv?sig=hunter2"',
        'FROM "nothing://host/a.csv?hunter2"',
        'FROM "a.csv,nothing://host/a.csv?sig=hunter2" | WHERE',
        'FROM "a" "nothing://me:hunter2@host"',
        "FROM nothing://me:hunter2@host/a.csv",
    ],
)
def test_an_error_shows_no_secret(text):
    message = query_error(text)
    assert "hunter" not in message and "line " in message, message


def test_the_rest_of_the_line_is_shown():
    text = 'FROM "x://h:9/a?.csv" WITH {"k": "v", "n": 12} | WHERE MATCH(a, "b", {"c": "d"}) +'
    assert text[-72:].replace('"v"', '"*"') in query_error(text)
    assert '"x://h:9/a?.csv"' in query_error('FROM "x://h:9/a?.csv"')
