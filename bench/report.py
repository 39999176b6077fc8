"""The results as Markdown."""

import os
import platform
import re
import statistics
from pathlib import Path

from bench.engines import versions
from bench.measure import Result


def millis(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds * 1000:,.{1 if seconds < 0.02 else 0}f}"


def megabytes(size: int | None) -> str:
    return "" if size is None else f"{size / 1e6:,.0f}"


def ratio(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}x"


def remarks(result: Result) -> str:
    peers = result.peers
    notes = [f"FAILED: {result.problem}"] if result.problem else []
    if peers.floor and result.seconds:
        notes.append(f"{ratio(result.seconds / peers.floor)} the floor of {millis(peers.floor)} ms")
    if peers.export_bytes and result.export_bytes:
        notes.append(f"file {ratio(result.export_bytes / peers.export_bytes)} DuckDB's size")
    traffic = {"esqlake": result.traffic, **peers.traffic} if result.traffic else {}
    notes += [f"{who} {n:,} requests, {megabytes(size)} MB" for who, (n, size) in traffic.items()]
    notes += [f"{peer} stopped unfinished, and counted as done" for peer in peers.stopped]
    notes += [f"{peer} not counted: {problem}" for peer, problem in peers.problems.items()]
    return "; ".join(notes).replace("|", "/")


def progress_line(result: Result) -> str:
    peers = result.peers
    fastest = min(peers.seconds, key=lambda peer: peers.seconds[peer], default="")
    return (
        f"{result.case.name:42} {result.interface:7} "
        f"{millis(result.seconds):>7} ms {ratio(result.speedup):>7} "
        f"{fastest:>10} {millis(peers.seconds.get(fastest)):>6} "
        f"{megabytes(result.memory):>5}/{megabytes(peers.duckdb_memory) or '-':5} MB "
        + remarks(result)
    )


def table(rows: list[list[str]]) -> list[str]:
    """Columns with nothing under their heading are left out."""
    columns = [column for column in zip(*rows) if any(column[1:])]
    heading, *body = (f"| {' | '.join(row)} |" for row in zip(*columns))
    return [heading, "|" + "---|" * len(columns), *body, ""]


def details(results: list[Result]) -> list[str]:
    peers = results[0].case.suite.peers
    rows = [["query", "esqlake", *peers, "speed-up", "MB", "DuckDB's MB", "remarks"]]
    for result in results:
        times = [result.seconds, *map(result.peers.seconds.get, peers)]
        memory = [result.memory, result.peers.duckdb_memory]
        rows.append(
            [
                result.case.query.name,
                *map(millis, times),
                ratio(result.speedup),
                *map(megabytes, memory),
                remarks(result),
            ]
        )
    return table(rows)


def groups(results: list[Result]) -> list[list[Result]]:
    grouped: dict[tuple[str, ...], list[Result]] = {}
    for result in results:
        key = result.case.suite.name, result.case.layout, result.interface
        grouped.setdefault(key, []).append(result)
    return list(grouped.values())


def summary(results: list[Result]) -> list[str]:
    rows = [["suite", "layout", "through", "queries", "geometric mean", "goal"]]
    rows[0] += ["slower than a peer", "more memory than DuckDB", "failed"]
    for group in groups(results):
        suite = group[0].case.suite
        speedups = [r.speedup for r in group if r.speedup]
        slower = [r for r in group if r.speedup and r.speedup < 1]
        larger = [r for r in group if 0 < (r.peers.duckdb_memory or 0) < (r.memory or 0)]
        failed = [r for r in group if r.problem]
        mean = statistics.geometric_mean(speedups) if speedups else None
        rows.append(
            [
                suite.name,
                group[0].case.layout,
                group[0].interface,
                str(len(group)),
                ratio(mean),
                ratio(suite.goal),
            ]
        )
        rows[-1] += [
            ", ".join(r.case.query.name for r in some) for some in (slower, larger, failed)
        ]
    return table(rows)


def markdown(results: list[Result], quick: bool) -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    lines = [
        "# Benchmark",
        "",
        f"{cores} cores of {processor[1] if processor else platform.machine()}; {versions()}.",
        "Times are in milliseconds. Speed-up is against the fastest peer for each query.",
        *(["The peers' times are from earlier runs."] if quick else []),
        "",
        *summary(results),
    ]
    for group in groups(results):
        case = group[0].case
        lines += [
            f"## {case.suite.name}: {case.layout}, {group[0].interface}",
            "",
            case.suite.about,
            "",
            *details(group),
        ]
    return "\n".join(lines)
