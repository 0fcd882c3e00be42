#!/usr/bin/env python3
"""Measure the terminal's figures that bench/peers.py lacks, beside Codex and pi. Linux, as root.

    scripts/bench/install-peers && $PEERS/lab/bin/python scripts/perf_terminal.py [--runs N] [--part PART]

With `--panel PRESET` it measures only the frames beside that panel, and needs no peers.
MENDCODE_BIN names an installed mendcode; without it the checkout is installed first. Exits with 1 on a miss.
"""

import argparse
import contextlib
import functools
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from time import monotonic as now

SCRIPTS = Path(__file__).resolve().parent
sys.path.insert(0, str(SCRIPTS / "bench"))

import peers  # noqa: E402
from model_server import ModelServer, Reply  # noqa: E402
from perf import install_and_isolate  # noqa: E402

FRAME_END = "\x1b[?2026l"
WHEEL_UP, PAGE_UP, LATEST = "\x1b[<64;20;10M", "\x1b[5~", "\x1b[1;5F"
SIZES, FILES = (0, 1000, 10_000), 100_000
TOUCHED = 3000  # files, in the session that a panel shows
# What each preset shows only once it has read the session.
PANELS = {"pulse": "a turn", "crew": "◆ History", "ledger": "requests", "focus": "changed ·", "full": "a turn"}
PANELS |= {"galaxy": f"of {TOUCHED:,} files"}
Row = tuple[str, str, str, bool | None]  # the measure, the figures, the target, and whether it was met


class Window(peers.Terminal):
    """It also notes when each of our frames ends, and how much CPU the drawing thread had used by then."""

    def __init__(self, agent: peers.Agent, *more: str) -> None:
        super().__init__(agent.argv(agent.recipe.interactive, *more), agent.env, agent.repo)
        self.frames: list[tuple[float, float]] = []

    def drawing_cpu(self) -> float:
        pid = self.process.pid
        return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e6

    def read(self, timeout: float) -> str:
        if FRAME_END in (text := super().read(timeout)):
            self.frames.append((now(), self.drawing_cpu()))
        return text

    def cost(self, keys: str) -> float:
        """Milliseconds of CPU in every thread for one input, with any paging that it sets off."""
        clock, before = ~self.process.pid << 3 | 2, self.text()
        used = time.clock_gettime(clock)
        self.send(keys)
        for _ in range(20):  # a busy machine takes longer, but no more CPU
            self.pause(0.06)
            if self.text() != before:
                break
        used = time.clock_gettime(clock) - used
        if self.text() == before or sum(map(bool, self.shown().split("\n"))) < 20:
            raise peers.Failed(f"the screen did not scroll, or is blank:\n{self.text()}")
        return used * 1000


@contextlib.contextmanager
def window(agent: peers.Agent, *more: str) -> Iterator[Window]:
    opened = Window(agent, *more)
    try:
        yield opened
    finally:
        peers.end_tree()
        opened.process.poll()
        os.close(opened.fd)


def p95(values: list[float]) -> float:
    return statistics.quantiles(values, n=20)[-1]


def stream(agent: peers.Agent, terminal: Window) -> dict[str, float]:
    sample = peers.streaming(agent, terminal)
    request = next(request for request in agent.requests() if peers.LONG in request.text)
    used = [cpu for at, cpu in terminal.frames if request.at <= at <= request.ended]
    if agent.name == "mendcode":
        sample["repaints"] = len(used) / sample["stream_sent"]
        sample["stream_frame"] = p95([later - earlier for earlier, later in itertools.pairwise(used)])
    return sample


def key_latency(terminal: Window) -> float:
    waits = []
    for count in range(1, 21):
        terminal.pause(0.1)
        terminal.draw()
        typed = now()
        terminal.send("¶")
        waits.append(terminal.wait("¶" * count) - typed)
    return statistics.median(waits) * 1000


def session(agent: peers.Agent) -> dict[str, float]:
    sample = {}
    if agent.name in ("mendcode", "pi"):
        with window(agent) as terminal:  # both name the model in their footer, which is drawn last
            sample["screen"] = terminal.wait("scripted") - terminal.started
    with window(agent) as terminal:
        sample |= peers.first_turn(agent, terminal)
        return sample | stream(agent, terminal) | {"key": key_latency(terminal)}


def medians(samples: list[dict[str, float]]) -> dict[str, float]:
    return {key: statistics.median(sample[key] for sample in samples) for key in samples[0]}


def beside_peers(ours: peers.Agent, root: Path, runs: int) -> Iterator[Row]:
    agents = [
        ours,
        *(peers.Agent(name, str(peers.BIN / name), root, ours.server) for name in ("codex", "pi")),
    ]
    samples = defaultdict(list)
    for _ in range(runs + 1):
        for agent in agents:
            samples[agent.name].append(session(agent))
    figures = {name: medians(each[1:]) for name, each in samples.items()}  # the first round warms the caches
    own = figures["mendcode"]
    for label, key, scale, unit, other, most in (
        ("From start until the full screen", "screen", 1000, "ms", "pi", 1),
        ("A key, once it runs", "key", 1, "ms", "codex", None),
    ):
        ratio = own[key] / figures[other][key]
        both = f"{own[key] * scale:.1f} {unit}; {other} {figures[other][key] * scale:.1f} {unit}; ratio {ratio:.2f}"
        yield label, both, f"at most {most}" if most else "", ratio <= most if most else None
    yield "Repaints a second while streaming", f"{own['repaints']:.1f}", "at least 20", own["repaints"] >= 20


def filled(agent: peers.Agent, folder: str, *counts: int, **settings: str) -> list[str]:
    """The arguments that open a new session of that size."""
    data = str(agent.home / folder)
    fill = [Path(agent.program).with_name("python"), SCRIPTS / "bench/fill_messages.py", data, agent.repo]
    name = subprocess.check_output([*fill, *map(str, counts)], env=agent.env, text=True).strip()
    # A window that holds the whole history, so that the model is asked and does stream.
    profiles = {"modelProfiles": {"openai/scripted": {"contextWindow": 9_000_000}}}
    Path(data, "mendcode.json").write_text(json.dumps(profiles | settings))
    return ["--dir", data, "--session", name]


def with_history(agent: peers.Agent, count: int, run: int) -> dict[str, float]:
    with window(agent, *filled(agent, f"messages-{count}-{run}", count)) as terminal:
        sample = {"open": (terminal.wait(f"step_{count // 2 - 1}" if count else "History") - terminal.started) * 1000}
        terminal.pause(0.5)
        sample |= peers.memory("open")
        if not count:
            sample |= stream(agent, terminal)
        sample["wheel"] = p95([terminal.cost(WHEEL_UP) for _ in range(100)])
        sample["page"] = p95([terminal.cost(PAGE_UP) for _ in range(150 if count else 10)])
        sample |= peers.memory("scrolled")
        terminal.send(LATEST)
        return sample | (stream(agent, terminal) if count else {})


def by_length(ours: peers.Agent, _root: Path, runs: int) -> Iterator[Row]:
    figures = [medians([with_history(ours, count, run) for run in range(max(1, runs // 2))]) for count in SIZES]
    for label, key, unit, most in (
        ("Frame CPU p95, wheel", "wheel", "ms", 10),
        ("Frame CPU p95, stream", "stream_frame", "ms", 10),
        ("Frame CPU p95, page", "page", "ms", 20),
        ("From start until the session shows", "open", "ms", None),
        ("PSS once it shows", "pss_open", "MB", None),
        ("PSS after scrolling", "pss_scrolled", "MB", None),
    ):
        values = [each[key] for each in figures]
        is_met = max(values) < most if most else max(values) < 1.2 * min(values)
        shown = f"{' / '.join(f'{value:.1f}' for value in values)} {unit}"
        yield f"{label}, at 0 / 1,000 / 10,000 messages", shown, f"under {most} {unit}" if most else "flat", is_met


def with_panel(agent: peers.Agent, preset: str, run: int) -> dict[str, float]:
    def checked(figure: float) -> float:
        if not all(text in terminal.text() for text in (f"Panel · {preset}", PANELS[preset])):
            raise peers.Failed(f"the panel is not on the screen:\n{terminal.text()}")
        return figure

    with window(agent, *filled(agent, f"panel-{run}", SIZES[-1], TOUCHED, tier="full", panel=preset)) as terminal:
        terminal.wait(PANELS[preset])
        terminal.pause(3)
        sample = {"wheel": p95([checked(terminal.cost(WHEEL_UP)) for _ in range(100)])}
        sample["page"] = p95([checked(terminal.cost(PAGE_UP)) for _ in range(150)])
        if preset in ("full", "galaxy"):  # the others fit, so the wheel does nothing there
            wheel = [f"\x1b[<{code};{terminal.screen.columns - 5};10M" for code in (65, 64)]
            sample["inside"] = p95([terminal.cost(keys) for _ in range(10) for keys in wheel for _ in range(5)])
        terminal.send(LATEST)
        return sample | {"stream_frame": checked(stream(agent, terminal)["stream_frame"])}


def beside_panel(preset: str, ours: peers.Agent, _root: Path, runs: int) -> Iterator[Row]:
    figures = medians([with_panel(ours, preset, run) for run in range(max(1, runs // 2))])
    labels = {"wheel": "wheel", "page": "page", "inside": "wheel in the panel", "stream_frame": "stream"}
    for key, value in figures.items():
        measure = f"Frame CPU p95 beside `/panel {preset}` at 10,000 messages, {labels[key]}"
        yield measure, f"{value:.1f} ms", "under 16 ms", value < 16


def mentions(ours: peers.Agent, _root: Path, _runs: int) -> Iterator[Row]:
    for number in range(FILES):
        path = ours.repo / f"package{number // 2000}/module{number // 50}/source_file_{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    with window(ours) as terminal:
        terminal.wait("scripted")
        terminal.pause(1)
        typed = now()
        terminal.send("@")
        first, waits = terminal.wait("package1/") - typed, []
        for key in "m1999sf99999":
            terminal.pause(0.2)
            typed, frames = now(), len(terminal.frames)
            terminal.send(key)
            while len(terminal.frames) == frames:
                terminal.read(1)
            waits.append(terminal.frames[frames][0] - typed)
        terminal.wait("source_file_99999.py")
    yield (
        f"`@` among {FILES:,} files: first list; slowest key",
        f"{first * 1000:.0f} ms; {max(waits) * 1000:.0f} ms",
        "",
        None,
    )


PARTS = {"peers": beside_peers, "length": by_length, "mentions": mentions}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--part", choices=PARTS, action="append")
    parser.add_argument("--panel", choices=PANELS)
    options = parser.parse_args()
    install_and_isolate()
    verdicts = []
    print("| Measure | Figures | Target | Met |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root, ModelServer(lambda _: Reply()) as server:
        ours = peers.Agent("mendcode", os.environ["MENDCODE_BIN"], Path(root), server)
        panel = [functools.partial(beside_panel, options.panel)] if options.panel else []
        for measure in [*(PARTS[part] for part in options.part or (() if panel else PARTS)), *panel]:
            for *cells, is_met in measure(ours, Path(root), options.runs):
                verdicts.append(is_met)
                print("|", " | ".join([*cells, {True: "yes", False: "no", None: ""}[is_met]]), "|", flush=True)
    print(f"\nLoad average {os.getloadavg()[0]:.1f}.")
    return int(False in verdicts)


if __name__ == "__main__":
    sys.exit(main())
