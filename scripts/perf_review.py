#!/usr/bin/env python3
"""Measure what a review takes apart from the model, which answers at once and finds nothing.

.venv/bin/python scripts/perf_review.py
"""

import contextlib
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from support.product import Product, temporary_product  # noqa: E402
from support.repository import Repository  # noqa: E402
from support.reviewing import Reviewers  # noqa: E402


@contextlib.contextmanager
def fresh() -> Iterator[tuple[Product, Repository]]:
    with temporary_product() as product:
        Reviewers(product.server)
        product.daemon()
        yield product, Repository(product.project, product.home)


def measure(product: Product, label: str, *flags: str) -> None:
    other, waits, start = product.connect(), [], time.perf_counter()
    product.server.requests.clear()
    process = product.start("pr", "review", "--base", "main", "--tokens", "100m", *flags)
    while process.poll() is None:
        asked = time.perf_counter()
        other.call("daemon.status")
        waits.append((time.perf_counter() - asked) * 1000)
        time.sleep(0.02)
    took, memory = time.perf_counter() - start, psutil.Process(product.daemon_pid()).memory_info().rss / 1e6
    sizes = [len(each.raw) for each in product.server.requests]
    sent = f"{len(sizes)} requests, {sum(sizes) / 1e3:,.0f} kB"
    headline = "".join(process.communicate()).partition("\n")[0]
    print(f"{label}: {took:.1f} s, {sent}; another client waits up to {max(waits):.0f} ms; {memory:.0f} MB. {headline}")


def module(number: int, factor: int) -> str:
    """Each of its functions calls the last module's."""
    start = f"import m{number - 1}\n\n\n" if number else ""
    inner = [f"m{number - 1}.f{number - 1}_{at}(x)" if number else "x" for at in range(10)]
    return start + "".join(
        f"def f{number}_{at}(x):\n    return {call} * {factor if at < 3 else 1}\n\n\n" for at, call in enumerate(inner)
    )


def main() -> None:
    with fresh() as (product, git):
        shutil.copytree(ROOT / "src", product.project / "src", ignore=shutil.ignore_patterns("__pycache__"))
        git.commit()
        git("switch", "-qc", "topic")
        path = product.project / "src" / "mendcode" / "system" / "text.py"
        git.commit({path.relative_to(product.project): path.read_text().replace("width * 4", "width * 2")})
        measure(product, "One function of mendcode's source, the first time")
        measure(product, "  with the graph's index made", "--full")
        told, calls = product.server.requests[0].prompts[0], product.json("graph", "callers", "text.one_line")
        blocks = {block.partition("\n")[0]: block for block in told.split("\n=== ")}
        shown = sum(f"\n{each['line']:>6} " in blocks.get(each["path"], "") for each in calls)
        print(f"  its finder is shown {shown} of the {len(calls)} calls that the graph has")
        measure(product, "  with nothing new")
    for count in (30, 300, 3000):
        with fresh() as (product, git):
            git.commit({f"m{number}.py": module(number, 1) for number in range(count)})
            git("switch", "-qc", "topic")
            git.commit({f"m{number}.py": module(number, 2) for number in range(count)})
            measure(product, f"Three functions in each of {count:,} files")


if __name__ == "__main__":
    main()
