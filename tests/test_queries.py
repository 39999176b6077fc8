"""Runs the query-and-answer files in queries/. Blank lines separate cases:

    # what the case shows
    args: --threads 1
    > ROW a = 1, b = ["x", "y"]
    > | EVAL c = a / 0
    a:integer | b:keyword | c:integer
    1 | ["x", "y"] | null
    warning: / by zero

Cells are JSON. Rows are in order unless a line `unordered` follows them. Each `warning:` text must
be in some warning, and without one no warning is allowed. `error:` texts replace the table.
"""

import json
import math
import shlex
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from harness import query, query_error


@dataclass
class Case:
    name: str
    query: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    table: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    unordered: bool = False

    def take(self, line):
        label, _, text = line.partition(": ")
        if line.startswith(">"):
            self.query.append(line[2:])
        elif label == "args":
            self.options += shlex.split(text)
        elif label == "warning":
            self.warnings.append(text)
        elif label == "error":
            self.errors.append(text)
        elif line == "unordered":
            self.unordered = True
        else:
            self.table.append(line)


def read_cases(path):
    cases = []
    between_cases = True
    for number, line in enumerate(path.read_text(encoding="utf-8").split("\n"), 1):
        if not line.strip():
            between_cases = True
        elif not line.startswith("#"):
            if between_cases:
                cases.append(Case(f"{path.name}:{number}"))
            between_cases = False
            cases[-1].take(line)
    return cases


def parse_row(line):
    """A cell may itself hold a bar, so the JSON decoder finds where it ends."""
    cells = []
    while True:
        cell, end = json.JSONDecoder().raw_decode(line)
        cells.append(cell)
        line = line[end:].strip()
        if not line:
            return cells
        assert line.startswith("|"), f"expected | before {line}"
        line = line[1:].lstrip()


def same(actual, expected):
    """Strict about kinds, except that 2 may stand for 2.0. The last digits of a double are free."""
    if isinstance(actual, list) and isinstance(expected, list):
        return len(actual) == len(expected) and all(map(same, actual, expected))
    if type(actual) is float and type(expected) in (int, float):
        return math.isclose(actual, expected, rel_tol=1e-14)
    return type(actual) is type(expected) and actual == expected


def in_order_of(expected, actual):
    rest = list(actual)
    ordered = []
    for row in expected:
        match = next((i for i, candidate in enumerate(rest) if same(candidate, row)), None)
        if match is not None:
            ordered.append(rest.pop(match))
    return ordered + rest


FILES = sorted((Path(__file__).parent / "queries").glob("*.test"))


@pytest.mark.parametrize(
    "case", [case for path in FILES for case in read_cases(path)], ids=lambda case: case.name
)
def test_case(case):
    text = "\n".join(case.query)
    assert text and bool(case.table) != bool(case.errors), "expected a query, and a table or error"
    if case.errors:
        message = query_error(text, *case.options)
        for part in case.errors:
            assert part in message
        return

    result = query(text, *case.options)
    header, *lines = case.table
    assert " | ".join(f"{name}:{kind}" for name, kind in result.columns) == header, text
    expected = [parse_row(line) for line in lines]
    rows = in_order_of(expected, result.rows) if case.unordered else result.rows
    assert same(rows, expected), f"{text}\n     got {rows}\nexpected {expected}"
    assert case.warnings or not result.warnings, f"{text}\n{result.warnings}"
    for part in case.warnings:
        assert any(part in warning for warning in result.warnings), f"{text}\n{result.warnings}"
