#!/usr/bin/env python3
"""Measure what mendcode adds to a step of Claude Code, Codex, OpenCode and pi, and that it stops them. Linux, as root.

    scripts/bench/install-peers && $PEERS/lab/bin/python scripts/perf_engines.py [--runs N] [--only NAME,…]

MENDCODE_BIN names an installed mendcode; without it the checkout is installed first. Exits with 1 on a miss.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from perf import install_and_isolate

sys.path.insert(0, str(Path(__file__).resolve().parent / "bench"))

import peers
import yes_client
from model_server import ModelServer, Reply

ENGINES = {"claude": "claude", "codex": "codex", "opencode": "acp:opencode", "pi": "pi"}
MOST_ADDED_MS, IDLE_SECONDS = 10, 2
SETTINGS = {
    "pi": True,
    "acp": {"opencode": {"command": ["opencode", "acp"]}},
    "engines": {"idleSeconds": IDLE_SECONDS, "passEnv": {"claude": ["ANTHROPIC_AUTH_TOKEN"]}},
}


def step_ms(agent: peers.Agent) -> float:
    requests = agent.requests()
    if len(requests) != peers.STEPS + 1 or f"step-{peers.STEPS - 1}-ok" not in requests[-1].tool_results[-1]:
        raise peers.Failed(f"{agent.name} did not run every step")
    return (requests[-1].at - requests[0].at) / peers.STEPS * 1000


def alone(agent: peers.Agent) -> float:
    agent.run(agent.recipe.headless, peers.LOOP)
    return step_ms(agent)


def behind_yes_client(agent: peers.Agent) -> float:
    try:
        yes_client.DRIVERS[agent.name](agent)
        return step_ms(agent)
    finally:
        peers.end_tree()


def behind_mendcode(agent: peers.Agent, *, waits_for_idle: bool) -> dict[str, float]:
    """In the default permission mode, so every command is parsed and judged, and with undo recording."""
    ours = os.environ["MENDCODE_BIN"]

    def run(*arguments: str) -> str:
        options = {"env": agent.env, "cwd": agent.repo, "stdin": subprocess.DEVNULL}
        return subprocess.run([ours, *arguments], check=True, capture_output=True, text=True, **options).stdout

    daemon = psutil.Process(json.loads(run("daemon", "start", "--format", "json"))["pid"])
    try:
        agent.argv("")
        run("run", "--engine", ENGINES[agent.name], peers.ASK)  # loads our modules, as any earlier turn would have
        for process in engine_processes(daemon):
            process.kill()
        agent.argv("")
        before = sum(daemon.cpu_times()[:2])
        run("run", "--engine", ENGINES[agent.name], peers.LOOP)
        ended = time.monotonic()
        sample = {"step": step_ms(agent), "cpu": (sum(daemon.cpu_times()[:2]) - before) / peers.STEPS * 1000}
        sample["held"] = sum(each.memory_full_info().pss for each in engine_processes(daemon)) / 1e6
        while waits_for_idle and engine_processes(daemon) and time.monotonic() - ended < 30:
            time.sleep(0.02)
        return sample | {"stopped": time.monotonic() - ended, "left": len(engine_processes(daemon))}
    finally:
        run("daemon", "stop")
        peers.end_tree()


def engine_processes(daemon: psutil.Process) -> list[psutil.Process]:
    found = []
    for process in daemon.children(recursive=True):
        try:
            found += [process] * ("node_modules" in process.exe())
        except psutil.Error:
            continue
    return found


def measure(name: str, root: Path, server: ModelServer, runs: int) -> bool:
    agent = peers.Agent(name, str(peers.RECIPES[name].program), root, server)
    agent.env |= {"MENDCODE_V2_DIR": str(data := agent.home / ".mendcode"), "MENDCODE_DISCOVER": "0"}
    data.mkdir()
    (data / "mendcode.json").write_text(json.dumps(SETTINGS))
    rounds = [
        {"alone": alone(agent), "yes": behind_yes_client(agent), **behind_mendcode(agent, waits_for_idle=run == runs)}
        for run in range(runs + 1)
    ][1:]
    for each in rounds:  # round by round, since the machine's speed drifts
        each |= {"added": each["step"] - each["yes"], "over": each["step"] - each["alone"]}
    figures = {
        key: statistics.median(each[key] for each in rounds) for key in ("alone", "yes", "step", "added", "over", "cpu")
    }
    last = rounds[-1]
    idle = f"{last['held']:.0f} MB, " + ("still running" if last["left"] else f"stopped after {last['stopped']:.1f} s")
    print(f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures.values())} | {idle} |", flush=True)
    return figures["added"] < MOST_ADDED_MS and not last["left"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--only", default=",".join(ENGINES))
    options = parser.parse_args()
    install_and_isolate()
    columns = ["Engine", "Alone (ms)", "With a client that only says yes", "With mendcode", "Added", "Over alone"]
    columns += ["Daemon's CPU", f"Idle, with a limit of {IDLE_SECONDS} s"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root, ModelServer(lambda _: Reply()) as server:
        met = [measure(name, Path(root), server, options.runs) for name in options.only.split(",")]
    print(f"\nLoad average {os.getloadavg()[0]:.1f}.")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
