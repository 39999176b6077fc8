"""Two whole workloads, each at three sizes and through every interface."""

from dataclasses import replace

from bench.layouts import SIZES
from bench.model import Suite
from bench.suites import clickbench, security

WORKLOADS = {
    "clickbench": ("ClickBench's 43 query shapes over generated web analytics", clickbench.QUERIES),
    "security": ("Detection rules and hunts over nested security events", security.QUERIES),
}

SUITES = [
    Suite(
        f"{name}_{size}",
        f"{about}, {rows:,} rows.",
        ("pyarrow",),
        [replace(query, wire_format="arrow") for query in queries],
        goal=2,
        least_seconds=0,
        size=size,
        interfaces=("command", "python", "http", "flight"),
    )
    for name, (about, queries) in WORKLOADS.items()
    for size, rows in SIZES.items()
]
