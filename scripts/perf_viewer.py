#!/usr/bin/env python3
"""Measure the file viewer, and the transcript with and without it, on a pty of 160 by 45. Linux.

.venv/bin/python scripts/perf_viewer.py
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.product import temporary_product
from support.window import READY, Window

WHEEL_UP, PAGE_DOWN = "\x1b[<64;20;10M", "\x1b[6~"
ANSWER = "\n\n".join(f"Paragraph {n} names `src/file_{n}.py:{n}` and **goes on** for a while." for n in range(400))


def cpu(window: Window) -> float:
    """Milliseconds in the thread that draws."""
    pid = window.process.pid
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e6


def cost(window: Window, keys: str) -> str:
    samples = []
    for _ in range(60):
        before, shown = cpu(window), window.text
        window.write(keys)
        window.until(lambda shown=shown: window.text != shown)
        time.sleep(0.04)
        window.read()
        samples.append(cpu(window) - before)
    return f"median {statistics.median(samples):.1f} ms, p95 {statistics.quantiles(samples, n=20)[-1]:.1f} ms of CPU"


def main() -> None:
    source = Path(argparse.__file__).read_text()
    files = {"usual.py": source, "large.py": source * 35, "min.js": "a=b(c);" * 500_000}
    with temporary_product() as product:
        product.server.script(ANSWER)
        window = Window(product, size=(160, 45)).shows(READY).send("go").shows("◆ Done")
        print(f"Scrolling the transcript: {cost(window, WHEEL_UP)}", flush=True)
        for name, text in files.items():
            product.write(name, text)
            window.press(f"/open {name}").shows(f"/open {name}")
            started = time.monotonic()
            window.press("enter").shows(f"◆ {name}")
            print(f"{name}, {len(text) >> 10:,} KiB: open in {(time.monotonic() - started) * 1000:.0f} ms")
            print(f"  a page down: {cost(window, PAGE_DOWN)}")
            if name == "usual.py":
                print(f"  scrolling the transcript beside it: {cost(window, WHEEL_UP)}")
            window.press("q").shows(READY)
        window.close()


if __name__ == "__main__":
    main()
