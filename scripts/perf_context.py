#!/usr/bin/env python3
"""Measure what long conversations send and keep, in bytes and counts. Linux, as root.

    scripts/bench/install-peers && $PEERS/lab/bin/python scripts/perf_context.py [--only window,chain,task]

The checkout is installed into a temporary environment first; MENDCODE_BIN names an installed one instead.
Exits with 1 when a target is missed.
"""

import argparse
import itertools
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent
sys.path.insert(0, str(SCRIPTS / "bench"))

import peers  # noqa: E402
import request_chain  # noqa: E402
import same_task  # noqa: E402
import small_window  # noqa: E402
from conversation import APIS  # noqa: E402
from perf import install_and_isolate  # noqa: E402

NOISY, QUIET = "python3 -m unittest -v", "python3 -m unittest"


def row(*cells: object) -> None:
    def shown(cell: object) -> str:
        if isinstance(cell, bool):
            return "yes" if cell else "NO"
        return f"{cell:,}" if isinstance(cell, int) else str(cell)

    print("|", " | ".join(map(shown, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print(f"\n| {' | '.join(cells)} |\n{'|---' * len(cells)}|")


def window(program: str, folders: Iterator[Path], apis: Iterable[str]) -> Iterator[bool]:
    print(
        f"\nTarget: {small_window.STEPS} steps in a window of {small_window.WINDOW:,} tokens. Every step holds the "
        f"first request's words and the result before it, and the last holds all {len(small_window.PROMPTS)} requests."
    )
    heading(
        *("API", "Window", "Summariser", "Steps", "Compactions", "Summary requests", "Refused", "Largest answered"),
        *("Largest refused", "Steps without the words", "Results unseen", "Requests kept", "Met"),
    )
    for api, is_declared, summariser in itertools.product(apis, (True, False), small_window.SUMMARISERS):
        got = small_window.measure(program, next(folders), api, summariser, is_declared=is_declared)
        row(
            *(api, "declared" if is_declared else "undeclared", summariser, got.steps, got.compactions, got.summaries),
            *(got.refused, got.largest, got.largest_refused, got.forgetful, got.unseen, got.prompts_kept, got.is_whole),
        )
        if got.error:
            print(got.error, file=sys.stderr)
        yield got.is_whole
    got = small_window.measure(program, next(folders), "chat", "fails", is_declared=True, compacts=False)
    print(
        f"\nWith compaction off it must overflow: it ends after {got.steps} steps with {got.error_kind or 'no error'}."
    )
    yield got.error_kind == "overflow"


def chain(program: str, folders: Iterator[Path], apis: Iterable[str]) -> Iterator[bool]:
    wires = {api: (api, {}) for api in apis}
    if "chat" in wires:
        wires["chat with markers"] = ("chat", {"cacheStyle": "marks"})
    results = [request_chain.measure(program, next(folders), *wire) for wire in wires.values()]
    heading("Requests that do not extend the one before", *wires, "Target", "Met")
    for stages in zip(*results, strict=True):
        is_met = all(stage.is_right for stage in stages)
        cells = (
            f"{len(stage.breaks)} of {stage.requests}" + f" (at {stage.breaks})" * (not stage.is_right)
            for stage in stages
        )
        row(stages[0].name, *cells, len(stages[0].expected), is_met)
        yield is_met


def task(program: str, folders: Iterator[Path], _: Iterable[str]) -> Iterator[bool]:
    agents = {
        "Codex": ("codex", str(peers.BIN / "codex")),
        "pi": ("pi", str(peers.BIN / "pi")),
        "balanced": ("mendcode", program),
        "minimalist": ("mendcode", program, "--tier", "minimalist"),
    }
    noisy, quiet = (
        {
            label: same_task.measure(name, path, next(folders), command, *options)
            for label, (name, path, *options) in agents.items()
        }
        for command in (NOISY, QUIET)
    )
    heading(f"Bytes sent in {len(same_task.STEPS)} steps", *agents)
    row("Requests", *(sent.requests for sent in noisy.values()))
    row("The first request", *(sent.first for sent in noisy.values()))
    row("All requests", *(sent.total for sent in noisy.values()))
    row("Of those, the first request again and again", *(sent.first * sent.requests for sent in noisy.values()))
    for kind in noisy["balanced"].results:
        row(f"Of those, {kind.lower()} results", *(sent.results[kind] for sent in noisy.values()))
    row("All requests, with quiet tests", *(sent.total for sent in quiet.values()))

    first, total = ({label: getattr(sent, key) for label, sent in noisy.items()} for key in ("first", "total"))
    quiet_total = {label: sent.total for label, sent in quiet.items()}
    heading("Measure", "Ratio", "Target", "Met")
    for label, figures, ours, other, bound, most in (
        ("First request", first, "minimalist", "pi", "under", 1),
        ("First request", first, "balanced", "Codex", "under", 0.25),
        ("The task", total, "balanced", "Codex", "at most", 0.25),
        ("The task", total, "balanced", "pi", "under", 1),
    ):
        ratio = figures[ours] / figures[other]
        is_met = ratio < most if bound == "under" else ratio <= most
        row(f"{label}, {ours}", f"{ratio:.3f} of {other}", f"{bound} {most}", is_met)
        yield is_met
    for label, figures, ours in (("The task", total, "minimalist"), ("With quiet tests", quiet_total, "balanced")):
        ratios = (f"{figures[ours] / figures[other]:.3f} of {other}" for other in ("Codex", "pi"))
        row(f"{label}, {ours}", "; ".join(ratios), "", "")


PARTS = {"window": window, "chain": chain, "task": task}


def measure(program: str, parts: Iterable[str], apis: list[str]) -> bool:
    verdicts: list[bool] = []
    # Not under /tmp: Codex installs no helper programs in a HOME there.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root:
        folders = (Path(root, f"{number:02}") for number in itertools.count())
        for part in parts:
            try:
                verdicts += PARTS[part](program, folders, apis)
            except (peers.Failed, subprocess.TimeoutExpired) as error:
                print(f"\n{part} failed: {error}", file=sys.stderr)
                verdicts.append(False)
            finally:
                peers.end_tree()
    print(f"\n{sum(verdicts)} of {len(verdicts)} checks passed.")
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", default=",".join(PARTS), help="default: %(default)s")
    parser.add_argument("--apis", default=",".join(APIS), help="for window and chain; default: %(default)s")
    options = parser.parse_args()
    parts, apis = options.only.split(","), options.apis.split(",")
    if unknown := (set(parts) - set(PARTS)) | (set(apis) - set(APIS)):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    if "task" in parts and not all(shutil.which(peers.BIN / name) for name in ("pi", "codex")):
        sys.exit(f"The peers are not in {peers.PEERS}. Run {shlex.quote(str(SCRIPTS / 'bench/install-peers'))}.")
    if "task" in parts and not shutil.which("rg", path="/usr/bin:/bin"):
        sys.exit("The task needs ripgrep in /usr/bin.")
    install_and_isolate()
    return 0 if measure(os.path.abspath(os.environ["MENDCODE_BIN"]), parts, apis) else 1


if __name__ == "__main__":
    sys.exit(main())
