"""An Iceberg table in an object store, where each request takes 30 ms longer."""

from collections.abc import Callable
from typing import Any

from bench.model import Query, Suite


def totals(row_filter: str) -> Callable[[Any], Any]:
    def run(table: Any) -> Any:
        rows = table.scan(row_filter, selected_fields=("product", "amount")).to_arrow()
        return rows.group_by("product").aggregate([("amount", "sum")]).select([1, 0])

    return run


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
        Query(
            "whole",
            "FROM $sales | STATS total = SUM(amount) BY product",
            "SELECT sum(amount) AS total, product FROM $sales GROUP BY product",
            pyiceberg=totals("true"),
        ),
    ],
    peers=("pyiceberg", "duckdb httpfs", "polars"),
    peer_seconds=15,
    goal=2,
)
