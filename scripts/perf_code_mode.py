#!/usr/bin/env python3
"""What Code Mode keeps out of the context on one task, and what a program and a call cost. The model is scripted.

.venv/bin/python scripts/perf_code_mode.py
"""

import json
import statistics
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.exchange import Reply, call  # noqa: E402
from support.product import Product, temporary_product  # noqa: E402

RUNS, CALLS = 15, 16
LONGEST = r"""const paths = (await tools.glob({pattern: "files/*.py"})).split("\n");
const found = await Promise.all(paths.map(async (path) => {
  const parts = (await tools.read({path})).split(/^(?=\S)/m).filter((part) => /^(async )?def /.test(part));
  return parts.map((part) => [part.trim().split("\n").length, path, part.match(/def (\w+)/)[1]]);
}));
return found.flat().sort((a, b) => b[0] - a[0]).slice(0, 5);"""


def growth(product: Product, *calls: Reply | list[Reply]) -> int:
    """From the first request to the last, so the calls count as well as their results."""
    first = len(product.server.requests)
    product.tools(*calls)
    return len(product.server.requests[-1].unmarked) - len(product.server.requests[first].unmarked)


def milliseconds(product: Product, *calls: Reply) -> float:
    """From the reply that makes the calls to the last result."""
    times = []
    for _ in range(RUNS):
        product.tools(list(calls))
        events = product.last_run["events"]
        start = next(each["at"] for each in events if each["type"] == "assistant.message")
        times.append(max(each["at"] for each in events if each["type"] == "tool.finished") - start)
    return statistics.median(times)


def measure(product: Product) -> None:
    product.offer("bwrap")
    product.offer("rg")
    product.configure(tier="full", experimental={"code_mode": True})
    sources = sorted((ROOT / "src/mendcode/features/files").glob("*.py"))
    reads = [call("read", path=f"files/{each.name}") for each in sources]
    for each in sources:
        product.write(f"files/{each.name}", each.read_bytes())
    product.daemon()
    print(f"{len(reads)} files, read directly: {growth(product, call('glob', pattern='files/*.py'), reads):,} bytes")
    print(f"in a program: {growth(product, call('code', code=LONGEST)):,} bytes")
    print(product.server.requests[-1].results[-1])
    [tool] = [each for each in product.server.requests[-1].body["tools"] if each["function"]["name"] == "code"]
    print(f"the tool's definition: {len(json.dumps(tool, separators=(',', ':')))} bytes")

    product.write("a.txt", "a\n")
    empty = milliseconds(product, call("code", code="return 1"))
    loop = f'for (let n = 0; n < {CALLS}; n++) await tools.read({{path: "a.txt"}})'
    nested = (milliseconds(product, call("code", code=loop)) - empty) / CALLS
    direct = milliseconds(product, *[call("read", path="a.txt")] * CALLS) / CALLS
    print(f"an empty program: {empty:.0f} ms; a read in one: {nested:.1f} ms; a direct read: {direct:.1f} ms")


if __name__ == "__main__":
    with temporary_product() as lab:
        measure(lab)
