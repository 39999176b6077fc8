"""Draws the speed-ups of some reports as an SVG chart: a row for each suite, a dot for each query.

python -m bench.chart build/bench.md > docs/benchmark.svg
"""

import math
import statistics
import sys
from pathlib import Path
from xml.sax.saxutils import escape

LEFT, PLOT, RIGHT, TOP, ROW = 250, 520, 60, 44, 19  # pixels
LEAST, MOST = 0.25, 32
STYLE = """text { font: 12px sans-serif; fill: #222 } line { stroke: #ddd } .even { stroke: #222 }
circle { fill: #1769aa; opacity: .45 } .loss { fill: #c62828 }
.mean { stroke: #222; stroke-width: 3 }"""


def read_speedups(report: str) -> dict[str, dict[str, float]]:
    """By the heading of each section, and the name of each query."""
    sections = {}
    for section in report.split("\n## ")[1:]:
        heading, *lines = section.splitlines()
        names, _, *rows = (line[2:-2].split(" | ") for line in lines if line.startswith("|"))
        if "speed-up" in names:
            cells = {row[0]: row[names.index("speed-up")] for row in rows}
            sections[heading] = {name: float(cell[:-1]) for name, cell in cells.items() if cell}
    return sections


def position(speedup: float) -> int:
    share = math.log(min(max(speedup, LEAST), MOST) / LEAST, MOST / LEAST)
    return LEFT + round(PLOT * share)


def text(x: int, y: int, anchor: str, words: str) -> str:
    return f'<text x="{x}" y="{y + 4}" text-anchor="{anchor}">{escape(words)}</text>'


def upright(x: int, top: int, bottom: int, kind: str) -> str:
    return f'<line class="{kind}" x1="{x}" x2="{x}" y1="{top}" y2="{bottom}"/>'


def draw_row(y: int, heading: str, speedups: dict[str, float]) -> str:
    mean = statistics.geometric_mean(speedups.values())
    marks = [text(LEFT - 12, y, "end", heading)]
    for speedup in speedups.values():
        kind = ' class="loss"' if speedup < 1 else ""
        marks.append(f'<circle{kind} cx="{position(speedup)}" cy="{y}" r="4"/>')
    marks.append(upright(position(mean), y - 7, y + 7, "mean"))
    return "".join([*marks, text(LEFT + PLOT + RIGHT - 10, y, "end", f"{mean:.1f}x")])


def draw(sections: dict[str, dict[str, float]]) -> str:
    width, height = LEFT + PLOT + RIGHT, TOP + ROW * (len(sections) + 1)
    caption = "Speed-up against the fastest peer. A dot is a query; a bar, the geometric mean."
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">',
        f'<style>{STYLE}</style><rect width="100%" height="100%" fill="#fff"/>',
        text(LEFT + PLOT // 2, 12, "middle", caption),
    ]
    for power in range(round(math.log2(LEAST)), round(math.log2(MOST)) + 1):
        x = position(2**power)
        lines.append(upright(x, TOP, height - ROW // 2, "" if power else "even"))
        lines.append(text(x, TOP - 10, "middle", f"{2**power}x"))
    for row, (heading, speedups) in enumerate(sections.items()):
        lines.append(draw_row(TOP + ROW * row + ROW // 2, heading, speedups))
    return "\n".join([*lines, "</svg>"])


if __name__ == "__main__":
    reports = [read_speedups(Path(path).read_text()) for path in sys.argv[1:]]
    print(draw({heading: speedups for report in reports for heading, speedups in report.items()}))
