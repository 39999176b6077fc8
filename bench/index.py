"""Times the export of an index beside two other ways to page through it."""

import argparse
import http.client
import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import opensearchpy.helpers
import pyarrow.compute
import pyarrow.parquet

from bench import index_data
from bench.engines import ESQLAKE
from bench.index_data import Index
from bench.layouts import DATA
from bench.process import run_observed
from loopback import clusters
from loopback.clusters import Cluster

BASELINE_PAGE = 1000
STATS_INTERVAL = 1.05  # a cluster refreshes its figure for CPU once a second


@dataclass(frozen=True)
class Cost:
    wall: float
    cluster_cpu: float
    own_cpu: float
    peak: int


@dataclass(frozen=True)
class Export:
    cluster: Cluster
    index: Index
    fields: list[str]
    folder: Path

    def by_esqlake(self, *options: str, file: str = "out") -> int:
        text = f"FROM {self.index.name} | KEEP {', '.join(self.fields)}"
        target = ["-o", str(self.folder / f"{file}.parquet")]
        return run_observed([str(ESQLAKE), "--es", self.cluster.url, *options, *target, text])[1]

    def four_at_once(self) -> int:
        """With no retries, one rejection would fail it."""

        def export(file: str) -> int:
            return self.by_esqlake("--es-option", "max_retries=0", file=file)

        with ThreadPoolExecutor(4) as pool:
            return max(pool.map(export, "abcd"))

    def check_files(self) -> None:
        for path in self.folder.iterdir():
            table = pyarrow.parquet.read_table(path)
            ids = pyarrow.compute.count_distinct(table["id"]).as_py()
            assert len(table) == ids == self.index.count, f"{path} has {len(table)} rows"
            assert table.column_names == self.fields
            assert not any(column.null_count for column in table.columns)
            path.unlink()

    def page_through(self, point: str, number: int) -> int:
        """It only counts the hits and finds the last, so no real client could be faster."""
        connection = http.client.HTTPConnection(self.cluster.url.removeprefix("http://"))
        search: dict[str, Any] = {
            "pit": {"id": point, "keep_alive": "2m"},
            "slice": {"id": number, "max": index_data.SHARDS},
            "size": BASELINE_PAGE,
            "sort": ["_doc"],
            "track_total_hits": False,
            "_source": self.fields,
        }
        total, headers = 0, {"Content-Type": "application/json"}
        while True:
            connection.request("POST", "/_search", json.dumps(search), headers)
            reply = connection.getresponse().read()
            if not (hits := reply.count(b'"sort":')):
                return total
            total += hits
            last = reply[reply.rindex(b'"sort":') + len(b'"sort":') :]
            search["search_after"] = json.loads(last[: last.index(b"]") + 1])

    def by_slices(self) -> int:
        path = "/_search/point_in_time"
        point = self.cluster.call("POST", f"/{self.index.name}{path}?keep_alive=2m")["pit_id"]
        with ThreadPoolExecutor(index_data.SHARDS) as pool:
            counts = pool.map(lambda n: self.page_through(point, n), range(index_data.SHARDS))
            assert sum(counts) == self.index.count
        self.cluster.call("DELETE", path, {"pit_id": [point]})
        return 0

    def by_scan_helper(self) -> int:
        """elasticsearch-py refuses OpenSearch, so this is the same helper in its fork."""
        client = opensearchpy.OpenSearch(self.cluster.url, timeout=600)
        hits = opensearchpy.helpers.scan(client, {"_source": self.fields}, index=self.index.name)
        count = self.index.count
        assert sum(hit["_source"]["id"] + 1 for hit in hits) == count * (count + 1) // 2
        return 0


def own_cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def measure(export: Export, run: Callable[[], int]) -> Cost:
    time.sleep(STATS_INTERVAL)
    cluster_cpu, own_cpu = export.cluster.cpu_seconds(), own_cpu_seconds()
    start = time.perf_counter()
    peak = run()
    wall, own_cpu = time.perf_counter() - start, own_cpu_seconds() - own_cpu
    time.sleep(STATS_INTERVAL)
    cost = Cost(wall, export.cluster.cpu_seconds() - cluster_cpu, own_cpu, peak)
    export.check_files()
    return cost


def compare(title: str, export: Export, readers: dict[str, Callable[[], int]]) -> None:
    """The first reader is the baseline."""
    print(f"\n{title}\n")
    print(
        "| reader | wall s | cluster CPU s | own CPU s | peak MB | wall ratio | cluster CPU ratio |"
    )
    print("|---|---|---|---|---|---|---|")
    costs: list[Cost] = []
    for name, run in readers.items():
        costs.append(cost := measure(export, run))
        peak = f"{cost.peak / 1e6:.0f}" if cost.peak else ""
        print(
            f"| {name} | {cost.wall:.2f} | {cost.cluster_cpu:.2f} | {cost.own_cpu:.2f} | {peak} "
            f"| {costs[0].wall / cost.wall:.2f} | {costs[0].cluster_cpu / cost.cluster_cpu:.2f} |",
            flush=True,
        )


def run_suite(cluster: Cluster, documents: int, with_all: bool, folder: Path) -> None:
    def export(kind: str, count: int, fields: list[str]) -> Export:
        return Export(cluster, index_data.provide(cluster, kind, count), fields, folder)

    logs = export("logs", documents, list(index_data.LOGS))
    small = export("logs", min(documents, 1_000_000), logs.fields)
    wide = export("wide", min(documents // 5, 200_000), ["id", "f1"])
    for warming in (small, wide, small):  # until the cluster's code is compiled
        warming.by_slices()
        warming.by_esqlake()
    (folder / "out.parquet").unlink()

    def pair(of: Export) -> dict[str, Callable[[], int]]:
        return {"6 slices, 1,000 a page": of.by_slices, "esqlake": of.by_esqlake}

    one_slice = {"esqlake, 1 slice": lambda: logs.by_esqlake("--es-option", "max_slices=1")}
    compare(f"{documents:,} documents of 8 fields", logs, pair(logs) | one_slice)
    compare(f"2 of 100 fields, {wide.index.count:,} documents", wide, pair(wide))
    slow = logs if with_all else small
    others = {"esqlake, 4 at once": slow.four_at_once, "scan helper": slow.by_scan_helper}
    compare(f"{slow.index.count:,} documents of 8 fields", slow, pair(slow) | others)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.index", description=__doc__)
    parser.add_argument("--documents", type=int, default=10_000_000)
    parser.add_argument("--all", action="store_true", help="run the slow readers on them all, too")
    arguments = parser.parse_args()
    with (
        clusters.opensearch(DATA / "opensearch", heap="2g") as cluster,
        tempfile.TemporaryDirectory() as folder,
    ):
        run_suite(cluster, arguments.documents, arguments.all, Path(folder))
    return 0


if __name__ == "__main__":
    sys.exit(main())
