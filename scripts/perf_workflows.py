#!/usr/bin/env python3
"""How long a journal of 1,000 calls takes to replay, and what a call costs. The model is scripted.

.venv/bin/python scripts/perf_workflows.py
"""

import statistics
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.product import Product, running, temporary_product  # noqa: E402
from support.workflows import Workflows  # noqa: E402

RUNS, ANSWER = 7, "word " * 200
ITEMS = "Array.from({length: %d}, (_, n) => n)"
SCRIPTS = {
    "1,000 agents, in parallel": f"await parallel({ITEMS % 1000}.map((n) => agent(`Job ${{n}}`)))",
    "1,000 agents, one after another": f"for (const n of {ITEMS % 1000}) await agent(`Job ${{n}}`)",
    "1,000 memos": f"for (const n of {ITEMS % 1000}) await memo(`m${{n}}`, () => Math.random())",
    "9,000 memos": f"for (const n of {ITEMS % 9000}) await memo(`m${{n}}`, () => Math.random())",
}


def measure(product: Product) -> None:
    flows = Workflows(product)
    product.server.fallback = ANSWER
    for name, script in SCRIPTS.items():
        began = time.perf_counter()
        # The question is the first call that the journal lacks, so it is open once all else has been replayed.
        flows.run(f'{script};\nawait ask("End?")', "--agents", "off", status=1)
        first = time.perf_counter() - began
        memory = psutil.Process(product.daemon_pid()).memory_info().rss / 1e6
        asked, times = len(product.server.requests), [replay(flows) for _ in range(RUNS)]
        assert len(product.server.requests) == asked, "a finished call ran again"
        print(f"{name}: run in {first:.1f} s, with the daemon at {memory:.0f} MB;", end=" ")
        print(f"replayed in {statistics.median(times):.0f} ms ({min(times):.0f} to {max(times):.0f})")
    flows.start("await ask('End?')")
    flows.until_status("waiting")
    hosts = running(psutil.Process(product.daemon_pid()).children(recursive=True), "-S")
    print(f"a waiting script's processes: {sum(each.memory_full_info().pss for each in hosts) / 1e6:.0f} MB")


def replay(flows: Workflows) -> float:
    """In a new daemon, from the request to the question: imports, the journal's read and the sandbox are included."""
    product = flows.product
    product.kill_daemon()
    product.daemon()
    client, which = product.connect(), {"id": flows.id, **product.place}
    began = time.perf_counter()
    session = client.call("workflow.list", **product.place)[0]["session"]
    client.call("workflow.resume", session=session, **which)
    while client.call("workflow.progress", after=0, **which)["status"] != "waiting":
        time.sleep(0.05)  # as often as `workflow resume` looks; each look costs the daemon time
    took = time.perf_counter() - began
    client.call("workflow.pause", session=session, **which)
    return took * 1000


if __name__ == "__main__":
    with temporary_product() as lab:
        measure(lab)
