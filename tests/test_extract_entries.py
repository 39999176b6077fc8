"""DISSECT and GROK on dictionary-coded columns, where they run once for each entry."""

import pyarrow as pa
from harness import query
from varied_rows import write_rows

ROWS = 30_000


def test_each_row_gets_the_parts_of_its_own_entry(tmp_path):
    # Each row group has a dictionary of its own.
    numbers = [n % 13 + n // 9000 * 5 for n in range(ROWS)]
    texts = [None if n % 7 == 0 else "plain" if n % 5 == 0 else f"host-{n} up" for n in numbers]
    source = write_rows(pa.table({"s": texts}), tmp_path / "s.parquet")
    result = query(f'FROM {source} | DISSECT s "%{{kind}}-%{{number}} %{{}}" | KEEP number')
    assert result.rows == [[str(n) if n % 7 and n % 5 else None] for n in numbers]


def test_an_entry_warns_only_through_a_row(tmp_path):
    table = pa.table({"id": range(ROWS), "s": ["n=99999999999"] + ["n=4"] * (ROWS - 1)})
    source = write_rows(table, tmp_path / "s.parquet")
    tail = 'GROK s "n=%{INT:n:int}" | STATS SUM(n)'
    filtered = query(f"FROM {source} | WHERE id > 0 | {tail}")
    whole = query(f"FROM {source} | {tail}")
    assert filtered.rows == whole.rows == [[4 * (ROWS - 1)]]
    assert (len(filtered.warnings), len(whole.warnings)) == (0, 1)
