#!/usr/bin/env python3
"""Measure `session import`, and how long another client waits for the daemon meanwhile.

.venv/bin/python scripts/perf_import.py
"""

import contextlib
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.claude_history import ClaudeHistory
from support.product import Product, temporary_product

RESULT_LINES = 50  # about 2 kB


@contextlib.contextmanager
def fresh() -> Iterator[Product]:
    with temporary_product() as product:
        product.daemon()
        product.cli("session", "import")
        yield product


def measure(product: Product, label: str) -> None:
    size = sum(path.stat().st_size for path in product.home.rglob("*.jsonl")) / 1e6
    daemon = psutil.Process(product.daemon_pid())
    cpu = sum(daemon.cpu_times()[:2])
    other, waits, start = product.connect(), [], time.perf_counter()
    with tempfile.TemporaryFile() as output:
        process = product.start("session", "import", stdout=output)
        while process.poll() is None:
            asked = time.perf_counter()
            other.call("daemon.status")
            waits.append((time.perf_counter() - asked) * 1000)
            time.sleep(0.01)
        took = f"{time.perf_counter() - start:.1f} s, {sum(daemon.cpu_times()[:2]) - cpu:.1f} s of the daemon's CPU"
        output.seek(0)
        tally = output.read().decode().splitlines()[-1]
    waited = f"p95 {statistics.quantiles(waits, n=20, method='inclusive')[-1]:.0f} ms, at most {max(waits):.0f} ms"
    print(f"{label} ({size:.0f} MB): {took}; another client waits {waited}. {tally}", flush=True)


def main() -> None:
    for messages in (10_000, 40_000):
        with fresh() as product:
            history = ClaudeHistory(product.home, product.project).work(messages // 4, RESULT_LINES).save()
            measure(product, f"{messages:,} messages")
            history.work(10, RESULT_LINES).save()
            measure(product, "  grown by 40")
    for files in (300, 1200):
        with fresh() as product:
            for number in range(files):
                ClaudeHistory(product.home, product.project, f"history-{number}").work(25, RESULT_LINES).save()
            measure(product, f"{files:,} files of 100 messages")
            measure(product, "  again")


if __name__ == "__main__":
    main()
