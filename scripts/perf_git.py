#!/usr/bin/env python3
"""Measure the Changes tab in a real terminal: .venv/bin/python scripts/perf_git.py. Linux.

The terminal hosts its daemon, so its CPU time covers both. It uses the tests' pty and scripted model.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.product import Product
from support.repository import Repository
from support.server import ModelServer
from support.window import READY, Window

SIZE = (200, 50)


def source(count: int, factor: int) -> str:
    return "".join(f"value_{each} = scale({each}, factor={factor})  # a remark\n" for each in range(count))


def cpu(window: Window) -> float:
    return time.clock_gettime(~window.process.pid << 3 | 2) * 1000


def step_costs(window: Window, key: str) -> str:
    costs = []
    for _ in range(40):
        before, used = window.lines, cpu(window)
        window.press(key).until(lambda: window.lines != before)  # noqa: B023
        time.sleep(0.03)
        costs.append(cpu(window) - used)
        window.read(0)
    return f"{statistics.median(costs):.1f} ms median, {statistics.quantiles(costs, n=20)[-1]:.1f} ms p95"


def measure(title: str, before: dict[str, str], after: dict[str, str], keys: dict[str, str]) -> None:
    server = ModelServer()
    with tempfile.TemporaryDirectory() as folder:
        product = Product(Path(folder).resolve(), server)
        repository = Repository(product.project, product.home)
        repository.commit(before)
        repository.write(after)
        window = Window(product, "--process", "solo", size=SIZE)
        try:
            window.shows(READY, "chat/m").press("/diff")
            time.sleep(2)
            started = time.monotonic()
            window.press("enter").shows("factor=2")
            print(f"{title}\n  first rows on screen: {(time.monotonic() - started) * 1000:.0f} ms")
            for name, key in keys.items():
                print(f"  CPU for {name}: {step_costs(window, key)}")
            used = cpu(window)
            time.sleep(10)
            print(f"  CPU while open and untouched, without git's own: {(cpu(window) - used) / 100:.1f}% of a core")
            print(f"  resident: {psutil.Process(window.process.pid).memory_info().rss >> 20} MiB")
        finally:
            window.close()
            product.close()
            server.close()


for lines in (5_000, 20_000, 120_000):
    old, new = ({"big.py": source(lines // 2, factor)} for factor in (1, 2))
    measure(f"One file, a diff of {lines:,} lines", old, new, {"a line": "j", "a page": "pagedown"})
old, new = ({f"src/{each // 100}/m{each}.py": source(30, factor) for each in range(1000)} for factor in (1, 2))
measure("1,000 changed files", old, new, {"the next file": "right"})
