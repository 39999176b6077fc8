"""Times esqlake beside its peers, and checks that the answers are equal."""

import argparse
import fnmatch
import shlex
import sys
from pathlib import Path

from bench import engines, iceberg_table, report
from bench.interfaces import INTERFACES
from bench.layouts import LAYOUTS, REMOTE_LAYOUTS, ROOT
from bench.measure import measure
from bench.suites import SUITES
from loopback import isolate_from_clouds


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("-s", "--suite", nargs="+", choices=[suite.name for suite in SUITES])
    add("-l", "--layout", nargs="+", choices=[*LAYOUTS, *REMOTE_LAYOUTS, *iceberg_table.METADATA])
    add("-q", "--query", nargs="+", default=["*"], help="names, which may have wildcards")
    add("-i", "--interface", nargs="+", choices=["command", *INTERFACES], help="not the suite's")
    add("-n", "--runs", type=int, help="take the best of this many")
    add("--quick", action="store_true", help="reuse the peers' saved times and answers")
    add("--show", action="store_true", help="print esqlake's commands instead of running anything")
    add("--options", type=shlex.split, default=[], help="for esqlake: --options='--threads 1'")
    add("--report", type=Path, default=ROOT / "build" / "bench.md")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    isolate_from_clouds()
    cases = [
        case
        for suite in SUITES
        for case in suite.cases()
        if suite.name in (arguments.suite or [suite.name])
        and case.layout in (arguments.layout or [case.layout])
        and any(fnmatch.fnmatch(case.query.name, pattern) for pattern in arguments.query)
    ]
    if not cases:
        sys.exit("no query matches")
    # Files are written before anything is timed, and those of one table together.
    for case in sorted(cases, key=lambda case: case.tables):
        command = engines.esqlake_command(case, arguments.options)
        if arguments.show:
            print(f"# {case.name}\n{shlex.join(command)}")
    if arguments.show:
        return 0

    results = []
    for case in cases:
        runs = arguments.runs or case.suite.runs
        interfaces = arguments.interface or list(case.suite.interfaces)
        for result in measure(case, interfaces, runs, arguments.quick, arguments.options):
            results.append(result)
            print(report.progress_line(result), flush=True)
    arguments.report.parent.mkdir(parents=True, exist_ok=True)
    arguments.report.write_text(report.markdown(results, arguments.quick))
    print("", *report.summary(results), f"The full report is {arguments.report}", sep="\n")
    return any(result.problem for result in results)


if __name__ == "__main__":
    sys.exit(main())
