"""Runs the esqlake command for the tests. $ESQLAKE names the binary."""

import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "tests" / "data"
BINARY = Path(os.environ.get("ESQLAKE", ROOT / "build" / "esqlake")).resolve()
SANITIZED = re.search(rb"__[at]san_init", BINARY.read_bytes()) is not None
FINDS_RACES = b"__tsan_init" in BINARY.read_bytes()
TIMEOUT_SECONDS = 120

signals_the_command = pytest.mark.skipif(
    FINDS_RACES,
    reason="ThreadSanitizer holds a signal back while its thread waits for a lock",
)

SANITIZER_REPORT = re.compile(
    r"^(==\d+==|WARNING: ThreadSanitizer|\S+:\d+:\d+: runtime error:)", re.M
)


@dataclass
class Result:
    columns: list[tuple[str, str]]
    rows: list[list[Any]]
    warnings: list[str]
    profile: dict[str, Any]


def seeds(count: int) -> range:
    """The first `count`, unless $ESQLAKE_SEEDS names others, such as 100-400."""
    first, last = map(int, os.environ.get("ESQLAKE_SEEDS", f"0-{count - 1}").split("-"))
    return range(first, last + 1)


def check_health(returncode: int, stderr: str) -> None:
    """Whatever a test expects, a sanitizer's report or a signal fails it."""
    assert not SANITIZER_REPORT.search(stderr), stderr
    assert returncode >= 0, f"ended by signal {-returncode}\n{stderr}"


def run(
    *args: object, stdin: str | bytes | None = None, binary: bool = False, **popen: Any
) -> subprocess.CompletedProcess[Any]:
    """The bare process, run in tests/data. Its output is text, or bytes under `binary`."""
    done: subprocess.CompletedProcess[Any] = subprocess.run(
        [BINARY, *map(str, args)],
        input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
        timeout=TIMEOUT_SECONDS,
        check=False,
        **{"cwd": DATA, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **popen},
    )
    done.stderr = done.stderr.decode(errors="replace")
    check_health(done.returncode, done.stderr)
    if not binary and done.stdout is not None:
        done.stdout = done.stdout.decode(errors="surrogateescape")
    return done


def run_query(text: str, *options: object, **how: Any) -> subprocess.CompletedProcess[Any]:
    return run("--catalog", DATA / "catalog.json", "--format", "json", *options, "--", text, **how)


def query(text: str, *options: object, **how: Any) -> Result:
    """The answer of a query that must succeed. Takes the keywords of `run`."""
    done = run_query(text, "--profile", *options, **how)
    assert done.returncode == 0, f"{text}\n{done.stderr}"
    reply = json.loads(done.stdout)
    *notes, profile = done.stderr.removesuffix("\n").split("\n")
    assert all(note.startswith("warning: ") for note in notes), done.stderr
    return Result(
        columns=[(column["name"], column["type"]) for column in reply["columns"]],
        rows=reply["values"],
        warnings=[note.removeprefix("warning: ") for note in notes],
        profile=json.loads(profile),
    )


def query_error(text: str, *options: object, **how: Any) -> str:
    """The standard error of a query that must fail."""
    done = run_query(text, *options, **how)
    assert done.returncode == 1, (
        f"{text}\nexit {done.returncode}\n{done.stdout[:2000]}{done.stderr}"
    )
    return str(done.stderr)
