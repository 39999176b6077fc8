"""An Iceberg table in an object store, where each request takes 30 ms longer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from bench.model import Query, Suite


def totals(row_filter: str) -> Callable[[Any], Any]:
    def run(table: Any) -> Any:
        rows = table.scan(row_filter, selected_fields=("product", "amount")).to_arrow()
        return rows.group_by("product").aggregate([("amount", "sum")]).select([1, 0])

    return run


# DuckDB is left out of this one, and Polars where there are deletes: on one day of the hundred
# they are already behind the others, and on all of them they would take minutes.
WHOLE = Query(
    "whole",
    "FROM $sales | STATS total = SUM(amount) BY product",
    "SELECT sum(amount) AS total, product FROM $sales GROUP BY product",
    duckdb=None,
    pyiceberg=totals("true"),
)

SUITE = Suite(
    "iceberg",
    "5M sales in 5,000 files by day, in MinIO behind a proxy that adds 30 ms a request.",
    layouts=("iceberg", "iceberg-deletes"),
    queries=[
        Query(
            "one_day",
            'FROM $sales | WHERE ts >= "2024-02-01" AND ts < "2024-02-02" AND region == "EMEA"'
            " | STATS total = SUM(amount) BY product",
            "SELECT sum(amount) AS total, product FROM $sales"
            " WHERE ts >= TIMESTAMP '2024-02-01 00:00:00' AND ts < TIMESTAMP '2024-02-02 00:00:00'"
            " AND region = 'EMEA' GROUP BY product",
            pyiceberg=totals(
                "ts >= '2024-02-01T00:00:00' AND ts < '2024-02-02T00:00:00' AND region = 'EMEA'"
            ),
        ),
        Query(
            "needle",
            "FROM $sales | WHERE id == 3141592 | STATS total = SUM(amount) BY product",
            "SELECT sum(amount) AS total, product FROM $sales WHERE id = 3141592 GROUP BY product",
            pyiceberg=totals("id = 3141592"),
        ),
        replace(WHOLE, layouts=("iceberg",)),
        replace(WHOLE, layouts=("iceberg-deletes",), polars=None),
    ],
    peers=("duckdb httpfs", "polars", "pyiceberg"),
    goal=2,
)
