"""An Iceberg table of 5,000 small files, as frequent commits leave one."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.iceberg_writer import TableWriter

DAYS, FILES_A_DAY, ROWS_A_FILE, DAYS_A_COMMIT = 100, 50, 1000, 5
FIRST_DAY = 19723  # 2024-01-01
MICROS_A_DAY = 86_400_000_000

# The table before and after its last commit, which deletes one row in fifty by position.
METADATA = {
    "iceberg": f"metadata/v{DAYS // DAYS_A_COMMIT}.metadata.json",
    "iceberg-deletes": f"metadata/v{DAYS // DAYS_A_COMMIT + 1}.metadata.json",
}


def sales_of(day: int) -> pa.Table:
    chance = np.random.default_rng(day)
    rows = FILES_A_DAY * ROWS_A_FILE
    times = (FIRST_DAY + day) * MICROS_A_DAY + np.sort(chance.integers(MICROS_A_DAY, size=rows))
    regions = pa.array(["AMER", "APAC", "EMEA", "LATAM"])
    products = pa.array([f"product-{number}" for number in range(200)])
    return pa.table(
        {
            "id": np.arange(day * rows, (day + 1) * rows),
            "ts": pa.array(times, pa.timestamp("us")),
            "region": regions.take(chance.integers(len(regions), size=rows)),
            "product": products.take(chance.integers(len(products), size=rows)),
            "amount": chance.integers(10_000, size=rows),
        }
    )


def write(folder: Path, location: str) -> None:
    table = TableWriter(folder, sales_of(0).schema, ("ts", "day"), location)
    appended, deletes = [], []
    for day in range(DAYS):
        rows = sales_of(day)
        files = [
            table.data(rows.slice(first, ROWS_A_FILE), FIRST_DAY + day)
            for first in range(0, len(rows), ROWS_A_FILE)
        ]
        doomed = range(day % 50, ROWS_A_FILE, 50)
        deletes.append(table.position_deletes([(file, doomed) for file in files]))
        appended += files
        if (day + 1) % DAYS_A_COMMIT == 0:
            table.commit(*appended)
            appended = []
    table.commit(*deletes)
