"""Times queries on data nodes of one core each, and on Ray beside Daft."""

import argparse
import contextlib
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench.answers import difference, normalize
from bench.engines import ESQLAKE
from bench.layouts import DATA, ROOT, provide
from bench.process import run_observed, run_quietly
from bench.suites.parquet import QUERIES
from loopback import isolate_from_clouds
from loopback.esqlake import serving
from loopback.nodes import node_list
from loopback.ray_cluster import isolated

ESQL = {query.name: query.esql for query in QUERIES}
SCAN_HEAVY = ["filter_sum", "group_measures", "like"]
MERGE_HEAVY = ["group_user", "top_rows"]

Command = Sequence[str]


def written(name: str, write: Callable[[Path], None]) -> Path:
    folder = DATA / "scale-out" / name
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        draft.mkdir(parents=True, exist_ok=True)
        write(draft)
        draft.rename(folder)
    return folder


def write_slices(folder: Path, weights: Sequence[float], columns: list[str] | None = None) -> None:
    """The logs as files of one row group each."""
    rows = pq.read_table(provide("logs", "pyarrow").path, columns=columns)
    first = 0
    for number, weight in enumerate(weights):
        count = round(len(rows) * weight / sum(weights))
        pq.write_table(rows.slice(first, count), folder / f"{number:02}.parquet", count)
        first += count


def write_skewed(folder: Path) -> None:
    """Sizes fall as 1, 1/2, 1/3..., in a seeded order."""
    weights = [1 / rank for rank in range(1, 13)]
    random.Random(0).shuffle(weights)
    write_slices(folder, weights, ["message", "service"])


def write_splits(folder: Path, files: int, groups: int) -> None:
    for number in range(files):
        path = folder / f"{number:06}.parquet"
        path.unlink(missing_ok=True)
        if number % 1000:
            path.hardlink_to(folder / f"{number - number % 1000:06}.parquet")
        else:
            rows = pa.table({"n": range(groups * 10), "word": ["a", "b"] * groups * 5})
            pq.write_table(rows, path, 10)


@contextlib.contextmanager
def pinned_nodes() -> Iterator[list[str]]:
    """The options for one node and for two."""
    cores = os.sched_getaffinity(0)
    with contextlib.ExitStack() as stack:
        nodes = []
        for core in (sorted(cores) * 2)[:2]:
            os.sched_setaffinity(0, {core})
            options = ["--allow", DATA, "--threads", 1]
            nodes.append(stack.enter_context(serving(ESQLAKE, *options, protocols=["flight"])))
        os.sched_setaffinity(0, cores)
        yield [node_list(nodes[:1]), node_list(nodes)]


def command(text: str, path: object, *options: str) -> Command:
    return [str(ESQLAKE), "--format=arrow", *options, text.replace("$logs", f'"{path}"')]


def compare(title: str, slow: Command, fast: Command, runs: int) -> None:
    """Takes turns, and prints the best time of each."""
    answers = [pa.ipc.open_stream(run_observed(each)[0]).read_all() for each in (slow, fast)]
    if problem := difference(*(normalize(answer, False) for answer in answers)):
        sys.exit(f"{title}: {problem}")
    best = [float("inf")] * 2
    for _ in range(runs):
        for index, each in enumerate((slow, fast)):
            start = time.perf_counter()
            run_quietly(each)
            best[index] = min(best[index], time.perf_counter() - start)
    print(f"  {title:28} {best[0] * 1e3:8.2f} ms {best[1] * 1e3:8.2f} ms {best[0] / best[1]:6.2f}x")


def time_nodes(runs: int) -> None:
    even = written("even", lambda folder: write_slices(folder, [1] * 20))
    skewed = written("skewed", write_skewed)
    text = provide("logs_2m", "ndjson").path
    with pinned_nodes() as (one, two):
        print("One node, then two")
        for name, path in [*((name, even) for name in SCAN_HEAVY + MERGE_HEAVY), ("like", text)]:
            title = f"{name}, {'NDJSON' if path == text else 'Parquet'}"
            compare(title, command(ESQL[name], path, one), command(ESQL[name], path, two), runs)
        print("A trivial query with nodes under the adaptive strategy, then without")
        trivial = ESQL["group_small"], provide("logs_1k", "pyarrow").path
        compare("group_small", command(*trivial, two), command(*trivial), runs * 40)
        print("Skewed files under round_robin, then weighted_round_robin")
        plain, weighted = (
            command(ESQL["like"], skewed, two, f"--pragma=external_distribution={strategy}")
            for strategy in ("round_robin", "weighted_round_robin")
        )
        compare("like", plain, weighted, runs)


def time_coordinator(runs: int) -> None:
    print("The coordinator of 100,000 splits and 100 nodes, which are two listed 50 times")
    with pinned_nodes() as (_, two):
        hundred = "--nodes=" + ",".join([two.removeprefix("--nodes=")] * 50)
        for files, groups in (1000, 100), (100_000, 1):
            folder = written(f"splits-{files}", lambda f: write_splits(f, files, groups))  # noqa: B023
            strategy = "--pragma=external_distribution=weighted_round_robin"
            line = command("FROM $logs | STATS SUM(n) BY word", folder, hundred, strategy)
            output, peak = run_observed(line)
            total = sum(pa.ipc.open_stream(output).read_all()[0].to_pylist())
            if total != files * sum(range(groups * 10)):
                sys.exit(f"the sum over {files} files is {total}")
            seconds = []
            for _ in range(runs):
                before = os.times()
                run_quietly(line)
                seconds.append(sum(os.times()[2:4]) - sum(before[2:4]))
            print(f"  {files:7,} files: {min(seconds) * 1e3:.0f} ms of CPU, {peak >> 20} MB")


def time_ray(runs: int, python: str) -> None:
    even = written("even", lambda folder: write_slices(folder, [1] * 20))
    environment = {**os.environ, "PYTHONPATH": f"{ESQLAKE.parent / 'python'}:{ROOT}"}
    sys.stdout.flush()
    line = isolated([python, "-m", "bench.scale_out_ray", even, runs])
    if subprocess.run(line, env=environment, cwd=ROOT, check=False).returncode:
        sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scale_out", description=__doc__)
    parts = ["nodes", "coordinator", "ray"]
    parser.add_argument("-p", "--part", nargs="+", choices=parts, default=parts)
    parser.add_argument("-n", "--runs", type=int, default=5, help="take the best of this many")
    parser.add_argument("--ray-python", default=sys.executable, help="one that has Ray and Daft")
    arguments = parser.parse_args()
    isolate_from_clouds()
    if "nodes" in arguments.part:
        time_nodes(arguments.runs)
    if "coordinator" in arguments.part:
        time_coordinator(min(arguments.runs, 3))
    if "ray" in arguments.part:
        time_ray(min(arguments.runs, 3), arguments.ray_python)


if __name__ == "__main__":
    main()
