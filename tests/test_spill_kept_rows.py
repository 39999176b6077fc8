"""Under a small limit: the input that FORK and INLINE STATS keep, and values that multiply."""

import pyarrow as pa
import pyarrow.parquet as pq
from harness import query

ROWS = 1_500_000
SMALL = ("--memory-limit", "64MB", "--threads", "2", "--profile")


def test_groups_kept_for_fork_and_inline_stats(tmp_path):
    pq.write_table(pa.table({"k": [f"key-{i:032}" for i in range(ROWS)]}), tmp_path / "t.parquet")
    groups = f'FROM "{tmp_path}/t.parquet" | STATS n = COUNT() BY k'
    forked = query(f"{groups} | FORK (STATS k = MIN(k)) (STATS k = MAX(k)) | KEEP k", *SMALL)
    assert forked.rows == [[f"key-{0:032}"], [f"key-{ROWS - 1:032}"]]
    assert forked.profile["bytes_spilled"] > 0
    inline = query(f"{groups} | INLINE STATS all = SUM(n) | STATS COUNT(k), MIN(all)", *SMALL)
    assert inline.rows == [[ROWS, ROWS]]


def test_a_kept_pipe_keeps_its_order():
    lines = "n,s\n" + "".join(f"{i},{'x' * 60}\n" for i in range(ROWS))
    text = """FROM "-" WITH {"format": "csv"} | INLINE STATS top = MAX(n), longest = MAX(s)
              | WHERE n % 500000 == 7 AND s == longest | KEEP n, top"""
    result = query(text, "--memory-limit", "96MB", "--threads", "1", "--profile", stdin=lines)
    assert result.rows == [[n, ROWS - 1] for n in (7, 500_007, 1_000_007)]
    assert result.profile["bytes_spilled"] > 0


def test_keys_that_multiply_in_every_row(tmp_path):
    lists = [list(range(15))] * 3000
    pq.write_table(pa.table({"a": lists, "b": lists, "c": lists}), tmp_path / "t.parquet")
    text = f'FROM "{tmp_path}/t.parquet" | STATS n = COUNT() BY a, b, c | STATS COUNT() BY n'
    assert query(text, *SMALL).rows == [[15**3, 3000]]


def test_a_long_multivalue_in_every_row(tmp_path):
    pq.write_table(pa.table({"n": range(6000)}), tmp_path / "t.parquet")
    source = f'FROM "{tmp_path}/t.parquet"'
    tests = "EVAL x = MV_SLICE(all, n), y = MV_SLICE(all::double, n, n - 1)"
    for spread in (
        "INLINE STATS all = VALUES(n)",
        "STATS all = VALUES(n) | EVAL n = all | MV_EXPAND n",
    ):
        text = f"{source} | {spread} | EVAL n = n::integer | {tests} | STATS SUM(x), COUNT(y)"
        result = query(text, *SMALL)
        assert result.rows == [[sum(range(6000)), 0]]
        assert "offset" in result.warnings[0]
