"""/sessions: titles are filtered as you type, and the daemon searches what was said."""

import re
from collections.abc import Mapping
from typing import Any

from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.words import ago

_LISTED = 500
_STATES = {"idle": "", "waiting": "needs you"}


async def sessions(terminal: Terminal, query: str) -> None:
    chat, daemon = terminal.chat, terminal.daemon
    if re.fullmatch("[0-9a-f]{12}", query):
        await chat.open(query)
        return
    where = {"cwd": str(chat.directory)}

    async def search(words: str) -> list[Choice]:
        return [_choice(terminal, hit) for hit in await daemon.call("session.search", query=words, limit=30, **where)]

    while True:
        found = [each for each in await daemon.call("session.list", limit=_LISTED, **where) if each["title"]]
        keys = {
            "enter": "open",
            "tab": "all projects" if where else "only here",
            "ctrl+r": "rename",
            "ctrl+d": "delete",
        }
        picker = Picker(
            "Sessions here" if where else "All sessions",
            [_choice(terminal, each) for each in found],
            query=query,
            keys=keys,
            more=search,
            empty="No session has these words." if found else "No sessions here yet.",
        )
        if not (picked := await terminal.screen.pick(picker)):
            return
        query = picked.query
        if picked.key == "enter":
            await chat.open(picked.value)
            return
        if picked.key == "tab":
            where = {} if where else {"cwd": str(chat.directory)}
        elif picked.value:
            session = await daemon.call("session.get", session=picked.value)
            await (_rename if picked.key == "ctrl+r" else _delete)(terminal, session)


def _choice(terminal: Terminal, session: Mapping[str, Any]) -> Choice:
    folder = session["cwd"].rpartition("/")[2] if session["cwd"] != str(terminal.chat.directory) else ""
    facts = [
        _STATES.get(session["state"], "working"),
        session["parent"] and "fork",
        folder,
        ago(session["updatedAt"] / 1000),
    ]
    return Choice(
        session["title"],
        session["id"],
        session.get("snippet", ""),
        " · ".join(filter(None, facts)),
        is_current=session["id"] == terminal.chat.id,
    )


async def _rename(terminal: Terminal, session: Mapping[str, Any]) -> None:
    if title := (await terminal.screen.ask(Input("Name the session", text=session["title"])) or "").strip():
        await terminal.daemon.call("session.rename", session=session["id"], title=title)


async def _delete(terminal: Terminal, session: Mapping[str, Any]) -> None:
    choices = [Choice("Keep it", False), Choice("Delete it for good", True)]
    picked = await terminal.screen.pick(Picker("Delete this session?", choices, session["title"], query=None))
    if picked and picked.value:
        await terminal.daemon.call("session.delete", session=session["id"])
