import asyncio
import re
import time

import pytest

from mendcode.api.ui.rows import Span
from mendcode.client.link import Link
from support import limits
from support.crew import Crew, task, together
from support.exchange import Reply, call
from support.piloted import piloted
from support.product import eventually
from support.repository import Repository
from support.window import READY

TALL = (130, 110)
IN_PANEL = "tab returns to the prompt"
PRICES = {"*": {"contextWindow": 100_000, "price": {"input": 2, "output": 10, "cacheRead": 0.2}}}
CART = "class Cart:\n    def add(self):\n        return 1\n\n    def total(self):\n        return price(2)\n\n\n"
CART += "def price(count):\n    return count\n"
_WATCHED = """
import os, sys
from mendcode import cli

class Finder:
    log = open(os.path.expanduser("~/imports"), "a", buffering=1)

    def find_spec(name, *_):
        Finder.log.write(f"{name}\\n")

sys.meta_path.insert(0, Finder)
cli.main()
"""


def costing(reply, *usage):
    reply = Reply(reply) if isinstance(reply, str) else reply
    reply.usage = usage
    return reply


def rows_of(product, *flags):
    features = product.json("tier", *flags)["features"]
    return {each["id"]: each["on"] or each["reason"] for each in features if each["id"].startswith("panel")}


@pytest.mark.interop
def test_the_cards_follow_a_turn_an_undo_and_another_session(product, server, window):
    product.configure(model="messages/m", modelProfiles=PRICES, permissionMode="full")
    Repository(product.project, product.home).commit({"a.py": "x = 1\n", "my cart.py": CART})
    gate = server.gate()
    server.script(
        costing(together(call("read", path="a.py"), call("todo", items=[{"text": "Fix it"}])), 4000, 100, 0),
        Reply("Read.", usage=(6000, 100, 4000), headers=limits.window(0.85)),
        call("edit", path="my cart.py", old_string="return 1", new_string="count = 1\n        return count"),
        call("shell", command="sleep 600", background=True),
        Reply("Nearly", hold=gate),
    )
    only = window(size=TALL).send("/panel").shows("Panel · pulse", "Nothing is used yet.", "clean", READY)
    assert product.saved()["panel"] == "pulse" and "Queue" not in only.text
    only.send("look").shows("◆ Done", "6.1k of 100k · 6%", "10.2k · $0.0148", "cached 4k", "85% until", "a turn")
    only.send("/panel Full").shows("Panel · full", "○ Fix it", "0 changed · 1 read", "4k reused · 40%", "a request")
    only.send("change").shows("Nearly", "writing", "2 steps", "1 file uncommitted", "job 1: sleep 600", "+2 −1")
    only.press("later", "tab").shows("○ later").press("up").shows("Nothing waits.").press("ctrl+c")
    gate.set()
    only.shows("idle", "1 changed · 1 read")

    only.click("◆ my cart.py").shows("This session", "count = 1").press("escape").shows("Panel · full", READY)
    only.click("● a.py").shows("◆ a.py", "x = 1", without="Panel").press("escape").shows("Panel · full", READY)
    only.press("escape", "tab").shows("◆ Panel", IN_PANEL).press("ctrl+c").shows("◇ Panel", READY)

    only.send("/undo").shows("Files and conversation").answer("enter")
    only.shows("0 changed · 1 read", "clean", "│ ❯ change")
    only.press("ctrl+c").send("/redo").shows("Redo the rest").answer("enter")
    only.shows("1 changed · 1 read", "1 file uncommitted")
    only.send("/fork Twin").shows("◆ Twin", "· look", "Nothing is used yet.", "● a.py")
    only.click("· look").shows("◆ look", "· Twin", "job 1").send("/new").shows("No session yet.", without="a.py")
    only.send("/panel").shows(without="Panel")
    assert product.saved()["panel"] == "off"


@pytest.mark.interop
def test_the_panel_follows_the_settings_and_the_windows_size(product, window):
    product.configure(panel="ledger", panelWidgets={"Limits": False})
    product.daemon()
    only = window(size=(100, 16)).shows("Panel · ledger", "Savings", "Models", without="Limits")
    assert rows_of(product) == {"panel": True, "panel_orbit": "not in balanced", "panel_models": True}
    only.send("/panel galaxy").shows("Session galaxy is off (not in balanced)")
    only.send("/panel widget backlog").shows("Project backlog is off").send("/panel ledgr").shows("mean ledger?")
    only.send("/panel widget models").shows("Tool schemas", without="Models")
    only.send("/panel widget models").shows("Models").send("/tier panel_models off").shows("Off · /tier panel_models")
    assert product.saved()["panelWidgets"] == {"Limits": False}

    product.configure(panel="full", panelWidgets={"backlog": True}, tier="full")
    product.connect().call("settings.reload")
    only.shows("Panel · full", "Backlog").send("/backlog add Paint it").shows("○ Paint it", "1 open")
    only.mouse(65, 90, 4).shows("4–").press("tab", "G").shows("No tool has used", without="Backlog").press("escape")
    only.resize(60, 16)
    only.shows("too narrow for the panel", without="Panel ·").press("tab").shows("Panel · full", without=READY)
    only.press("escape").shows(READY).resize(100, 16)
    only.click("✕").shows(without="Panel ·")
    asked = {"panel": "opt-in: /panel", "panel_orbit": "opt-in: /panel galaxy", "panel_models": "opt-in: /panel ledger"}
    assert rows_of(product) == asked


@pytest.mark.interop
def test_the_galaxy_lights_names_and_opens_what_tools_touch(product, server, window):
    product.configure(tier="full")
    files = {"cart.py": CART, "till.py": "from cart import price\n\n\ndef ring():\n    price(1)\n", "a.py": "x = 1\n"}
    Repository(product.project, product.home).commit(files)
    gate = server.gate()
    server.script(
        call("edit", path="a.py", old_string="1", new_string="2"),
        call("graph_callers", name="price"),
        call("edit", path="cart.py", old_string="return 1", new_string="return 100"),
        Reply("Nearly", hold=gate),
    )
    only = window(size=(170, 50)).send("/panel galaxy").shows("No tool has used a file yet.")
    only.send("go").shows("Nearly", "3 files · 5 symbols", "✦", " ring", " total", "○ found")
    gate.set()
    only.shows("◆ Done", without="✦")
    before = only.place_of(" ring")
    only.press("tab", *["right"] * 9).until(lambda: only.place_of(" ring") != before)
    only.press("0").until(lambda: only.place_of(" ring") == before)
    only.press("down", "down", "down").shows("enter diff").press("enter").shows("This session", "return 100", "2/2")
    only.press("escape").shows("◆ Panel").press("o").shows("◆ cart.py · 1 change").press("escape").shows("◆ Panel")
    only.press("down").shows("cart.py Cart.add", "line 2")
    x, y = only.place_of(" ring")
    only.mouse(0, x + 1, y).mouse(0, x + 1, y, "m").shows("◆ till.py", "4   def ring")
    only.press("escape").shows("◆ Panel").press("escape").shows("◇ Panel").send("/changes session till.py").shows(
        "till.py is not among these"
    )
    only.press("escape").shows("◇ Panel").send("/panel widget").shows("How long turns take")
    only.press("enter").shows("Panel cards").press("galaxy", "enter")
    only.shows("Panel · pulse", "3 files", "Agent", "Panel cards")
    assert product.saved()["panelWidgets"] == {"galaxy": True}


@pytest.mark.interop
def test_the_crew_is_shown_and_a_stopped_daemon_stays_stopped(product, server, window):
    product.configure(panel="crew")
    product.daemon()
    crew, gate = Crew(server), server.gate()
    crew.script("boss", task("scout"), "All done.")
    crew.script("scout", Reply("Looking", hold=gate))
    only = window(size=(120, 40)).send("<boss>").shows("1 working", "▸ <scout>")
    gate.set()
    only.shows("✓ <scout>", "All done.")
    product.cli("loop", "create", "Watch it", "--daily", "06:30")
    only.shows("○ Watch it", "06:30").click("✓ <scout>").shows("· <boss>", "◆ <scout>").click("· <boss>")
    only.shows("All done.")
    product.cli("daemon", "stop")
    only.shows("daemon stopped")
    eventually(lambda: not product.daemon_pid())
    time.sleep(3.5)  # the loops are asked for every three seconds
    assert not product.daemon_pid()
    crew.script("boss", task("second"), "Done again.")
    only.send("<boss>").shows("Done again.", "✓ <second>", "✓ <scout>")


def test_plain_mode_prints_the_cards_once_and_a_hidden_panel_is_not_imported(product, server, window):
    product.configure(tier="full")
    product.write("a.py", "x = 1\n")
    server.script(call("read", path="a.py"), "Read.")
    product.program[-2:] = ["-c", _WATCHED]
    only = window("--plain", wait="Type a message", size=(100, 60)).press("go\r").shows("Read.")
    assert not re.search(r"features\.panel|views\.(cards|galaxy)", (product.home / "imports").read_text())
    only.shows("Turn completed").press("/panel focus\r").shows(
        "Panel: focus", "To-dos:", "Files: 0 changed · 1 read", "- a.py, read"
    )
    assert "panel" not in product.saved()
    assert not re.search(r"panel\.(symbols|cards\.orbit)|views\.galaxy", (product.home / "imports").read_text())


@pytest.mark.anyio
async def test_a_view_gets_typed_cards_only_when_they_change_and_a_closed_panel_asks_nothing(
    product, server, monkeypatch
):
    product.configure(panel="focus")
    drawn, asked, send = [], [], Link.call

    def view(card, room):
        drawn.append(card.name)
        return [(Span(f"<{card.title}: {' '.join(item.state for item in card.items)}{card.remark[:9]}>"),)]

    async def noting(link, method, /, **params):
        asked.append((method, params))
        return await send(link, method, **params)

    def of_calls():
        return [params for _, params in asked if "tool.finished" in params.get("types", ())]

    monkeypatch.setattr(Link, "call", noting)
    server.script(call("write", path="a.txt", content="a"), "One.", call("read", path="a.txt"), "Two.", "Three.")
    async with piloted(product, views={"panel.widget": view}) as screen:
        await screen.send("first")
        await screen.shows("One.", "<Files: changed>", "<To-dos: The agent>")
        drawn.clear()
        asked.clear()
        await screen.send("second")
        await screen.shows("Two.")
        await screen.until(of_calls)
        assert all(params.get("after") for params in of_calls())
        assert "todos" not in drawn and "files" not in drawn

        await screen.send("/panel off")
        await screen.until(lambda: "Panel" not in screen.text)
        asked.clear()
        await screen.send("third")
        await screen.shows("Three.")
        assert not of_calls()
        assert not [each for each in asyncio.all_tasks() if "Facts" in each.get_coro().__qualname__]


@pytest.mark.interop
def test_a_star_opens_its_own_file_and_never_a_projects_command(product, server, window):
    product.configure(panel="focus", permissionMode="full")
    product.write("a.py", "the wrong one\n"), product.write("a.py ", "the right one\n")
    product.write(".mendcode/commands/open.md", "Sent for $ARGUMENTS")
    server.script(call("read", path="a.py "), "Read.")
    only = window(size=(130, 40)).send("go").shows("Read.", "1 read", READY)
    only.click("● a.py").shows("the right one").press("escape").shows("Panel · focus", READY)
    only.send("/tier file_viewer off").until(lambda: "tierOverrides" in product.saved())
    only.shows(READY).press("tab").shows("◆ Panel").press("enter").shows("/open is off, and a custom command")
    assert len(server.requests) == 2


@pytest.mark.interop
def test_the_forecast_follows_a_compaction(product, server, window):
    product.configure(model="messages/m", modelProfiles=PRICES, panel="pulse", permissionMode="full")
    only = window(size=(130, 60))
    for tokens in (20_000, 40_000, 60_000):
        server.script(costing("word " * 3000 + f"Has {tokens}.", tokens, 100, 0))
        only.send("more").shows(f"Has {tokens}.", READY)
    only.shows("at 80k, soon")
    server.script(costing("A summary.", 100, 100, 0))
    only.send("/compact").shows("compacts in ~3 turns", "at 80k, in ~3 turns")


@pytest.mark.interop
def test_the_tokens_of_a_working_child_are_counted(product, server, window):
    product.configure(model="messages/m", modelProfiles=PRICES, panel="ledger", permissionMode="full")
    crew, first, second = Crew(server), server.gate(), server.gate()
    look = costing(call("glob", pattern="*"), 50_000, 0, 0)
    look.hold = first
    crew.script("boss", costing(task("scout"), 1000, 0, 0), "All done.")
    crew.script("scout", look, Reply("Looking", hold=second))
    only = window(size=(130, 50)).send("<boss>").shows("1k · $")
    time.sleep(1)  # until the reading that the parent's own request caused is over
    first.set()
    only.shows("51k · $")
    second.set()


@pytest.mark.interop
@pytest.mark.anyio
async def test_a_long_turn_does_not_push_earlier_ones_off_the_pace_card(product, server, monkeypatch):
    for module in ("sources", "cards.session"):
        monkeypatch.setattr(f"mendcode.features.panel.{module}.MOST_STEPS", 4)
    product.configure(panel="crew", panelWidgets={"pace": True})
    gate = server.gate()
    server.script("One.", *(call("glob", pattern=f"*.{n}") for n in range(5)), Reply("Nearly", hold=gate))
    async with piloted(product) as screen:
        await screen.send("short")
        await screen.shows("One.", "a turn", READY)
        await screen.send("long")
        await screen.shows("Nearly", "4+ steps", "a turn")
        gate.set()
