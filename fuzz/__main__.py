"""Runs the fuzzer on one target after another. docs/testing.md has the method."""

import argparse
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

from fuzz import seeds

LIBFUZZER_OPTIONS = [
    "-max_len=16384",
    "-rss_limit_mb=2048",
    "-malloc_limit_mb=256",
    "-timeout=300",  # for a deadlock; sandbox.c limits processor time
    "-report_slow_units=300",
    "-print_final_stats=1",
    "-keep_seed=1",
]
ENVIRONMENT = {
    "ASAN_OPTIONS": "intercept_tls_get_addr=0:handle_abort=1:quarantine_size_mb=64"
    ":detect_stack_use_after_return=1",
    "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1",
}


def without_network():
    """The words that start a command with no network, where the system allows that."""
    words = ["unshare", "--net", "--map-root-user"]
    if subprocess.run([*words, "true"], capture_output=True, check=False).returncode == 0:
        return words
    print("No network namespace can be made here; only the engine's restriction applies.")
    return []


def processor_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def supervise(process, seconds):
    """libFuzzer's own limit is in wall time, which means little on a busy machine."""
    try:
        while process.poll() is None and processor_seconds(process) < seconds:
            try:
                process.wait(0.5)
            except subprocess.TimeoutExpired:
                continue
    finally:
        process.send_signal(signal.SIGUSR1)
        process.wait()


def fuzz(target, command, arguments):
    folder = arguments.build.resolve() / "fuzzing" / target
    seeds.prepare(target, folder)
    (folder / "corpus").mkdir(exist_ok=True)
    command = [*command, f"--target={target}", f"--folder={folder}", f"-artifact_prefix={folder}/"]
    if arguments.replay:
        command.append(arguments.replay.resolve())
    elif arguments.runs:
        command += [f"-runs={arguments.runs}", "-seed=1", folder / "seeds"]
    else:
        command += [folder / "corpus", folder / "seeds"]

    before = os.times()
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, stderr=log, env=os.environ | ENVIRONMENT)
        supervise(process, arguments.seconds)
    seconds = sum(os.times()[2:4]) - sum(before[2:4])
    report = (folder / "log").read_text(errors="replace")
    runs = re.search(r"number_of_executed_units: (\d+)", report)
    if process.returncode:
        print(report[-12000:], file=sys.stderr)
    verdict = "FAULT" if process.returncode else "clean"
    print(f"{target:10}{seconds:6.0f} s {runs[1] if runs else '?':>9} runs  {verdict}", flush=True)
    return process.returncode == 0


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"default: {' '.join(seeds.TARGETS)}")
    parser.add_argument("--build", type=Path, default=Path("build-fuzz"))
    parser.add_argument("--seconds", type=float, default=600, help="of processor time, for each")
    parser.add_argument("--runs", type=int, help="this many inputs, by a fixed random seed")
    parser.add_argument("--replay", type=Path, help="only this input")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(seeds.TARGETS):
        parser.error(f"no such target: {', '.join(unknown)}")
    command = [*without_network(), arguments.build.resolve() / "esqlake-fuzz", *LIBFUZZER_OPTIONS]
    passed = [fuzz(target, command, arguments) for target in arguments.targets or seeds.TARGETS]
    return 0 if all(passed) else 1


sys.exit(main())
