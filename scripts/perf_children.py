#!/usr/bin/env python3
"""Measure what child sessions cost, in a terminal that hosts its daemon. Linux, as root.

    scripts/bench/install-peers && $PEERS/lab/bin/python scripts/perf_children.py [--runs N]

MENDCODE_BIN names an installed mendcode; without it the checkout is installed first. Exits with 1 on a miss.
"""

import argparse
import itertools
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path
from time import monotonic as now

from perf import install_and_isolate
from perf_terminal import Window, medians, p95, window

sys.path.insert(0, str(Path(__file__).resolve().parent / "bench"))

import peers
from model_server import ModelServer, Reply, Request

IN_TURN, AT_ONCE = 30, 16
ONE_BY_ONE, TOGETHER, END = "Start them one by one", "Start them together", "Ω"
_SECONDS_A_DELTA = 0.01  # of 16 characters, so about 400 tokens a second for each child


def is_child(request: Request) -> bool:
    return "You are a child agent" in request.text


def script(request: Request) -> Reply:
    last = json.dumps(request.history[-1])
    if is_child(request):
        return Reply(peers.REPORT[:-2], delay=_SECONDS_A_DELTA) if "Write part" in last else Reply("Found it.")
    if TOGETHER in last:
        return Reply(calls=[("task", {"prompt": f"Write part {number}."}) for number in range(AT_ONCE)])
    if len(request.tool_results) < IN_TURN:
        return Reply(calls=[("task", {"prompt": "Look it up."})])
    return Reply(f"Finished {len(request.tool_results)}{END}")


def one_by_one(server: ModelServer, terminal: Window) -> dict[str, float]:
    """From the end of the reply that calls `task` until the child's request has arrived."""
    terminal.type(ONE_BY_ONE)
    terminal.send("\r")
    limit = now() + peers.TIMEOUT
    while len(server.requests) <= 2 * IN_TURN and now() < limit:  # drawing the screen here would hold up the server
        terminal.pause(0.05)
    terminal.wait(f"Finished {IN_TURN}{END}")
    first, *rest = [(b.at - a.ended) * 1000 for a, b in itertools.pairwise(server.requests) if is_child(b)]
    return {"first": first, "start": statistics.median(rest), "start_p95": p95(rest)}


def together(server: ModelServer, terminal: Window) -> dict[str, float]:
    terminal.pause(1)
    before, asked = peers.memory("before")["pss_before"], len(server.requests)
    terminal.type(TOGETHER)
    terminal.send("\r")
    terminal.wait(f"Waiting for {AT_ONCE} child sessions")
    terminal.pause(1)
    cards, among_cards = terminal.text(), frames_and_keys(terminal, "¶")
    during = peers.memory("during")["pss_during"]
    row = next(y for y, line in enumerate(terminal.text().split("\n"), 1) if "Write part 15." in line)
    terminal.send(f"\x1b[<0;9;{row}M\x1b[<0;9;{row}m")
    terminal.wait("‹ parent")
    in_child = frames_and_keys(terminal, "§")
    children = [request for request in server.requests[asked:] if is_child(request)]
    if cards.count("○ general") != AT_ONCE or "weighted sum" not in terminal.text() or any(r.ended for r in children):
        raise peers.Failed(f"the children were not all streaming on the screen:\n{cards}\n{terminal.text()}")
    named = {f"child_{name}": value for name, value in in_child.items()}
    return among_cards | named | {"memory": (during - before) / AT_ONCE}


def frames_and_keys(terminal: Window, key: str) -> dict[str, float]:
    seen, waits = len(terminal.frames), []
    for count in range(1, 21):
        terminal.pause(0.1)
        terminal.draw()
        typed = now()
        terminal.send(key)
        waits.append((terminal.wait(key * count) - typed) * 1000)
    terminal.send("\x7f" * 20)
    used = [cpu for _, cpu in terminal.frames[seen:]]
    return {"frame": p95([later - earlier for earlier, later in itertools.pairwise(used)]), "key": p95(waits)}


def sample(agent: peers.Agent, run: int) -> dict[str, float]:
    (data := agent.home / f"data-{run}").mkdir()
    settings = {"tasksAtOnce": AT_ONCE, "modelProfiles": {"openai/scripted": {"contextWindow": 1_000_000}}}
    (data / "mendcode.json").write_text(json.dumps(settings))
    with window(agent, "--dir", str(data)) as terminal:
        agent.server.script = script
        terminal.wait("scripted")
        return one_by_one(agent.server, terminal) | together(agent.server, terminal)


ROWS = (
    ("Starting a child, median", "start", "ms", 20),
    ("Starting a child, p95", "start_p95", "ms", None),
    ("Starting a daemon's first child, with its imports", "first", "ms", None),
    (f"PSS for each of {AT_ONCE} streaming children", "memory", "MB", 1),
    (f"Frame CPU p95, {AT_ONCE} live cards", "frame", "ms", 16),
    ("Frame CPU p95, inside one of them", "child_frame", "ms", 16),
    (f"A key until it shows, p95, {AT_ONCE} live cards", "key", "ms", None),
    ("A key until it shows, p95, inside one of them", "child_key", "ms", None),
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    install_and_isolate()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root, ModelServer(script) as server:
        agent = peers.Agent("mendcode", os.environ["MENDCODE_BIN"], Path(root), server)
        figures = medians([sample(agent, run) for run in range(options.runs)])
    print("| Measure | Figure | Target | Met |\n|---|---|---|---|")
    for label, key, unit, most in ROWS:
        verdict = f"under {most} {unit} | {'yes' if figures[key] < most else 'no'}" if most else "|"
        print(f"| {label} | {figures[key]:.{2 if unit == 'MB' else 1}f} {unit} | {verdict} |")
    print(f"\nLoad average {os.getloadavg()[0]:.1f}.")
    return int(any(most and figures[key] >= most for _, key, _, most in ROWS))


if __name__ == "__main__":
    sys.exit(main())
