"""esqlake beside Daft on one Ray cluster of two one-core workers. scale_out.py runs it."""

import math
import sys
import time
from collections.abc import Callable
from typing import Any

import daft
import esqlake.ray
import pyarrow as pa
from daft import col

from bench.answers import difference, normalize
from loopback.ray_cluster import ray_cluster

ROWS = col("status").count("all").alias("n")

QUERIES: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "filter_sum": (
        "WHERE status IN (500, 503, 504) OR latency > 1000 | STATS COUNT(*), SUM(bytes)",
        lambda logs: logs.where(col("status").is_in([500, 503, 504]) | (col("latency") > 1000)).agg(
            ROWS, col("bytes").sum()
        ),
    ),
    "group_measures": (
        "STATS n = COUNT(*), b = SUM(bytes), l = AVG(latency) BY host | KEEP host, n, b, l",
        lambda logs: logs.groupby("host").agg(ROWS, col("bytes").sum(), col("latency").mean()),
    ),
    "like": (
        'WHERE message LIKE "*timeout*" | STATS n = COUNT(*) BY service | KEEP service, n',
        lambda logs: logs.where(col("message").contains("timeout")).groupby("service").agg(ROWS),
    ),
    "group_user": (
        "STATS b = SUM(bytes) BY user_id | SORT b DESC, user_id | LIMIT 10 | KEEP user_id, b",
        lambda logs: (
            logs.groupby("user_id")
            .agg(col("bytes").sum())
            .sort(["bytes", "user_id"], desc=[True, False])
            .limit(10)
        ),
    ),
    "top_rows": (
        "WHERE latency IS NOT NULL | SORT latency DESC, request_id | LIMIT 20"
        " | KEEP request_id, latency, url",
        lambda logs: (
            logs.where(col("latency").not_null())
            .select("request_id", "latency", "url")
            .sort(["latency", "request_id"], desc=[True, False])
            .limit(20)
        ),
    ),
}


def best_seconds(run: Callable[[], pa.Table], runs: int) -> tuple[float, pa.Table]:
    """The first run, which starts the workers, does not count."""
    answer, best = run(), math.inf
    for _ in range(runs):
        start = time.perf_counter()
        run()
        best = min(best, time.perf_counter() - start)
    return best, normalize(answer, False)


def measure(run: Callable[[str], pa.Table], runs: int) -> dict[str, tuple[float, pa.Table]]:
    return {name: best_seconds(lambda: run(name), runs) for name in QUERIES}  # noqa: B023


def main(folder: str, runs: int) -> None:
    with ray_cluster(2):
        ours = measure(
            lambda name: esqlake.ray.query(f'FROM "{folder}" | {QUERIES[name][0]}').to_arrow(), runs
        )
        # Daft goes second, since its workers keep their cores once they have started.
        daft.set_runner_ray()
        theirs = measure(lambda name: QUERIES[name][1](daft.read_parquet(folder)).to_arrow(), runs)
    print(f"Daft {daft.__version__}, then esqlake, on two Ray workers")
    ratios = []
    for name in QUERIES:
        (slow, expected), (fast, answer) = theirs[name], ours[name]
        if problem := difference(answer, expected):
            sys.exit(f"{name}: {problem}")
        ratios.append(slow / fast)
        print(f"  {name:28} {slow * 1e3:8.0f} ms {fast * 1e3:8.0f} ms {ratios[-1]:6.2f}x")
    print(f"  geometric mean: {math.prod(ratios) ** (1 / len(ratios)):.2f}x")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
