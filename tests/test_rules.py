"""The optimizer: what each rule does to a plan, and that no choice of rules changes an answer."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import ROOT, query


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Parquet, since its schema says which columns hold single values."""
    rng = random.Random(1)

    def column(make):
        return [None if rng.random() < 0.15 else make() for _ in range(60)]

    folder = tmp_path_factory.mktemp("rules")
    table = {
        "id": pa.array(range(60), pa.int32()),
        "a": pa.array(column(lambda: rng.randrange(5)), pa.int32()),
        "b": pa.array(column(lambda: rng.randrange(-3, 9)), pa.int32()),
        "d": column(lambda: rng.choice([0.5, 2.0, -1.0, float("nan")])),
        "s": column(lambda: rng.choice(["x", "xy", "z"])),
        "m": column(lambda: rng.sample(range(5), rng.randint(1, 3))),
    }
    pq.write_table(pa.table(table), folder / "t.parquet", row_group_size=25)
    pq.write_table(pa.table({"a": [1, 1, 2], "r": [10, 20, 30]}), folder / "right.parquet")
    return folder


def run_on(source, commands, *options, explain=False):
    text = f'{"EXPLAIN " * explain}FROM "t.parquet" | {commands}'
    return query(text, *options, cwd=source)


def explain(source, commands, *options):
    """The rules that fired, and the lines of the optimized plan."""
    lines = [line for [line] in run_on(source, commands, *options, explain=True).rows]
    start, end = lines.index("Optimized plan"), lines.index("Pipelines")
    fired = lines[start - 1].removeprefix("Rules: ").split(", ")
    return fired, [line.strip() for line in lines[start + 1 : end]]


JOIN = 'LOOKUP JOIN "right.parquet" ON a'

# A rule, a query, and a query that the rule gives the same plan.
REWRITES = [
    ("propagate_constants", "EVAL c = 1 | SORT c, a | KEEP id", "SORT a | KEEP id"),
    ("simplify_logic", "WHERE NOT (a < 1 OR s IS NULL)", "WHERE a >= 1 AND s IS NOT NULL"),
    ("simplify_logic", "WHERE a > 1 OR (b > 1 OR false)", "WHERE a > 1 OR b > 1"),
    ("unwrap_casts", "WHERE a::double > 2.0 AND b::long IN (1, 2)", "WHERE a > 2 AND b IN (1, 2)"),
    (
        "combine_alternatives",
        "WHERE a == 1 OR b > 2 OR a IN (3, 4)",
        "WHERE a IN (1, 3, 4) OR b > 2",
    ),
    ("combine_alternatives", 'WHERE s != "x" AND s != "z"', 'WHERE s NOT IN ("x", "z")'),
    ("split_conditions", "WHERE a > 1 AND b > 1", "WHERE a > 1 | WHERE b > 1"),
    ("skip_empty", "SORT a | WHERE 1 > 2 | KEEP id", "LIMIT 0 | KEEP id"),
    ("prune_columns", "EVAL x = a + 1 | INLINE STATS y = MAX(x) | KEEP id", "KEEP id"),
    ("prune_columns", "STATS x = MAX(b), n = COUNT(*) BY a | DROP x", "STATS n = COUNT(*) BY a"),
    (
        "merge_evals",
        "EVAL x = a + 1 | WHERE id > 5 | EVAL y = b + 1",
        "WHERE id > 5 | EVAL x = a + 1, y = b + 1",
    ),
    ("push_filters", "SORT b | MV_EXPAND m | WHERE a > 1", "WHERE a > 1 | SORT b | MV_EXPAND m"),
    ("push_filters", f"{JOIN} | WHERE r > 10 AND b > 1", f"WHERE b > 1 | {JOIN} | WHERE r > 10"),
    ("push_filters", "STATS MAX(b) BY k = a | WHERE k > 1", "WHERE a > 1 | STATS MAX(b) BY k = a"),
    (
        "push_filters",
        "FORK (LIMIT 30) (WHERE b > 1) | WHERE a > 1",
        "FORK (LIMIT 30 | WHERE a > 1) (WHERE b > 1 AND a > 1)",
    ),
    ("drop_sorts", "SORT a | WHERE b > 1 | STATS MAX(id)", "WHERE b > 1 | STATS MAX(id)"),
    ("drop_sorts", "SORT a, b | SORT b", "SORT b, a"),
    (
        "raise_sorts",
        "SORT a | EVAL x = b + 1 | WHERE x > 2 | LIMIT 3",
        "EVAL x = b + 1 | WHERE x > 2 | SORT a | LIMIT 3",
    ),
    (
        "defer_evals",
        "EVAL x = a + 1, y = b + 1 | SORT x | LIMIT 3",
        "EVAL x = a + 1 | SORT x | LIMIT 3 | EVAL y = b + 1",
    ),
    ("form_top", "SORT a | LIMIT 9 | LIMIT 3", "SORT a | LIMIT 3"),
    ("push_limits", "MV_EXPAND m | LIMIT 3", "LIMIT 3 | MV_EXPAND m | LIMIT 3"),
    ("push_limits", f"{JOIN} | SORT b | LIMIT 3", f"SORT b | LIMIT 3 | {JOIN} | SORT b | LIMIT 3"),
    ("bound_groups", "SORT b DESC NULLS LAST, a | LIMIT 1 BY s", None),
    ("bound_groups", "WHERE id > 3 | SORT d | LIMIT 3 BY a % 2, s | DROP d", None),
    ("bound_groups", "SORT d DESC | LIMIT 2 BY a | DROP d", None),
    ("share_aggregates", "STATS x = SUM(a), y = SUM(a) | KEEP x, y", None),
    (
        "drop_dependent_keys",
        "STATS COUNT(*) BY a, x = a - 1",
        "STATS COUNT(*) BY a | EVAL x = a - 1",
    ),
    ("limit_groups", "STATS SUM(b) BY a | LIMIT 6", None),
    ("filter_lookups", f"{JOIN} | WHERE r == 20 OR r > 25", None),
    ("filter_lookups", f"RENAME a AS k | {JOIN} == k AND a / r < 1 | WHERE r > 10", None),
    ("order_conditions", 'WHERE s LIKE "*y*" AND a > 1', 'WHERE a > 1 AND s LIKE "*y*"'),
    ("share_subexpressions", "STATS SUM(a * b), MAX(a * b + 1)", None),
    ("share_subexpressions", "EVAL x = CASE(a * b > 9, 2, a * b > 3, 1)", None),
    ("share_subexpressions", "WHERE id > 5 AND (a * b < 0 OR a * b > 9) AND a * b != 12", None),
]


def rows_of(result, commands):
    rows = [repr(row) for row in result.rows]
    return sorted(rows) if "STATS" in commands else rows


@pytest.mark.parametrize(("rule", "commands", "same"), REWRITES)
def test_rule(source, rule, commands, same):
    fired, plan = explain(source, commands)
    assert rule in fired
    if same:
        assert plan == explain(source, same)[1]
    fired, plan_without = explain(source, commands, "--pragma", f"disable={rule}")
    assert rule not in fired and plan_without != plan
    answer = rows_of(run_on(source, commands), commands)
    for disabled in (rule, "all"):
        assert (
            rows_of(run_on(source, commands, "--pragma", f"disable={disabled}"), commands) == answer
        )


def test_every_rule_is_tested_and_documented():
    files = (ROOT / "src/plan/rules").glob("*.c")
    rules = {path.stem for path in files if "const Rule " in path.read_text()}
    needs_cluster = {rule for rule in rules if rule.startswith("delegate_")}
    assert rules - needs_cluster == {rule for rule, _, _ in REWRITES}
    page = (ROOT / "docs/explain.md").read_text()
    assert all(f"`{rule}`" in page for rule in rules)


def test_shared_work_appears_once(source):
    _, plan = explain(source, "STATS x = SUM(a * b), y = SUM(a * b) / 2, z = MAX(a * b + 1)")
    assert plan[1:3] == ["Eval $1 = a * b", "Aggregate x = SUM($1), z = MAX($1 + 1)"]


@pytest.mark.parametrize(
    ("rule", "commands"),
    [
        ("simplify_logic", "WHERE NOT d < 1"),
        ("unwrap_casts", "WHERE id::long::double > 2.5"),
        ("push_filters", "STATS COUNT(*) BY m | WHERE m > 1"),
        ("push_filters", "LIMIT 5 | WHERE a > 1"),
        ("push_filters", "EVAL x = b + 1 | WHERE x != 1 AND a / b > 0"),
        ("drop_sorts", "SORT a | LIMIT 1 BY b | STATS MAX(id)"),
        ("push_limits", "MV_EXPAND m | SORT m | LIMIT 3"),
        ("bound_groups", "SORT a | LIMIT 1 BY m"),
        ("filter_lookups", f"{JOIN} | WHERE r > 10 OR r IS NULL"),
        ("filter_lookups", f"{JOIN} | FORK (WHERE r > 10) (WHERE r < 30)"),
        ("drop_dependent_keys", "STATS COUNT(*) BY m, MV_COUNT(m)"),
        ("order_conditions", 'WHERE s LIKE "*y*" AND a / b > 1'),
        ("share_subexpressions", "EVAL x = CASE(b != 0, a / b), y = CASE(b > 0, a / b)"),
    ],
)
def test_rule_holds_back(source, rule, commands):
    assert rule not in explain(source, commands)[0]


def random_condition(rng, depth=2):
    if depth and rng.random() < 0.5:
        terms = [random_condition(rng, depth - 1) for _ in range(rng.randint(2, 3))]
        return f"{rng.choice(['', 'NOT '])}({rng.choice([' AND ', ' OR ']).join(terms)})"
    name = rng.choice(["a", "a", "b", "d", "m", "a::long", "a / b", "c"])
    value = rng.randrange(4)
    tests = [
        f"== {value}",
        f"!= {value}",
        f"< {value}",
        f">= {value}",
        "IS NULL",
        f"IN ({value}, 4)",
    ]
    return rng.choice([f"{name} {rng.choice(tests)}"] * 8 + ["true", "null", 's LIKE "x*"'])


def random_command(rng, may_fork=True):
    """Each leaves the same columns, with the same types, in an order that is well defined."""
    name, other = rng.choice("abc"), rng.choice("abc")
    key = rng.choice(["a", "b", "c", "m", "s"])
    commands = [
        f"WHERE {random_condition(rng)}",
        f"WHERE {random_condition(rng)}",
        f"EVAL {name} = {rng.choice([f'{other} + 1', '(a - b) * (a - b) % 5', '2', other])}",
        f"SORT {key} {rng.choice(['', 'DESC', 'NULLS FIRST'])}",
        f"LIMIT {rng.choice([0, 7, 20, 20, 40, 40])}",
        f"LIMIT 4 BY {key}",
        f"SORT {rng.choice('abd')} {rng.choice(['', 'DESC'])} | LIMIT {rng.randint(1, 3)} BY {key}",
        "MV_EXPAND m",
        f"{JOIN} | WHERE {random_condition(rng).replace('a::long', 'r')} | DROP r",
        f"{JOIN} | EVAL b = COALESCE(r::integer, b) | DROP r",
        f"INLINE STATS x = MAX({other}), y = MIN(id) BY {key}"
        f" | EVAL {name} = MV_MIN(x) | DROP x, y",
        "STATS id = MIN(id), d = MAX(d), s = MAX(s), m = MAX(m), c = MIN(id) BY a, k = a + 1, b"
        " | SORT k, b | DROP k",
    ]
    if may_fork and rng.random() < 0.1:
        return f"FORK ({random_command(rng, False)}) ({random_command(rng, False)}) | DROP _fork"
    return rng.choice(commands)


@pytest.mark.parametrize("seed", range(60))
def test_any_rules_give_the_same_answer(source, seed):
    rng = random.Random(seed)
    steps = [random_command(rng) for _ in range(rng.randint(2, 7))]
    kept = rng.sample(["id", "a", "b", "c", "d", "s", "m"], rng.randint(1, 4))
    commands = " | ".join(["EVAL c = 1", *steps, f"KEEP {', '.join(kept)}"])
    plain = run_on(source, commands, "--pragma", "disable=all")
    some = rng.sample(sorted({rule for rule, _, _ in REWRITES}), 6)
    for options in ([], ["--pragma", f"disable={','.join(some)}"]):
        optimized = run_on(source, commands, *options)
        assert optimized.rows == plain.rows, (commands, options)
        assert plain.warnings or not optimized.warnings, (commands, options)
