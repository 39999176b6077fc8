"""Random tables, and random queries over them spelt both in ES|QL and in DuckDB's SQL.

The queries avoid what the two languages define differently: overflow, division by zero, NaN, and
multivalues outside MV_EXPAND. Doubles are multiples of 1/4, so sums do not depend on the order.
"""

import random
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pyarrow as pa

START = 1_700_000_000_000  # milliseconds
WORDS = ["", "a", "ab", "az", "aé", "b", "Berlin", "naïve café", "x" * 40, "日本語", "z_z", "zebra"]

COLUMNS = {
    "id": "long",
    "small": "integer",
    "medium": "integer",
    "large": "long",
    "real": "double",
    "word": "keyword",
    "name": "keyword",
    "flag": "boolean",
    "ts": "date",
}
NUMBERS = ("integer", "long", "double")


def random_table(seed, rows):
    """`id` ascends. The others vary by seed in their nulls, their runs and how sorted they are."""
    rng = np.random.default_rng(seed)

    def draws(count):
        values = rng.integers(0, count, rows)
        shape = rng.choice(["random", "random", "sorted", "runs", "skewed"])
        if shape == "sorted":
            return np.sort(values)
        if shape == "runs":
            return np.repeat(values, rng.integers(2, 700))[:rows]
        return values * values // count if shape == "skewed" else values

    def nulls():
        mask = rng.random(rows) < rng.choice([0, 0, 0.01, 0.3])
        if rng.random() < 0.3:
            start = rng.integers(0, rows)
            mask[start : start + rows // 3 + 1] = True
        mask[0] = False  # so that text formats can tell the type
        return mask

    def column(values, kind):
        return pa.array(values, kind, mask=nulls())

    lengths = np.concatenate([[2], draws(4)[1:]])
    offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    tags = pa.ListArray.from_arrays(offsets, rng.integers(-5, 60, offsets[-1], np.int32))
    names = [f"{WORDS[n % len(WORDS)]}/{n * 7919 % 100003}" for n in draws(rows).tolist()]
    return pa.table(
        {
            "id": np.arange(rows),
            "small": column(draws(7) - 2, pa.int32()),
            "medium": column(draws(3000) - 500, pa.int32()),
            "large": column((draws(rows) - rows // 4) * int(rng.choice([1, 1000003])), pa.int64()),
            "real": column((draws(4000) - 1000) / 4, pa.float64()),
            "word": column(np.array(WORDS, object)[draws(len(WORDS))], pa.string()),
            "name": column(np.array(names, object), pa.string()),
            "flag": column(draws(2) == 1, pa.bool_()),
            "ts": column(START + draws(90 * 86400) * 1001, pa.timestamp("ms")),
            "tags": tags,
        }
    )


@dataclass(frozen=True)
class Text:
    esql: str
    sql: str
    type: str = ""


def spell(kind, esql, sql, *parts):
    """`sql` may be None where the two languages agree."""
    return Text(
        esql.format(*(part.esql for part in parts)),
        (sql or esql).format(*(part.sql for part in parts)),
        kind,
    )


def joined(parts):
    return Text(", ".join(p.esql for p in parts), ", ".join(p.sql for p in parts))


def literal(value, kind):
    if kind == "keyword":
        return Text(f'"{value}"', f"'{value}'", kind)
    if kind == "date":
        text = value.isoformat(timespec="milliseconds")
        return Text(f'"{text}Z"', f"TIMESTAMP '{text}'", kind)
    if kind == "double":
        return Text(repr(float(value)), f"({value!r})::DOUBLE", kind)
    return Text(str(value).lower(), f"({value})", kind)


class Generator:
    def __init__(self, seed, table, lookup):
        """`lookup` is a file with the columns of a random table, which the SQL calls `lookup`."""
        self.lookup = lookup
        self.random = random.Random(seed)
        self.table = table

    def pick(self, *choices):
        return self.random.choice(choices)

    def column(self, *kinds):
        name = self.pick(*(name for name, kind in COLUMNS.items() if not kinds or kind in kinds))
        return Text(name, f'"{name}"', COLUMNS[name])

    def value_near(self, column):
        """Mostly a stored value, since pruning goes wrong at the very bounds."""
        values = self.table[column.esql]
        value = values[self.random.randrange(len(values))].as_py()
        value = values[0].as_py() if value is None else value
        if self.random.random() < 0.7 or column.type == "boolean":
            return literal(value, column.type)
        if column.type == "keyword":
            return literal(self.pick(value[:-1], value + "0", "zzz"), "keyword")
        if column.type == "date":
            return literal(value + timedelta(milliseconds=self.pick(-1, 1)), "date")
        step = self.pick(-1, 1, 0.5, 2**33)
        exact = isinstance(value + step, int)
        return literal(value + step, "long" if exact else "double")

    def condition(self, depth=2):
        if depth and self.random.random() < 0.45:
            form = self.pick("({} AND {})", "({} AND {})", "({} OR {})", "(NOT ({} OR {}))")
            return spell(
                "boolean", form, None, self.condition(depth - 1), self.condition(depth - 1)
            )
        column = self.column()
        operator = self.pick("==", "!=", *(() if column.type == "boolean" else "< <= > >=".split()))
        form = self.pick("compare", "compare", "compare", "in", "null", "like", "computed")
        if form == "in":
            values = [self.value_near(column) for _ in range(self.pick(1, 3, 20))]
            form = self.pick("{} IN ({})", "{} NOT IN ({})")
            return spell("boolean", form, None, column, joined(values))
        if form == "null":
            return spell("boolean", self.pick("{} IS NULL", "{} IS NOT NULL"), None, column)
        if form == "like":
            pattern = self.pick("a*", "*a*", "*7", "?", "*é*/?2*", "*/1*3", "x*x/*")
            like = Text(f'"{pattern}"', f"'{pattern.replace('*', '%').replace('?', '_')}'")
            form = self.pick("{} LIKE {}", "{} NOT LIKE {}")
            return spell("boolean", form, None, self.column("keyword"), like)
        stored = form == "compare"
        sides = (column, self.value_near(column)) if stored else (self.number(), self.number())
        return spell("boolean", f"{{}} {operator} {{}}", None, *sides)

    def number(self):
        a, b = self.column(*NUMBERS), self.column("integer")
        forms = [
            lambda: a,
            lambda: spell(a.type, self.pick("({} + {})", "({} - {})"), None, a, b),
            lambda: spell(a.type, "({} * 3)", None, a),
            lambda: spell("integer", "({} / 7)", "({} // 7)", b),
            lambda: spell("integer", "({} % 5)", None, b),
            lambda: spell(a.type, "ABS({})", None, a),
            lambda: spell("integer", "COALESCE({}, -7)", None, b),
            lambda: spell("integer", "LENGTH({})", None, self.column("keyword")),
            lambda: spell(
                "integer",
                "CASE({}, {}, 1)",
                "CASE WHEN {} THEN {} ELSE 1 END",
                self.condition(0),
                b,
            ),
        ]
        return self.pick(*forms)()

    def expression(self):
        text, ts = self.column("keyword"), self.column("date")
        unit = self.pick("hour", "day", "week", "month")
        forms = [
            self.column,
            self.column,
            self.column,
            self.column,
            self.number,
            self.number,
            lambda: self.condition(0),
            lambda: spell("keyword", "TO_UPPER({})", "upper({})", text),
            lambda: spell("keyword", "TO_LOWER({})", "lower({})", text),
            lambda: spell("keyword", "SUBSTRING({}, 2, 3)", None, text),
            lambda: spell("keyword", 'COALESCE({}, "none")', "COALESCE({}, 'none')", text),
            lambda: spell("keyword", "CONCAT({}, word)", "({} || word)", text),
            lambda: spell(
                "date", f"DATE_TRUNC(1 {unit}, {{}})", f"date_trunc('{unit}', {{}})::TIMESTAMP", ts
            ),
        ]
        return self.pick(*forms)()

    def aggregate(self):
        forms = [
            lambda: Text("COUNT(*)", "count(*)"),
            lambda: spell(
                "", self.pick("COUNT({})", "MIN({})", "MAX({})"), None, self.expression()
            ),
            lambda: spell("", self.pick("COUNT({})", "MIN({})", "MAX({})"), None, self.column()),
            lambda: spell("", self.pick("SUM({})", "AVG({})", "MEDIAN({})"), None, self.number()),
            lambda: spell("", "COUNT_DISTINCT({})", "count(DISTINCT {})", self.expression()),
        ]
        chosen = self.pick(*forms)()
        if self.random.random() < 0.15:
            return spell("", "{} WHERE {}", "{} FILTER (WHERE {})", chosen, self.condition(0))
        return chosen

    def named(self, prefix, make, *counts):
        return {f"{prefix}{number}": make() for number in range(self.pick(*counts))}

    def order(self, names):
        keys = []
        for name in names:
            direction, nulls = self.pick("ASC", "DESC"), self.pick("", "", "FIRST", "LAST")
            default = "LAST" if direction == "ASC" else "FIRST"
            esql = f"{name} {direction}" + (f" NULLS {nulls}" if nulls else "")
            keys.append(Text(esql, f"{name} {direction} NULLS {nulls or default}"))
        return joined(keys)

    def join(self):
        keys = self.pick(["medium"], ["name"], ["id"], ["medium", "word"], ["large", "flag"])
        if self.random.random() < 0.5:
            on = " AND ".join(f"t.{key} = lookup.{key}" for key in keys)
            columns = ", ".join(f"{'t' if name in keys else 'lookup'}.{name}" for name in COLUMNS)
            return Text(
                f' | LOOKUP JOIN "{self.lookup}" ON {", ".join(keys)}',
                f"SELECT {columns} FROM t LEFT JOIN lookup ON {on}",
            )
        keys = ", ".join(self.pick(keys, ["small"], ["word", "flag"]))
        call = f"{self.pick('MIN', 'MAX', 'SUM')}(real)"
        return Text(
            f" | INLINE STATS real = {call} BY {keys}",
            f"SELECT * REPLACE ({call} OVER (PARTITION BY {keys}) AS real) FROM t",
        )

    def opening(self):
        """A first command that gives other rows with the same columns."""
        order = self.order([self.column().esql, "id"])
        limit = self.pick(1, 100, 5000)
        values = "unnest(CASE WHEN len(tags) > 0 THEN tags ELSE [NULL] END)"
        return self.pick(
            self.join(),
            self.join(),
            Text(
                " | MV_EXPAND tags | RENAME tags AS medium",
                f"SELECT * REPLACE ({values} AS medium) FROM t",
            ),
            Text(
                f" | SORT {order.esql} | LIMIT {limit}",
                f"FROM t ORDER BY {order.sql} LIMIT {limit}",
            ),
        )

    def query(self):
        """What follows FROM; SQL over the table `t`; and whether the order of rows is defined."""
        opening = self.opening() if self.random.random() < 0.3 else Text("", "FROM t")
        conditions = [self.condition() for _ in range(self.pick(0, 0, 1, 1, 1, 2))]
        esql = opening.esql + "".join(f" | WHERE {condition.esql}" for condition in conditions)
        where = " AND ".join(["true", *(f"({condition.sql})" for condition in conditions)])

        def assign(columns):
            return ", ".join(f"{name} = {text.esql}" for name, text in columns.items())

        def select(columns):
            return ", ".join(f"{text.sql} AS {name}" for name, text in columns.items())

        if self.random.random() < 0.6:
            aggregates = self.named("a", self.aggregate, 1, 1, 2, 4)
            keys = self.named("k", self.expression, 0, 1, 1, 1, 2, 3)
            esql += f" | STATS {assign(aggregates)}" + (f" BY {assign(keys)}" if keys else "")
            sql = f"SELECT {select(aggregates | keys)} FROM ({opening.sql}) WHERE {where}"
            sql += f" GROUP BY {', '.join(keys)}" if keys else ""
            exact = [name for name, text in aggregates.items() if "AVG" not in text.esql]
            sort = [*exact[: self.pick(0, 1)], *keys] if keys and self.pick(True, False) else []
        else:
            values = self.named("v", self.expression, 1, 2, 5)
            esql += f" | EVAL {assign(values)} | KEEP id, {', '.join(values)}"
            sql = f"SELECT id, {select(values)} FROM ({opening.sql}) WHERE {where}"
            first = self.pick(0, 1, 1, 2)
            # After a join or an expansion, `id` alone leaves ties.
            ties = list(values)[first:] if opening.esql else []
            sort = [*list(values)[:first], "id", *ties] if self.pick(True, True, False) else []
        if sort:
            order = self.order(sort)
            esql, sql = f"{esql} | SORT {order.esql}", f"{sql} ORDER BY {order.sql}"
            if limit := self.pick(0, 1, 10, 10, 100, 5000):
                esql, sql = f"{esql} | LIMIT {limit}", f"{sql} LIMIT {limit}"
        return esql, sql, bool(sort)
