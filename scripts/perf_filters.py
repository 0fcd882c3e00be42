#!/usr/bin/env python3
"""How much the output filters cut from the captured runs, whether they lose a failure, and how long they take.

    .venv/bin/python scripts/perf_filters.py [--runs] [--speed]

The line that points to the saved output counts against the filters. Exits with 1 if the target is missed.
"""

import argparse
import json
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mendcode.features.output_filters.commands import Plan, plan_for
from mendcode.features.output_filters.readers import READERS
from mendcode.features.output_filters.shrinking import Source, shrink

CAPTURES = Path(__file__).resolve().parents[1] / "tests/features/output_filters/captures"
SAVED_AS = "/home/dev/.mendcode-v2/scratch/0123456789ab/output-01234567.txt"
TARGET = 0.7


class Run(NamedTuple):
    name: str
    tool: str
    command: str
    has_passed: bool
    before: int
    after: int
    failure_lines: int
    lost: int


def measure(capture: dict) -> Run:
    output, plan = (CAPTURES / f"{capture['name']}.txt").read_text(), plan_for(capture["command"])
    text = (plan and shrink(plan, output, Source(output, SAVED_AS))) or output
    # What the tool's own report says failed, and every line that the sample's failing code had a part in.
    wanted = {*capture.get("failures", ()), *(line for line in output.split("\n") if "PLANTED" in line)}
    lost = sum(line not in text for line in wanted)
    sizes = len(output.encode()), len(text.encode())
    return Run(capture["name"], capture["tool"], capture["command"], not capture["status"], *sizes, len(wanted), lost)


def share_cut(runs: list[Run]) -> float:
    return 1 - sum(run.after for run in runs) / before if (before := sum(run.before for run in runs)) else 0


def cell(runs: list[Run]) -> str:
    return f"{sum(run.before for run in runs):,} → {sum(run.after for run in runs):,} ({share_cut(runs):.0%})"


def table(heading: list[str], rows: Iterable[list[str]]) -> None:
    print(*(f"| {' | '.join(row)} |" for row in (heading, ["---"] * len(heading), *rows)), "", sep="\n")


def summary(title: str, runs: list[Run]) -> list[str]:
    passing, failing = [run for run in runs if run.has_passed], [run for run in runs if not run.has_passed]
    by_flag = ([run for run in passing if ("verbose" in run.name) == is_verbose] for is_verbose in (False, True))
    lost = f"{sum(run.lost for run in failing)} of {sum(run.failure_lines for run in failing)}"
    return [title, *map(cell, by_flag), cell(failing), lost]


def seconds(text: str, tools: Iterable[str]) -> float:
    start = time.process_time()
    shrink(Plan(frozenset(tools)), text[: 30 << 10], Source(text, SAVED_AS, tail=text[-20 << 10 :]))
    return time.process_time() - start


def speed() -> None:
    verbose = (CAPTURES / "pytest-verbose-passing.txt").read_text().split("\n\n")[1] + "\n"
    shapes = {
        "`pytest -v`": (lambda size: verbose * (size // len(verbose)), ["pytest"]),
        "Unknown lines, every reader": (lambda size: "".join(f"log {n:35}\n" for n in range(size // 40)), READERS),
        "Line feeds alone, every reader": (lambda size: "\n" * size, READERS),
    }
    sizes = (1 << 20, 4 << 20, 16 << 20)
    rows = (
        [name, *(f"{seconds(make(size), tools):.2f} s" for size in sizes)] for name, (make, tools) in shapes.items()
    )
    table(["Output", *(f"{size >> 20} MiB" for size in sizes)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", action="store_true", help="also list every run")
    parser.add_argument("--speed", action="store_true", help="also time long outputs")
    options = parser.parse_args()
    runs = [measure(capture) for capture in json.loads((CAPTURES / "index.json").read_text())]
    if options.runs:
        table(["Run", "Command", "Bytes"], ([run.name, f"`{run.command}`", cell([run])] for run in runs))
    groups = {tool: [run for run in runs if run.tool == tool] for tool in READERS} | {"All": runs}
    heading = ["Tool", "Passing, default or quiet", "Passing, verbose", "Failing", "Failure lines lost"]
    table(heading, (summary(*group) for group in groups.items()))
    if options.speed:
        speed()
    passing = [run for run in runs if run.has_passed]
    shares = sorted(share_cut([run]) for run in passing)
    print(f"All {len(passing)} passing runs: {cell(passing)}; the target is {TARGET:.0%}.")
    print(
        f"The median run is cut by {shares[len(shares) // 2]:.0%}; {sum(s >= TARGET for s in shares)} reach it alone."
    )
    sys.exit(share_cut(passing) < TARGET or any(run.lost for run in runs))


if __name__ == "__main__":
    main()
