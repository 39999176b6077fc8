"""Times one case on the peers and on esqlake, and checks that their answers agree."""

import json
import math
import re
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import pyarrow as pa

from bench import engines
from bench.answers import difference, normalize
from bench.bucket import open_bucket
from bench.floor import decompression_floor
from bench.interfaces import INTERFACES
from bench.layouts import DATA
from bench.model import Case
from bench.process import CommandFailed, run_observed, run_quietly

SAVED = DATA / "peers"

# A peer whose first run is this far behind the fastest is not run again, and nothing is run again
# once it has taken this long.
CONTENDER_RATIO = 1.6
PATIENCE_SECONDS = 4.0


class OutOfTime(Exception):
    pass


@dataclass
class PeerResults:
    sql: str
    seconds: dict[str, float] = field(default_factory=dict)  # of those with the right answer
    problems: dict[str, str] = field(default_factory=dict)
    stopped: list[str] = field(default_factory=list)  # their seconds are the suite's limit
    duckdb_memory: int | None = None
    floor: float | None = None
    export_bytes: int | None = None
    traffic: dict[str, tuple[int, int]] = field(default_factory=dict)  # requests and bytes


@dataclass
class Result:
    case: Case
    peers: PeerResults
    interface: str
    seconds: float | None = None
    memory: int | None = None
    export_bytes: int | None = None
    traffic: tuple[int, int] | None = None
    problem: str | None = None

    @property
    def speedup(self) -> float | None:
        if not self.seconds or not self.peers.seconds:
            return None
        least = self.case.suite.least_seconds
        return max(min(self.peers.seconds.values()), least) / max(self.seconds, least)


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    outcome = run()
    return time.perf_counter() - start, outcome


def best_of(run: Callable[[], Any], runs: int, first: float) -> float:
    times = [first]
    while len(times) < runs and sum(times) < PATIENCE_SECONDS:
        times.append(timed(run)[0])
    return min(times)


def comparable(case: Case, answer: pa.Table) -> pa.Table:
    if case.query.digest:
        rows = engines.duckdb_connection().from_arrow(answer)
        answer = rows.query("answer", case.query.digest).to_arrow_table()
    return normalize(answer, ordered=bool(re.search(r"ORDER BY[^)]*$", case.query.sql or "")))


def take_export(case: Case) -> int | None:
    """The size of the exported file, which is then removed."""
    path = engines.export_path(case)
    size = path.stat().st_size if path.exists() else None
    path.unlink(missing_ok=True)
    return size


def take_traffic(case: Case) -> tuple[int, int] | None:
    return open_bucket(DATA).proxy.take_traffic() if case.is_remote else None


def brief(error: BaseException) -> str:
    return " ".join(str(error).split())[:200]


def run_within(attempt: engines.Attempt, seconds: float | None) -> tuple[float, Any]:
    """A peer in this process cannot be interrupted, but it gives up once its store refuses it."""
    if not seconds:
        return timed(attempt.run)
    proxy = open_bucket(DATA).proxy
    proxy.deadline = time.monotonic() + seconds
    try:
        return timed(attempt.run)
    except Exception as error:
        if time.monotonic() > proxy.deadline:
            raise OutOfTime from error
        raise
    finally:
        proxy.deadline = math.inf


def run_peers(case: Case, runs: int) -> tuple[PeerResults, pa.Table | None]:
    """The first peer that answers decides what is right."""
    results, expected = PeerResults(case.query.sql or ""), None
    first_runs = []
    for peer in case.suite.peers:
        limit: float | None = None if expected is None else case.suite.peer_seconds
        for attempt in engines.PEERS[peer](case):
            try:
                take_traffic(case)
                seconds, outcome = run_within(attempt, limit)
                if traffic := take_traffic(case):
                    results.traffic[peer] = min(traffic, results.traffic.get(peer, traffic))
                answer = comparable(case, attempt.answer(outcome))
            except OutOfTime:
                results.stopped.append(peer)
                results.seconds[peer] = limit or 0
                break
            except Exception as error:  # each engine has its own kinds
                results.problems[peer] = brief(error)
                continue
            expected = answer if expected is None else expected
            if problem := difference(answer, expected):
                results.problems[peer] = problem
            else:
                first_runs.append((seconds, peer, attempt))
    fastest = min((seconds for seconds, _, _ in first_runs), default=0)
    for seconds, peer, attempt in first_runs:
        if seconds < max(fastest * CONTENDER_RATIO, 0.2):
            seconds = best_of(attempt.run, runs, seconds)
        results.seconds[peer] = min(seconds, results.seconds.get(peer, math.inf))
    if first_runs and (command := engines.duckdb_command(case, "trash")):
        results.duckdb_memory = run_observed(command)[1]
    if case.query.floor:
        files = [file for table in case.inputs.values() for file in table.files]
        results.floor = decompression_floor(files, case.query.floor, runs)
    results.export_bytes = take_export(case)
    return results, expected


def save_peers(case: Case, results: PeerResults, expected: pa.Table) -> None:
    SAVED.mkdir(exist_ok=True)
    with pa.ipc.new_file(SAVED / f"{case.name}.arrow", expected.schema) as file:
        file.write_table(expected)
    (SAVED / f"{case.name}.json").write_text(json.dumps(asdict(results)))


def load_peers(case: Case) -> tuple[PeerResults, pa.Table] | None:
    path = SAVED / f"{case.name}.json"
    results = PeerResults(**json.loads(path.read_text())) if path.exists() else None
    if not results or results.sql != case.query.sql:
        return None
    return results, pa.ipc.open_file(pa.memory_map(str(SAVED / f"{case.name}.arrow"))).read_all()


def measure_in_process(
    result: Result, attempt: engines.Attempt, runs: int, expected: pa.Table | None
) -> None:
    case = result.case
    seconds, answer = timed(attempt.run)
    result.problem = "no peer gave an answer to check against"
    if expected is not None:
        result.problem = difference(comparable(case, attempt.answer(answer)), expected)
    del answer
    if not result.problem:
        result.seconds = best_of(attempt.run, runs, seconds)
    result.export_bytes = take_export(case)


def measure_command(
    result: Result, runs: int, expected: pa.Table | None, options: list[str]
) -> None:
    case = result.case
    command = engines.esqlake_command(case, options)
    try:
        take_traffic(case)
        seconds, (output, result.memory) = timed(lambda: run_observed(command))
        result.traffic = take_traffic(case)
        if expected is not None:
            answer = comparable(case, engines.esqlake_answer(case, output))
            result.problem = difference(answer, expected)
        elif case.query.sql:
            result.problem = "no peer gave an answer to check against"
        if not result.problem:
            result.seconds = best_of(lambda: run_quietly(command), runs, seconds)
    except CommandFailed as error:
        result.problem = brief(error)
    result.export_bytes = take_export(case)


def measure(
    case: Case, interfaces: list[str], runs: int, quick: bool, options: list[str]
) -> list[Result]:
    for table in case.inputs.values():
        table.warm()
    saved = load_peers(case) if quick else None
    peers, expected = saved or run_peers(case, runs)
    if not saved and expected is not None:
        save_peers(case, peers, expected)

    results = [Result(case, peers, interface) for interface in interfaces]
    for result in results:
        if result.interface == "command":
            measure_command(result, runs, expected, options)
        else:
            measure_in_process(result, INTERFACES[result.interface](case, options), runs, expected)
    return results
