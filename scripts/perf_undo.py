#!/usr/bin/env python3
"""Measure what undo costs, as the difference between runs with it on and off.

    .venv/bin/python scripts/perf_undo.py [--runs N] [--files N]

The scripted model answers at once, so nothing of a snapshot is hidden behind the first request, as it is in real use.
Exits with 1 when the snapshot's target is missed.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "bench"))

from model_server import ModelServer, Reply, Request

STEPS, FILES_IN_FOLDER, SMALL, TARGET_MS = 20, 20, 40, 300
KINDS = {
    "A shell step that changes nothing": lambda n: ("shell", {"command": f"echo {n}"}),
    "A shell step that changes a file": lambda n: ("shell", {"command": f"echo {n} >> p0/d0/f0.py"}),
    "An edit step": lambda n: ("write", {"path": "p0/d0/new.py", "content": f"{n} {time.time()}\n"}),
}


def answer(request: Request) -> Reply:
    done = len(request.tool_results)
    if done > STEPS * len(KINDS):
        return Reply("Done.")
    return Reply(calls=[list(KINDS.values())[(done - 1) // STEPS](done) if done else ("shell", {"command": "true"})])


def make_repository(folder: Path, files: int, environment: dict[str, str]) -> Path:
    for number in range(files):
        index = number // FILES_IN_FOLDER
        path = folder / f"p{index // 50}" / f"d{index % 50}" / f"f{number % FILES_IN_FOLDER}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"value = {number}\n" * 100)
    (folder / ".gitignore").write_text("__pycache__/\n*.log\nbuild/\n")
    script = "git init -q && git add . && git -c gc.auto=0 -c user.name=a -c user.email=a@b.test commit -qm start"
    subprocess.run(script, shell=True, cwd=folder, env=environment, check=True)
    return folder


class Product:
    def __init__(self, data: Path, project: Path, server: ModelServer, environment: dict[str, str], is_on: bool):
        self.data, self._project, self._server, self._environment = data, project, server, environment
        provider = {"api": "chat", "baseUrl": f"{server.url}/v1", "apiKeyEnv": "LAB_KEY"}
        settings = {"model": "lab/m", "providers": {"lab": provider}, "autoTitle": False, "undo": {"enabled": is_on}}
        data.mkdir()
        (data / "mendcode.json").write_text(json.dumps(settings))

    def call(self, *arguments: str) -> None:
        argv = [sys.executable, "-P", "-m", "mendcode", "--dir", str(self.data), *arguments]
        done = subprocess.run(
            argv, cwd=self._project, env=self._environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        if done.returncode or "cannot be undone" in done.stderr:
            sys.exit(done.stderr)

    def turn(self) -> dict[str, float]:
        """Milliseconds between requests: of the first step, which waits for the snapshot, and of each later kind."""
        self._server.requests.clear()
        self.call("run", "go", "-d")
        first, *gaps = [(b.at - a.at) * 1000 for a, b in itertools.pairwise(self._server.requests)]
        later = {kind: statistics.median(gaps[at * STEPS : (at + 1) * STEPS]) for at, kind in enumerate(KINDS)}
        return {"first": first, **later}


def measure(root: Path, files: int, runs: int, server: ModelServer) -> dict[str, str]:
    environment = {"HOME": str(root / "home"), "PATH": os.environ["PATH"], "MENDCODE_DISCOVER": "0", "LAB_KEY": "lab"}
    project = make_repository(root / f"project-{files}", files, environment)
    on, off = (Product(root / f"data-{files}-{each}", project, server, environment, each) for each in (True, False))
    added = defaultdict(list)
    added["The first snapshot ever"].append(-off.turn()["first"] + on.turn()["first"])
    try:
        for daemon in ("fresh", "warm"):
            for product in (on, off) if daemon == "warm" else ():
                product.call("daemon", "start")
                product.turn()
            for _ in range(runs):
                without, including = off.turn(), on.turn()
                added[f"A turn's snapshot, {daemon} daemon"].append(including["first"] - without["first"])
                for kind in KINDS:
                    added[kind].append(including[kind] - without[kind])
    finally:
        for product in (on, off) if daemon == "warm" else ():
            product.call("daemon", "stop")
    stored = sum(path.stat().st_size for path in (on.data / "undo").iterdir())
    figures = {name: f"{statistics.median(values):,.1f} ms" for name, values in added.items()}
    return figures | {"The store": f"{stored / 1024:,.0f} KiB"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--files", type=int, default=50_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as root, ModelServer(answer) as server:
        small, large = (measure(Path(root), files, options.runs, server) for files in (SMALL, options.files))
    print(f"| Added by undo | {SMALL} files | {options.files:,} files |\n|---|---|---|")
    for name in sorted(small, key=lambda name: ("snapshot" not in name, name == "The store")):
        print(f"| {name} | {small[name]} | {large[name]} |")
    print(f"\nLoad average {os.getloadavg()[0]:.1f}.")
    snapshots = [float(text.split()[0].replace(",", "")) for name, text in large.items() if "daemon" in name]
    return 0 if max(snapshots) < TARGET_MS else 1


if __name__ == "__main__":
    sys.exit(main())
