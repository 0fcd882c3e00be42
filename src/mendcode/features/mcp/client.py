"""/mcps."""

import asyncio
import contextlib
import re
from collections.abc import Sequence

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Page, Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.rows import BLANK, Row, Span, hang, line, paragraphs, wrap
from mendcode.api.ui.slots import Choice, Room
from mendcode.features.mcp import words
from mendcode.features.mcp.contract import Details, Overview, ServerRow
from mendcode.system.desktop import open_link
from mendcode.system.text import counted, one_line

_ABOUT = "A server starts when it is first used, and stops when idle."
_UNUSABLE = ("inactive", "untrusted")


async def servers(terminal: Terminal, arguments: str) -> None:
    if name := arguments.strip():
        await _one(terminal, name)
        return
    while True:
        found: Overview = await terminal.chat.call("mcp.list")
        rows = found["servers"]
        choices = [_choice(row) for row in rows]
        about = "\n".join([_ABOUT * bool(rows), *found["problems"][:3]]).strip()
        keys = {"ctrl+t": "active or not"} if rows else {}
        picker = Picker(
            "MCP servers",
            choices,
            about,
            name,
            keys=keys,
            empty="Nothing matches." if rows else words.none(found["problems"]),
        )
        if not (picked := await terminal.screen.pick(picker)):
            return
        if row := next((each for each in rows if each["name"] == picked.value), None):
            name = row["name"]
            await (_one(terminal, name) if picked.key == "enter" else _act(terminal, row, "toggle"))


def _choice(row: ServerRow) -> Choice:
    note = " · ".join(filter(None, [words.offered(row), words.STATES[row["state"]]]))
    return Choice(row["name"], row["name"], one_line(row["target"], 200), note, is_muted=row["state"] in _UNUSABLE)


async def _one(terminal: Terminal, name: str) -> None:
    action = None
    while True:
        row: Details = await terminal.chat.call("mcp.get", name=name)
        title = f"{row['name']} · {words.STATES[row['state']]}"
        about = "\n".join(filter(None, [one_line(row["target"], 200), one_line(words.problem(row), 400)]))
        if not (picked := await terminal.screen.pick(Picker(title, _actions(row), about, action, None))):
            return
        if (action := picked.value) in ("details", "log"):
            fresh: Details = await terminal.chat.call("mcp.get", name=name)
            draw = _details if action == "details" else _log
            await terminal.screen.show(Page(f"{name} · {action}", lambda room, draw=draw, row=fresh: draw(row, room)))  # type: ignore[misc]
        else:
            await _act(terminal, row, action)


def _actions(row: Details) -> list[Choice]:
    state, has_login = row["state"], row["auth_status"] == "oauth"
    is_usable, is_up = state not in _UNUSABLE, state in ("running", "starting")
    offers = {
        Choice("Trust this project…", "trust"): state == "untrusted",
        Choice("Log in", "login"): state == "needs_login",
        Choice("Details and tools", "details", note=words.offered(row)): True,
        Choice("Log", "log", note=counted(len(row["log"]), "line")): bool(row["log"]),
        Choice("Restart" if is_up else "Start now", "restart"): is_usable,
        Choice("Stop", "stop"): is_up,
        Choice(f"Make it {'inactive' if is_usable else 'active'} in this project", "toggle"): state != "untrusted",
        Choice("Log in again" if has_login else "Log in", "login", " "): (
            row["may_log_in"] and state not in ("needs_login", "untrusted")
        ),
        Choice("Log out", "logout"): has_login,
    }
    return [choice for choice, applies in offers.items() if applies]


async def _act(terminal: Terminal, row: ServerRow, action: str) -> None:
    name, notify = row["name"], terminal.screen.notify
    try:
        if action == "trust":
            await terminal.run("/trust")
        elif action == "toggle":
            await terminal.chat.call("mcp.activate", name=name, active=row["state"] == "inactive")
        elif action == "logout":
            notify(words.logged_out(name, await terminal.chat.call("mcp.logout", name=name)), "success")
        elif action == "stop":
            await terminal.chat.call("mcp.stop", name=name)
        elif action == "restart" or (await _log_in(terminal, row) and row["state"] != "inactive"):
            notify(f"Starting {name}…")
            await terminal.chat.call("mcp.restart", name=name)
    except UserError as error:
        notify(str(error), "error")


async def _log_in(terminal: Terminal, row: ServerRow) -> bool:
    name, screen = row["name"], terminal.screen
    wanted = re.search(r"--scopes ([^\s`]+)", row["problem"])
    screen.notify(f"Asking {name} how to log in…")
    started = await terminal.chat.call("mcp.login", name=name, scopes=wanted[1].split(",") if wanted else [])
    if not (is_open := open_link(started["url"], terminal.environment)):
        await screen.copy(started["url"], "the address")
    about = f"{'Your browser has opened' if is_open else 'Open'} this address:\n{started['url']}\n\n{words.PASTE}"
    question = Input(f"Log in to {name}", about)
    asking, is_done = asyncio.ensure_future(screen.ask(question)), False
    try:
        while not is_done:
            given = {}
            if asking.done():
                if not (pasted := (asking.result() or "").strip()):
                    return False
                given = {"callback": pasted}
            try:
                is_done = (await terminal.chat.call("mcp.awaitLogin", login=started["login"], **given))["done"]
            except UserError as error:
                if error.kind != "usage":
                    raise
                screen.notify(str(error), "warning")
            if given and not is_done:
                asking = asyncio.ensure_future(screen.ask(question))
    finally:
        asking.cancel()
        with contextlib.suppress(UserError):
            await terminal.chat.call("mcp.cancelLogin", login=started["login"])
    screen.notify(f"Logged in to {name}.", "success")
    return True


def _details(row: Details, room: Room) -> Sequence[Row]:
    rows: list[Row] = []
    for label, value in words.facts(row):
        rows += hang(Span(f"{label:<13}", "muted"), paragraphs(value, max(10, room.width - 13)))
    tools = [(each["name"], " read-only" * each["readOnly"], each["description"]) for each in row["toolList"]]
    prompts = [(f"/{each['name']}", f" {each['hint']}", each["description"]) for each in row["promptList"]]
    for part in filter(None, (tools, prompts)):
        rows.append(BLANK)
        for name, note, about in part:
            rows += wrap([line(name, "bold"), line(note, "muted")], room.width)
            rows += hang(Span("  "), paragraphs(about, room.width - 2, "muted")) if about else []
    return rows


def _log(row: Details, room: Room) -> Sequence[Row]:
    return paragraphs("\n".join(row["log"]), room.width, by_word=False)
