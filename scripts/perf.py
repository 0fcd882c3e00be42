#!/usr/bin/env python3
"""Measure the headless figures that bench/peers.py lacks, beside pi and Codex. Linux, as root.

    scripts/bench/install-peers && $PEERS/lab/bin/python scripts/perf.py [--runs N]

The checkout is installed into a temporary environment first, as a user would have it; MENDCODE_BIN names an
installed one instead. Exits with 1 when a target is missed.
"""

import argparse
import json
import os
import random
import shlex
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent
sys.path.insert(0, str(SCRIPTS / "bench"))

import peers  # noqa: E402
from model_server import ModelServer, Reply  # noqa: E402

SESSIONS, PAGES, PAGE_EVENTS = 100, 500, 50


def install(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    options = ["--quiet", "--constraint", SCRIPTS.parent / "constraints.txt"]
    subprocess.run([folder / "bin/pip", "install", *options, SCRIPTS.parent], check=True, capture_output=True)
    return folder / "bin/mendcode"


def install_and_isolate() -> None:
    """Returns only in a run of this script that has MENDCODE_BIN, and no network, which installing needs."""
    if "MENDCODE_BIN" not in os.environ:
        with tempfile.TemporaryDirectory() as folder:
            environment = os.environ | {"MENDCODE_BIN": str(install(Path(folder)))}
            sys.exit(subprocess.run([sys.executable, "-B", *sys.argv], env=environment).returncode)
    peers.isolate()


def timed(agent: peers.Agent, argv: list[str], expect: str = "") -> float:
    """Milliseconds to exit. Unlike `Agent.run`, it leaves a daemon running."""
    started = time.perf_counter()
    done = subprocess.run(argv, env=agent.env, cwd=agent.repo, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode or expect not in done.stdout:
        raise peers.Failed(f"{argv}: {done.stdout}{done.stderr}")
    return (time.perf_counter() - started) * 1000


def ask(agent: peers.Agent, *more: str) -> float:
    return timed(agent, agent.argv(agent.recipe.headless, peers.ASK, *more), peers.ANSWER)


def one_round(ours: peers.Agent, others: list[peers.Agent], python: str) -> dict[str, float]:
    sample = {
        "python": timed(ours, [python, "-c", "pass"]),
        "version": timed(ours, [ours.program, "--version"], "mendcode"),
        "help": timed(ours, [ours.program, "--help"], "Commands"),
    }
    for agent in (ours, *others):
        shot = peers.one_shot(agent)
        sample[f"{agent.name} cold"], sample[f"{agent.name} bytes"] = shot["shot_wall"] * 1000, shot["request_bytes"]
    timed(ours, [ours.program, "daemon", "start"])
    ask(ours, "--tier", "minimalist")  # also the daemon's first turn, which imports the engine
    sample["minimalist bytes"] = ours.requests()[0].size
    sample["warm"] = ask(ours)
    timed(ours, [ours.program, "daemon", "stop"])
    return sample


def bytes_per_session(agent: peers.Agent) -> float:
    """From an empty home, so that the empty database counts too."""
    before = agent.disk()
    for _ in range(SESSIONS):
        ask(agent)
    return (agent.disk() - before) / SESSIONS


def page_milliseconds(agent: peers.Agent, python: str, events: int) -> float:
    """A whole round trip on the socket, up to a decoded page, at random places in the history."""
    data = str(agent.home / f"history-{events}")
    fill = [python, SCRIPTS / "bench/fill_history.py", data, str(events)]
    session = subprocess.check_output(fill, env=agent.env, text=True).strip()
    state = subprocess.check_output(
        [agent.program, "daemon", "start", "--dir", data, "--format", "json"], env=agent.env
    )
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb", 1 << 20) as lines:
        connection.connect(json.loads(state)["socket"])

        def call(method: str, **params: object) -> dict:
            connection.sendall(json.dumps({"id": 1, "method": method, "params": params}).encode() + b"\n")
            return json.loads(lines.readline())["result"]

        call("hello", protocol=1)
        times = []
        for before in random.Random(0).sample(range(PAGE_EVENTS + 1, events), PAGES):
            started = time.perf_counter()
            page = call("session.events", session=session, before=before, limit=PAGE_EVENTS)["events"]
            times.append((time.perf_counter() - started) * 1000)
            if [event["seq"] for event in page] != list(range(before - PAGE_EVENTS, before)):
                raise peers.Failed(f"the page before {before} has the wrong events")
        call("daemon.stop")
    return statistics.median(times)


def measure(program: str, runs: int) -> dict[str, float]:
    python, samples = str(Path(program).with_name("python")), defaultdict(list)
    # Not under /tmp: Codex installs no helper programs in a HOME there.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root, ModelServer(lambda _: Reply()) as server:
        ours = peers.Agent("mendcode", program, Path(root), server)
        others = [peers.Agent(name, str(peers.BIN / name), Path(root), server) for name in ("pi", "codex")]
        one_round(ours, others, python)  # warms the caches, and is not counted
        for _ in range(runs):
            for name, value in one_round(ours, others, python).items():
                samples[name].append(value)
        figures = {name: statistics.median(values) for name, values in samples.items()}
        figures["disk"] = bytes_per_session(peers.Agent("mendcode", program, Path(root, "fresh"), server))
        return figures | {f"page {count}": page_milliseconds(ours, python, count) for count in (10_000, 100_000)}


def report(figures: dict[str, float]) -> bool:
    rows = [  # label, our figure, unit, what it is compared with, and the most that the ratio or figure may be
        ("`--version`", "version", "ms", ("bare Python", "python"), 3),
        ("`--help`", "help", "ms", ("bare Python", "python"), 3),
        ("One-shot, daemon running", "warm", "ms", ("Codex", "codex cold"), 0.5),
        ("First request, minimalist", "minimalist bytes", "bytes", ("pi", "pi bytes"), 1),
        ("Disk per one-question session", "disk", "bytes", None, 2500),
        ("History page at 10,000 events", "page 10000", "ms", None, 1),
        ("History page at 100,000 events", "page 100000", "ms", None, 1),
    ]
    print("| Measure | mendcode | Compared with | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    verdicts = []
    for label, key, unit, other, most in rows:

        def amount(value: float, unit: str = unit) -> str:
            return f"{value:,.{0 if value >= 100 else 1 if value >= 1 else 2}f} {unit}"

        judged = figures[key] / figures[other[1]] if other else figures[key]
        verdicts.append(judged < most)
        against = [f"{other[0]}: {amount(figures[other[1]])}", f"{judged:.2f}"] if other else ["", ""]
        target = f"under {most:,}" + ("" if other else f" {unit}")
        print("|", " | ".join([label, amount(figures[key]), *against, target, "yes" if verdicts[-1] else "no"]), "|")
    print(f"\nFirst request, balanced: {figures['mendcode bytes']:,.0f} bytes. Load average {os.getloadavg()[0]:.1f}.")
    return all(verdicts)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=9)
    runs = parser.parse_args().runs
    if not shutil.which(peers.BIN / "pi"):
        sys.exit(f"The peers are not in {peers.PEERS}. Run {shlex.quote(str(SCRIPTS / 'bench/install-peers'))}.")
    install_and_isolate()
    try:
        return 0 if report(measure(os.environ["MENDCODE_BIN"], runs)) else 1
    finally:
        peers.end_tree()


if __name__ == "__main__":
    sys.exit(main())
