"""Compactions, the context meter and the cache, as a terminal shows them."""

import re
import time
import types

import pytest

from mendcode.features.cache_countdown import client as countdown
from support.exchange import Reply, call, error
from support.piloted import piloted
from support.window import READY

LONG_ANSWER = "Many words about the total. " * 600
SUMMARY = """## Goal
Mend the bill, so that its total is rounded and no cent is lost when three people split it.

## So far
The cause is a call of `int`, which cuts off the fraction. Nothing was edited, and no test has run. Zebras next."""


def slowly(reply):
    """The panel is updated only so often, and would pass over words that come at once."""
    return lambda _: time.sleep(0.25) or reply


def compact(product, client):
    [session] = client.call("session.list")
    client.call("session.compact", session=session["id"], environment=product.environment)
    return session["id"]


@pytest.mark.interop
def test_a_compaction_is_a_panel_and_then_a_card_that_is_found_and_exported(product, server, client, window):
    product.configure(modelProfiles={"chat/m": {"contextWindow": 200_000}})
    gate = server.gate()
    server.script(Reply(LONG_ANSWER, usage=(8000, 4300, 0), chunk=4000), slowly(Reply(SUMMARY, chunk=4000, hold=gate)))
    only = window(size=(100, 40)).send("Fix [b]it[/b]").shows("◆ Done", "12.3k of 200k (6%)", READY)
    session = compact(product, client)
    only.shows("○ Compacting", "│ ## So far").press("\x1b[O")
    window("--continue", wait="○ Compacting")
    gate.set()
    only.shows("◇ Compacted", "✓ Your requests", "▸ show the summary", READY, without="no usable summary")
    after = re.search(r"→ (\S+) tokens", only.text)[1]
    assert re.search(r"Your requests +Fix \[b\]it", only.text) and f"  {after} of 200k" in only.lines[-1]
    assert "Zebras" not in only.text
    assert only.text.count("◆ Done") == 1 and b"\x07" not in re.sub(rb"\x1b\][^\x07]*\x07", b"", only.output)
    only.click("show the summary").shows("Jump to latest").press("ctrl+end").shows("Zebras next.", "▴ fold")
    window("--continue").shows(f"  {after} of 200k", without="Zebras").send("/find zebra").shows("Zebras next.")
    text, markdown = (
        product.cli("session", "export", session, "--format", form).stdout for form in ("text", "markdown")
    )
    assert "Your requests: Fix [b]it[/b]" in text and text.count("[completed") == 1 and "Zebras" not in text
    assert "## Compaction" in markdown and "Zebras next." in markdown
    assert "Zebras" in product.json("session", "search", "Zebras")[0]["snippet"]


def test_a_compaction_that_is_stopped_says_so(product, server, client, window):
    server.script(Reply(LONG_ANSWER, chunk=4000), Reply(SUMMARY, hold=server.gate()))
    only = window().send("go").shows("◆ Done", READY)
    compact(product, client)
    only.shows("○ Compacting").press("escape").shows("■ Stopped", "Nothing was compacted.", READY, without="Compact")


def test_plain_mode_and_a_headless_run_tell_of_a_compaction_once(product, server, client, window):
    server.script(Reply(LONG_ANSWER, chunk=4000), SUMMARY)
    only = window("--plain", wait="Type a message")
    only.write("Fix the total\n")
    only.shows("Turn completed")
    session = compact(product, client)
    only.shows("Your requests: Fix the total").write("/pwd\n")
    said = only.shows(str(product.project)).output.decode()
    assert said.count("Compacting the conversation.") == said.count("Turn completed") == 1
    product.configure(compactAtTokens=20_000)
    server.script(Reply(LONG_ANSWER * 5, usage=(9000, 21_000, 0), chunk=9000), error(400, "No summary"))
    server.fallback = lambda request: "Done." if "Go on" in request.last else error(400, "No summary")
    product.cli("run", "--session", session, "More")
    done = product.cli("run", "--session", session, "Go on")
    assert done.stdout == "Done.\n" and done.stderr.count("Compacting") == 1 and "Your requests: " in done.stderr


def test_the_meter_moves_within_a_turn_and_the_forecast_waits_for_three(product, server, window):
    product.configure(modelProfiles={"chat/m": {"contextWindow": 200_000}}, compactAtTokens=100_000)
    gate, look = server.gate(), call("glob", pattern="*").calls
    server.script(Reply("", look, usage=(4000, 1000, 0)), Reply("One", usage=(9000, 1000, 0), hold=gate))
    server.script(Reply("Two", usage=(19_000, 1000, 0)), Reply("Three", usage=(29_000, 1000, 0)))
    only = window().send("go").shows("One", "5k of 200k")
    gate.set()
    only.shows("10k of 200k", READY).send("go").shows("20k of 200k", READY, without="compacts")
    only.send("go").shows("compacts in ~7 turns · 30k of 200k (15%)")
    only.send("/footer -forecast").shows("Context forecast: off", without="compacts")
    assert product.saved()["tierOverrides"] == {"forecast": False} and "footer" not in product.saved()
    only.send("/footer reset").shows("compacts in ~7 turns").send("/new").shows("Recent here", without="compacts")


@pytest.mark.anyio
async def test_the_countdown_ends_cold_and_a_miss_is_named(product, server, monkeypatch):
    clock = types.SimpleNamespace(time=time.time)
    monkeypatch.setattr(countdown, "time", clock)
    product.configure(model="messages/claude-sonnet-4-5")
    server.script(Reply("One", usage=(20_000, 10, 15_000)), Reply("Two", usage=(21_000, 10, 0)))
    async with piloted(product, (120, 24)) as terminal:
        await terminal.send("go")
        await terminal.shows("20k in (75% cached)")
        chat = terminal.app.workbench.chat
        [answer] = await chat.newest(1, "assistant.message")
        # A minute ends in a moment, so that the note has to wake by itself.
        clock.time = lambda: answer["cacheUntil"] / 1000 - 180.05
        await terminal.send("/footer +warm")
        await terminal.shows("cache 4m")
        clock.time = lambda: answer["cacheUntil"] / 1000
        await terminal.shows("cache cold")
        await terminal.send("/model messages/claude-opus-4-5")
        await terminal.until(lambda: "cache cold" not in terminal.text)
        assert "cache cold" not in terminal.text
        await terminal.send("go")
        await terminal.shows("cache miss: the model changed")


def test_retry_looks_past_a_compaction(product, server, window):
    product.configure(autoCompact=False)
    server.script("Answer one", error(400, "prompt is too long"), SUMMARY, "Answer two")
    only = window().send("one").shows("Answer one", READY).send("two").shows("✗ Failed", READY)
    only.send("/compact").shows("Your requests", READY).send("/retry").shows("Answer two", READY)
    assert "<compacted>" in server.requests[-1].text
