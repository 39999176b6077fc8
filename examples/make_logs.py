"""Writes examples/logs: invented web requests, in which `checkout` fails on the last afternoon."""

import random
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

SERVICES = {"gateway": 5, "search": 4, "catalog": 3, "checkout": 3, "auth": 1}
OUTAGE = datetime(2026, 3, 3, 13, tzinfo=timezone.utc)
ROWS_A_DAY = 1500


def request(dice: random.Random, ts: datetime) -> dict[str, object]:
    [service] = dice.choices(list(SERVICES), list(SERVICES.values()))
    latency = round(dice.lognormvariate(3.5, 0.8))
    if service == "checkout" and ts >= OUTAGE and dice.random() < 0.4:
        status, outcome, latency = 504, "database timeout", latency + 3000
    else:
        outcomes = [(200, "served"), (404, "not found"), (500, "internal error")]
        [(status, outcome)] = dice.choices(outcomes, [94, 5, 1])
    message = f"{outcome} after {latency} ms"
    return {"ts": ts, "service": service, "status": status, "latency": latency, "message": message}


def main() -> None:
    dice = random.Random(1)
    for day in (1, 2, 3):
        midnight = datetime(2026, 3, day, tzinfo=timezone.utc)
        seconds = sorted(dice.sample(range(86400), ROWS_A_DAY))
        rows = [request(dice, midnight + timedelta(seconds=second)) for second in seconds]
        folder = Path(__file__).parent / "logs" / f"day={midnight.date()}"
        folder.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.Table.from_pylist(rows), folder / "part-0.parquet", compression="zstd")


if __name__ == "__main__":
    main()
