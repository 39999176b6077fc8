"""Starts `esqlake serve` on free ports."""

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from loopback import isolate_from_clouds

STOP_SECONDS = 30


@dataclass(frozen=True)
class Esqlake:
    process: "subprocess.Popen[str]"
    urls: dict[str, str]  # by protocol: "http", "flight"

    @property
    def http(self) -> str:
        return self.urls["http"]

    @property
    def flight(self) -> str:
        return self.urls["flight"]

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def threads(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/task"))


@contextlib.contextmanager
def serving(
    binary: Path,
    *options: object,
    protocols: Sequence[str] = ("http",),
    cwd: Path | None = None,
    **env: str,
) -> Iterator[Esqlake]:
    """Afterwards it must drain and exit with 0, which a sanitizer's report prevents."""
    isolate_from_clouds()
    protocols = sorted(protocols, reverse=True)  # as it announces them
    addresses = [f"--{protocol}=127.0.0.1:0" for protocol in protocols]
    inherited = {name: value for name, value in os.environ.items() if name != "ESQLAKE_TOKEN"}
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", binary, "serve", *addresses, *map(str, options)],
            cwd=cwd,
            env={**inherited, **env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            assert process.stdout
            lines = {protocol: process.stdout.readline() for protocol in protocols}
            if all(lines.values()):
                yield Esqlake(process, {name: line.split()[-1] for name, line in lines.items()})
        finally:
            process.send_signal(signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
            process.kill()
            if process.wait():
                log.seek(0)
                raise RuntimeError(f"esqlake serve ended with {process.returncode}: {log.read()}")
