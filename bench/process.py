"""Runs whole commands, for their time, memory and output."""

import os
import subprocess
import tempfile
from collections.abc import Sequence

DISCARD = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]


class CommandFailed(Exception):
    pass


def run_quietly(command: Sequence[str]) -> None:
    """Adds less to the time than the subprocess module does."""
    process = os.posix_spawn(command[0], list(command), os.environ, file_actions=DISCARD)
    if status := os.waitpid(process, 0)[1]:
        raise CommandFailed(f"exit status {os.waitstatus_to_exitcode(status)}")


def run_observed(command: Sequence[str]) -> tuple[bytes, int]:
    """The output, and the peak resident bytes.

    GNU time stands between us, since a child of our own would start with our peak.
    """
    with tempfile.NamedTemporaryFile("r") as peak:
        done = subprocess.run(
            ["time", "--format", "%M", "--output", peak.name, *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        if done.returncode:
            raise CommandFailed(done.stderr.decode(errors="replace") or peak.read())
        return done.stdout, int(peak.read()) * 1024
