import sys

import pytest

from support.exchange import Reply, call
from support.narrow import SUMMARY, wants_summary

LIFETIME = 100_000
WITH_A_MOVABLE_CLOCK = """
import os, runpy, sys, time
import mendcode.daemon.scope
mendcode.daemon.scope._LOOK_AT_CLOCK_SECONDS = 0.01
real, ahead = time.time, sys.argv.pop(1)
time.time = lambda: real() + os.stat(ahead).st_size
runpy.run_module("mendcode", run_name="__main__")
"""


@pytest.fixture
def move_clock(product):
    with (product.root / "ahead").open("wb") as ahead:
        product.program = [sys.executable, "-P", "-c", WITH_A_MOVABLE_CLOCK, ahead.name]
        product.configure(tier="full", model="messages/m", modelProfiles={"*/m": {"cacheSeconds": LIFETIME}})
        product.start("daemon", "start", "--foreground", "--format", "json").stdout.readline()
        yield ahead.truncate


def test_only_a_large_untouched_session_is_compacted_and_only_while_its_cache_lasts(product, server, move_clock):
    client = product.connect()
    server.fallback = lambda request: SUMMARY if wants_summary(request) else "Done."

    def converse(tokens):
        server.script(Reply("Done.", usage=(tokens, 1, tokens - 10)))
        session = product.prompt(client)
        client.until("turn.finished")
        return session

    slept_through = converse(150_000)
    move_clock(2 * LIFETIME)
    small, switched, large = converse(50_000), converse(150_000), converse(150_000)
    client.call("session.configure", session=switched, options={"model": "chat/m"}, environment=product.environment)
    move_clock(3 * LIFETIME - 60)
    compacted = client.until("context.compacted")
    assert (compacted["session"], compacted["reason"]) == (large, "idle")
    client.until("turn.finished")
    converse(1000)
    [summary] = filter(wants_summary, server.requests)
    assert "cache_control" in summary.marked["messages"][0]["content"][-1]
    assert "cache_control" not in summary.marked["messages"][-1]["content"][-1]
    for session in (slept_through, small, switched):
        assert client.call("session.events", session=session, types=["context.compacted"])["events"] == []


def test_an_idle_compaction_leaves_redo_possible(product, server, move_clock):
    client = product.connect()
    server.script(call("write", path="a.txt", content="the agent's"), Reply("Ok", usage=(150_000, 1, 149_000)), SUMMARY)
    where = {"session": product.prompt(client, flags={"permissionMode": "full"}), "environment": product.environment}
    client.until("turn.finished")
    product.write("a.txt", "my own")
    client.call("undo.apply", **where, scope="files", force=True)
    move_clock(LIFETIME - 60)
    client.until("context.compacted"), client.until("turn.finished")
    client.call("undo.apply", **where, redo=True)
    assert product.read("a.txt") == b"my own"
