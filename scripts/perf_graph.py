#!/usr/bin/env python3
"""Measure the code graph through a running daemon's socket. Linux only.

    .venv/bin/python scripts/perf_graph.py [--only library,growth] [--samples N]

`library` is this Python's standard library with its tests. `growth` is this repository's code, once and ten times.
Exits with 1 when a target is missed; of repeated timings, the 95th percentile counts.
"""

import argparse
import json
import random
import shutil
import socket
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parent.parent
MENDCODE = str(Path(sys.executable).with_name("mendcode"))
COLD_SECONDS, MEGABYTES, REFRESH_MS, QUERY_MS, GROWTH = 20, 300, 100, 20, 12
SEARCHES = [
    "parse url query string", "retry after timeout", "decode base64 padding", "where is the socket closed",
    "read header line", "thread lock release", "format float precision", "compress stream", "test error", "self",
]  # fmt: skip


class Daemon:
    def __init__(self, home: Path, project: Path):
        self.project = project
        self._environment = {"HOME": str(home), "PATH": "", "MENDCODE_DISCOVER": "0", "LANG": "C.UTF-8"}
        self.data = home / ".mendcode-v2"
        self._run("daemon", "start")
        record = json.loads((self.data / "daemon.lock").read_text())
        self._process = psutil.Process(record["pid"])
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(record["socket"])
        self._file = connection.makefile("rwb")
        self._call("hello", protocol=1)

    def _run(self, *arguments):
        subprocess.run([MENDCODE, *arguments], env=self._environment, cwd=self.project, check=True, capture_output=True)

    def _call(self, method, **params):
        self._file.write(json.dumps({"id": 1, "method": method, "params": params}).encode() + b"\n")
        self._file.flush()
        while "id" not in (reply := json.loads(self._file.readline())):
            pass
        if "error" in reply:
            raise SystemExit(f"{method} {params.get('name', '')}: {reply['error']}")
        return reply["result"]

    def ask(self, question, **given):
        """Milliseconds, and the rows."""
        started = time.perf_counter()
        answer = self._call(
            "graph.ask", cwd=str(self.project), environment=self._environment, question=question, **given
        )
        return (time.perf_counter() - started) * 1000, answer["rows"]

    def megabytes(self):
        """Resident memory of the daemon and all that it started."""
        total = 0
        for process in (self._process, *self._process.children(recursive=True)):
            try:
                total += process.memory_info().rss
            except psutil.NoSuchProcess:
                continue
        return total / 1e6

    def index(self):
        peaks, finished = [0.0], threading.Event()

        def watch():
            while not finished.wait(0.2):
                peaks.append(self.megabytes())

        (thread := threading.Thread(target=watch)).start()
        took, (status,) = self.ask("status")
        finished.set()
        thread.join()
        return took / 1000, max(*peaks, self.megabytes()), status

    def stop(self):
        self._run("daemon", "stop")


def spread(times):
    times = sorted(times)
    return statistics.median(times), times[int(len(times) * 0.95)], times[-1]


def report(what, times, target):
    median, high, most = spread(times)
    verdict = "" if high < target else "  MISSED"
    print(f"  {what:<38} median {median:6.1f}  p95 {high:6.1f}  most {most:6.1f} ms (target {target}){verdict}")
    return not verdict


def refreshes(daemon, files):
    """A new function at the top moves every line, and must then be found."""
    times = []
    for number, path in enumerate(files):
        time.sleep(0.1)  # edits come a model's step apart, and the indexer tidies up meanwhile
        path.write_bytes(b"def added_%d(): pass\n" % number + path.read_bytes())
        took, rows = daemon.ask("find", name=f"added_{number}")
        assert [row["symbol"] for row in rows] == [f"added_{number}"], path
        times.append(took)
    return times


def queries(daemon, files, chosen, samples):
    """With the limits that the model's tools have."""
    paths = [path.relative_to(daemon.project).as_posix() for path in files]
    symbols = [
        row for path in paths for row in daemon.ask("api", name=path)[1] if row["kind"] in ("function", "method")
    ]
    symbols = [row for row in symbols if not row["symbol"].rpartition(".")[2].startswith(("test", "added_"))]
    sampled = chosen.sample(symbols, min(samples, len(symbols)))
    bare, exact = [row["symbol"].rpartition(".")[2] for row in sampled], [f"{r['path']}:{r['line']}" for r in sampled]
    asked = {
        "find": ("find", bare), "callers of one function": ("callers", exact),
        "callers of a bare name": ("callers", bare),
        "callees": ("callees", exact), "impact": ("impact", exact), "tests": ("tests", exact),
        "a file's API": ("api", paths), "search": ("search", SEARCHES * 2), "map": ("map", [""] * 40),
        "completion": ("complete", [name[:3] for name in bare]),
    }  # fmt: skip
    limits = {"search": 15, "api": 400, "complete": 12}
    return {
        what: [daemon.ask(question, name=name, limit=limits.get(question, 50))[0] for name in names]
        for what, (question, names) in asked.items()
    }


def sources(project, chosen, count):
    paths = [path for path in sorted(project.rglob("*.py")) if b"enerated" not in path.read_bytes()[:1000]]
    return chosen.sample([path for path in paths if not path.name.startswith("bad")], count)


def library(folder, samples):
    project, chosen = folder / "Lib", random.Random(1)
    shutil.copytree(
        sysconfig.get_path("stdlib"), project, ignore=shutil.ignore_patterns("site-packages", "*.pyc", "*.so", "*.a")
    )
    time.sleep(2)  # a file that was written just now is read twice, to be sure
    daemon = Daemon(folder / "home", project)
    try:
        seconds, megabytes, status = daemon.index()
        size = sum(path.stat().st_size for path in (daemon.data / "graph").iterdir()) / 1e6
        print(
            f"The standard library: {status['files']:,} files, {status['lines']:,} lines, {status['symbols']:,} symbols"
        )
        print(
            f"  cold {seconds:.1f} s (target {COLD_SECONDS}), {megabytes:.0f} MB (target {MEGABYTES}), "
            f"{size:.0f} MB on disk"
        )
        files = sources(project, chosen, samples)
        met = [seconds < COLD_SECONDS, megabytes < MEGABYTES]
        met += [report(what, times, QUERY_MS) for what, times in queries(daemon, files, chosen, samples).items()]
        times = refreshes(daemon, files)
        met.append(report("a changed file", times, REFRESH_MS))
        for took, path in zip(times, files, strict=True):
            if took >= REFRESH_MS:
                print(f"    {took:.0f} ms: {path.relative_to(project)}, {len(path.read_bytes().splitlines()):,} lines")
    finally:
        daemon.stop()
    daemon = Daemon(folder / "home", project)
    try:
        seconds, megabytes, _ = daemon.index()
        print(f"  the first answer of a new daemon {seconds:.2f} s, {megabytes:.0f} MB")
    finally:
        daemon.stop()
    return all(met)


def growth(folder, samples):
    cold = []
    for copies in (1, 10):
        project, chosen = folder / f"copies{copies}", random.Random(1)
        for number in range(copies):
            for part in ("src", "tests"):
                shutil.copytree(ROOT / part, project / f"c{number}" / part, ignore=shutil.ignore_patterns("*.pyc"))
        time.sleep(2)
        daemon = Daemon(folder / f"home{copies}", project)
        try:
            seconds, megabytes, status = daemon.index()
            files = sources(project / "c0", chosen, samples // 4)
            asked = [each for times in queries(daemon, files, chosen, samples // 4).values() for each in times]
            refresh = statistics.median(refreshes(daemon, files))
        finally:
            daemon.stop()
        cold.append(seconds)
        print(
            f"{status['files']:,} files, {status['lines']:,} lines: cold {seconds:.1f} s, {megabytes:.0f} MB,", end=" "
        )
        print(
            f"median refresh {refresh:.1f} ms, queries median {spread(asked)[0]:.1f} and p95 {spread(asked)[1]:.1f} ms"
        )
    print(f"  ten times the code takes {cold[1] / cold[0]:.1f} times as long (target: at most {GROWTH})")
    return cold[1] / cold[0] <= GROWTH


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="library,growth")
    parser.add_argument("--samples", type=int, default=200)
    options, met = parser.parse_args(), []
    for name in options.only.split(","):
        with tempfile.TemporaryDirectory() as folder:
            met.append({"library": library, "growth": growth}[name](Path(folder).resolve(), options.samples))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
