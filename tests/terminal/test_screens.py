"""Each screen against its snapshot. After a deliberate change, run with UPDATE_SNAPSHOTS=1 and read the diff."""

import types

import pytest

from mendcode.api.ui.rows import Span
from mendcode.client.tui import request_panel, screen
from mendcode.loader.catalog import Catalog
from mendcode.views import BUILT_IN
from support.exchange import Reply, call
from support.piloted import piloted

pytestmark = pytest.mark.anyio
SIZES = pytest.mark.parametrize("size", [(80, 24), (40, 10)], ids=["80x24", "40x10"])
ANSWER = "## Fixed\n\nThe total **rounds** now:\n\n```python\ntotal = round(cents)\n```"
EDIT = call("edit", path="bill.py", old_string="int(", new_string="round(").calls


@pytest.fixture
def clock(monkeypatch):
    """The time that the approval's pause is measured by. It stands still until `clock.now` is changed."""
    fake = types.SimpleNamespace(now=100.0, monotonic=lambda: fake.now)
    monkeypatch.setattr(request_panel, "time", fake)
    monkeypatch.setattr(screen, "time", fake)
    return fake


@SIZES
async def test_a_turn_from_the_home_screen_to_its_answer(product, server, clock, size):
    product.configure(permissionMode="ask")
    gate, name = server.gate(), "{}x{}".format(*size)
    server.script(
        Reply("I will look.", call("read", path="bill.py").calls, "The total is cut off.", usage=(900, 20, 0)),
        Reply("", EDIT, usage=(1000, 30, 900)),
        Reply(ANSWER, usage=(1100, 40, 1000), hold=gate),
    )
    async with piloted(product, size) as terminal:
        (product.home / "shop/bill.py").write_text("cents = 10.6\ntotal = int(cents)\n")
        await terminal.matches(f"home-{name}", "ask · ")
        await terminal.send("Fix the total")
        await terminal.matches(f"approval-{name}", "Make this change?")
        clock.now += 1
        await terminal.press("enter")
        await terminal.matches(f"streaming-{name}", "Writing", "round(cents)")
        gate.set()
        await terminal.matches(f"answer-{name}", "◆ Done")


@SIZES
async def test_the_pickers_and_pages(product, size):
    pages = {"setup": "Welcome", "permissions": "Permission mode", "theme": "midnight", "customize": "Density"}
    async with piloted(product, size) as terminal:
        for command, text in (pages | {"settings": "Tier", "help": "In the prompt"}).items():
            await terminal.send(f"/{command}")
            await terminal.matches("{}-{}x{}".format(command, *size), text)
            await terminal.press("escape")


async def test_the_four_menu_layouts(product):
    async with piloted(product, (80, 16)) as terminal:
        await terminal.app.workbench.find_commands()
        await terminal.press("/")
        for layout in ("tabs", "groups", "columns", "flat"):
            terminal.app.workbench.settings.preview({"slashMenu": layout})
            await terminal.matches(f"menu-{layout}", "/sessions")


async def test_keys_meant_for_the_draft_never_answer_an_approval(product, server, clock):
    gate = server.gate()
    server.script(Reply("Wait", [("shell", {"command": f"touch {n}"}) for n in ("a", "b")], hold=gate))
    async with piloted(product) as terminal:
        await terminal.send("go")
        await terminal.press(*"see")
        gate.set()
        await terminal.shows("$ touch a")
        for key in ("1", "enter", "2", "3", "enter"):
            clock.now += 0.3
            await terminal.press(key)
        clock.now += 1
        await terminal.press("enter")  # with a draft, nothing is selected
        clock.now += 1
        await terminal.press("1")
        await terminal.shows("$ touch a", "until you press ↓: see1231")
        clock.now += 1
        await terminal.press("down", "1")
        await terminal.shows("$ touch b")
        await terminal.press("down", "1")  # too soon for the next request
        await terminal.shows("see12311")
        assert [path.name for path in (product.home / "shop").iterdir()] == ["a"]


async def test_every_surface_is_drawn_by_its_slot(product, server, clock):
    used = set()

    def watched(slot):
        return lambda data, room: used.add(slot) or BUILT_IN[slot](data, room)

    views = {slot: watched(slot) for slot in BUILT_IN} | {"footer": lambda data, _: [(Span(f"<{data.model}>"),)]}
    product.configure(sidebar=True, panel="focus")
    asks = [("shell", {"command": "touch hi"}), ("question", {"question": "Why?", "options": ["So"]})]
    server.script(Reply("Text", [("glob", {"pattern": "*"}), *asks], "A thought"))
    async with piloted(product, (140, 40), views) as terminal:
        await terminal.press("/")
        await terminal.shows("/sessions", "<chat/m>")
        await terminal.send("go")
        for title in ("Run this command?", "The agent asks"):
            await terminal.shows(title)
            clock.now += 1
            await terminal.press("1")
        await terminal.shows("◆ Done")
        workbench = terminal.app.workbench
        await workbench.daemon.call("session.compact", **workbench.chat.place())
        await terminal.shows("◇ Compacted")
        pages = {"/daemon": "socket", "/theme": "midnight", "/open hi": "1–1 of 1", "/pwd": "/home/shop"}
        for command, text in pages.items():
            await terminal.send(command)
            await terminal.shows(text)
            await terminal.press("escape")
    assert used == BUILT_IN.keys() - {"footer"}


async def test_a_fault_shows_the_crash_screen_while_the_turn_goes_on(product, server):
    faults = [RuntimeError(f"broken, with {product.environment['LAB_KEY']}")]

    def fails_once(data, room):
        if faults:
            raise faults.pop()
        return BUILT_IN["message.assistant"](data, room)

    gate = server.gate()
    server.script(Reply("The answer", hold=gate))
    async with piloted(product, views={"message.assistant": fails_once}) as terminal:
        await terminal.send("go")
        await terminal.shows("Something went wrong", "RuntimeError: broken", "r return")
        gate.set()
        await terminal.press("r")
        await terminal.shows("The answer", "◆ Done")
    log = (product.data / "logs/terminal.log").read_text()
    assert "fails_once" in log and product.environment["LAB_KEY"] not in log


async def test_an_experimental_flag_is_offered_and_switched(product):
    catalog = Catalog.read()
    tiers = dict.fromkeys(("minimalist", "balanced", "full"), "opt-in")
    catalog.features["scratchpad"] |= {"switch": "experimental.pad", "tiers": tiers}
    catalog.schema["properties"]["experimental"] = {"type": "object", "additionalProperties": {"type": "boolean"}}
    async with piloted(product, catalog=catalog) as terminal:
        await terminal.send("/scratchpad")
        await terminal.shows("/scratchpad is off · /experimental pad on")
        await terminal.send("/experimental pad toggle")
        await terminal.shows("pad is on")
    assert product.saved()["experimental"] == {"pad": True}
