"""/limit, /cap, /fallback, /checkpoint and /quota."""

from support.exchange import Reply
from support.limits import HOUR, limited
from support.limits import window as used

EAGER = """
import runpy, mendcode.features.quota_refresh.client as quota
async def watch(terminal, real=quota.watch):
    try:
        async for text in real(terminal):
            yield text
    finally:
        open("given-up", "w").close()
quota.watch, quota._LOOK_SECONDS = watch, 0.05
runpy.run_module("mendcode", run_name="__main__")
"""


def test_a_limit_a_fallback_and_a_cap(product, server, window):
    server.script(Reply("Looking.", calls=[("glob", {"pattern": "*"})], headers=used(0.95)), limited(2 * HOUR))
    screen = window(size=(160, 50)).send("/cap 9m").shows("Used ").send("Fix it")
    screen.shows("◆ Fix it", "■ Paused", "● Goes on at")
    screen.send("/limit").shows("chat 5h", "95%", "The paused turn goes on at").press("escape").shows("■ Paused")
    screen.send("/checkpoint").shows("What the user asked", "Fix it").press("escape").shows("■ Paused")
    assert "## What the user asked\n\n> Fix it" in screen.send("/checkpoint copy").copies()
    screen.send("/limit cancel").shows("you cancelled that", without="● Goes on at")
    screen.send("/fallback anthropic/x").shows("anthropic needs a key")
    screen.press("ctrl+u").send("/fallback Messages/b").shows("At a limit or an outage: messages/b")
    screen.send("/cap 10 tokens").shows("the cap is reached")
    screen.send("/limit now").shows("Type /cap +10 tokens")
    server.script(limited(), "From the other model")
    screen.send("/cap +1m").shows("Going on with messages/b", "From the other model", "using messages/b")


def test_quota_refresh_probes_only_the_providers_that_are_switched_on(product, server, window):
    server.fallback = Reply("OK", headers=used(0.42))
    screen = window(size=(120, 30)).send("/customize quota").shows("Quota refresh").press("enter").shows("gemini")
    assert not server.requests
    screen.press("enter").until(lambda: product.saved().get("quotaRefresh") == ["chat"])
    screen.until(lambda: server.requests)
    screen.press("escape").shows("Customize", without="gemini").press("escape").shows("chat 5h 42%")
    assert len(server.requests) == 1


def test_quota_refresh_gives_up_rather_than_undo_a_stop(product, server, window):
    server.fallback = Reply("OK", headers=used(0.42))
    product.configure(quotaRefresh=["chat"])
    product.daemon()
    usual, product.program = product.program, [*product.program[:-2], "-c", EAGER]
    screen = window(size=(120, 30)).shows("chat 5h 42%")
    product.program = usual
    product.cli("daemon", "stop")
    screen.shows("daemon stopped").until((product.project / "given-up").exists)
    assert not product.daemon_pid() and len(server.requests) == 1


def test_quitting_says_that_a_paused_turn_will_go_on(product, server, window):
    product.daemon()
    server.script(limited(2 * HOUR))
    window().send("Fix it").shows("● Goes on at").send("/quit").shows("goes on without a terminal: Goes on at")
