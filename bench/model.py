"""What a suite is made of."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from bench.layouts import Input, provide

# How one peer's query differs from the common SQL: other SQL; replacements in it; for Polars, a
# function of the tables' lazy frames; or None, where the peer cannot give the answer.
Override = str | dict[str, str] | Callable[..., Any] | None

TABLE_NAME = re.compile(r"\$([a-z]\w*)")


@dataclass(frozen=True)
class Query:
    """`$logs` in a text stands for that table, in the layout under test.

    Rows are compared in order if the SQL ends in an ORDER BY, so that must leave no ties. Without
    SQL, only esqlake runs, and its answer goes unchecked.
    """

    name: str
    esql: str
    sql: str | None = None
    duckdb: Override = field(default_factory=dict)
    polars: Override = field(default_factory=dict)
    datafusion: Override = field(default_factory=dict)
    clickhouse: Override = field(default_factory=dict)
    pyiceberg: Override = None
    layouts: tuple[str, ...] = ()  # instead of the suite's
    floor: tuple[str, ...] = ()  # for a query that is all decompression: the columns that it reads
    export: str = ""  # the format of a file to write the rows to
    wire_format: str = "json"  # of a reply over HTTP, unless it is exported
    digest: str = ""  # for a huge answer: SQL over `answer` that is compared in its place

    def for_peer(self, peer: str) -> str | Callable[..., Any] | None:
        override: Override = getattr(self, peer)
        if not isinstance(override, dict):
            return override
        sql = self.sql
        for old, new in override.items():
            assert sql and old in sql, f"{self.name} has no {old}"
            sql = sql.replace(old, new)
        return sql


@dataclass(frozen=True)
class Suite:
    name: str
    about: str
    layouts: tuple[str, ...]
    queries: list[Query]
    peers: tuple[str, ...] = ("duckdb", "polars", "datafusion", "clickhouse")
    goal: float | None = None  # for the geometric mean against the fastest peer
    runs: int = 3
    least_seconds: float = 0.005  # shorter times count as this
    peer_seconds: float | None = None  # in a remote case, all peers but the first are then stopped
    options: tuple[str, ...] = ()  # for esqlake
    size: str = ""  # of tables that come in several
    interfaces: tuple[str, ...] = ("command",)  # or those of interfaces.py

    def cases(self) -> list["Case"]:
        every = [
            Case(self, q, layout) for q in self.queries for layout in q.layouts or self.layouts
        ]
        order = list(dict.fromkeys([*self.layouts, *(case.layout for case in every)]))
        return sorted(every, key=lambda case: order.index(case.layout))


@dataclass(frozen=True)
class Case:
    suite: Suite
    query: Query
    layout: str

    @property
    def name(self) -> str:
        return f"{self.suite.name}-{self.layout}-{self.query.name}"

    @property
    def tables(self) -> list[str]:
        return TABLE_NAME.findall(self.query.esql)

    @cached_property
    def inputs(self) -> dict[str, Input]:
        suffix = self.suite.size and f"_{self.suite.size}"
        return {name: provide(name + suffix, self.layout) for name in self.tables}

    @property
    def is_remote(self) -> bool:
        return any(table.url for table in self.inputs.values())

    def spell(self, text: str, table: Callable[[str, Input], str]) -> str:
        return TABLE_NAME.sub(lambda match: table(match[1], self.inputs[match[1]]), text)
