#!/usr/bin/env python3
"""Measure how far two installed versions differ, in the minimalist and balanced tiers. Linux, as root.

    $PEERS/lab/bin/python scripts/perf_change.py BEFORE/bin/mendcode AFTER/bin/mendcode [--runs N]

They take turns, and a change is the median of the rounds' ratios, since the machine's speed drifts.
Exits with 1 if a figure has grown by 5% or more.
"""

import argparse
import itertools
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "bench"))

import peers
from model_server import ModelServer, Reply

TIERS, MOST = ("minimalist", "balanced"), 0.05
MEASURES = {
    "ready": ("A typed key shows (ms)", 1000),
    "screen": ("The full screen (ms)", 1000),
    "turn_wall": ("First turn in the terminal (ms)", 1000),
    "stream_cpu": ("CPU to stream a long answer (ms)", 1000),
    "pss_prompt": ("PSS at the prompt (MB)", 1),
    "pss_reply": ("PSS after a reply (MB)", 1),
    "shot_wall": ("One-shot, cold (ms)", 1000),
    "step_ms": ("One tool step (ms)", 1),
    "request_bytes": ("First request (bytes)", 1),
}


def ready(agent: peers.Agent) -> peers.Sample:
    with agent.terminal() as terminal:
        return {"ready": terminal.ready()}


def screen(agent: peers.Agent) -> peers.Sample:
    with agent.terminal() as terminal:
        return {"screen": terminal.wait("scripted") - terminal.started}


def session(agent: peers.Agent) -> peers.Sample:
    with agent.terminal() as terminal:
        sample = peers.first_turn(agent, terminal) | peers.streaming(agent, terminal)
        return {key: value for key, value in sample.items() if key != "ready"}  # it has a probe of its own


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", nargs=2, type=os.path.abspath, metavar="PROGRAM")
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--only", choices=["session", "ready", "screen", "one_shot", "steps"], help="one probe")
    options = parser.parse_args()
    peers.isolate()
    samples: dict[tuple[str, str, int], list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root, ModelServer(lambda _: Reply()) as server:
        agents = {}
        for tier, (version, program) in itertools.product(TIERS, enumerate(options.programs)):
            agents[tier, version] = agent = peers.Agent("mendcode", program, Path(root, f"{tier}{version}"), server)
            agent.env["MENDCODE_TIER"] = tier
        probes = [session, *[ready, screen, peers.one_shot, peers.steps] * 4]  # the short ones vary most
        probes = [probe for probe in probes if options.only in (None, probe.__name__)]
        for run, tier, (place, probe) in itertools.product(range(options.runs + 1), TIERS, enumerate(probes)):
            for version in (0, 1) if (run + place) % 2 else (1, 0):
                sample = probe(agents[tier, version])
                for key in sample.keys() & MEASURES.keys() if run else ():  # the first round warms the caches
                    samples[key, tier, version].append(sample[key])
    print(f"| Measure | {' | '.join(f'{tier}: before | After | Change' for tier in TIERS)} |\n{'|---' * 7}|")
    changes = []
    for key, (label, scale) in (each for each in MEASURES.items() if samples[each[0], TIERS[0], 0]):
        cells = [label]
        for before, after in ((samples[key, tier, 0], samples[key, tier, 1]) for tier in TIERS):
            changes.append(statistics.median(new / old - 1 for old, new in zip(before, after, strict=True)))
            cells += [*(f"{statistics.median(each) * scale:,.1f}" for each in (before, after)), f"{changes[-1]:+.1%}"]
        print("|", " | ".join(cells), "|")
    print(f"\nLoad average {os.getloadavg()[0]:.1f}.")
    return int(max(changes) >= MOST)


if __name__ == "__main__":
    sys.exit(main())
