from collections.abc import Mapping
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import PROMPT_HISTORY, Terminal
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.words import ago
from mendcode.system.text import counted, one_line

_KINDS = {"": "all", "message": "messages", "command": "commands", "shell": "shell lines", "draft": "drafts"}
_STASHED = 100


def _choice(record: Mapping[str, Any]) -> Choice:
    facts = [record["value"].get("kind"), ago(record["at"] / 1000)]
    return Choice(one_line(record["value"]["text"], 2000), record, note=" · ".join(filter(None, facts)))


async def history(terminal: Terminal, arguments: str) -> None:
    shelf, kinds = terminal.shelf(PROMPT_HISTORY), list(_KINDS)
    if arguments.lower() == "clear":
        await shelf.remove()
        terminal.screen.notify("This project's prompt history is empty now.", "success")
        return
    kind, query = (arguments.lower(), "") if arguments.lower() in _KINDS else ("", arguments)
    while True:
        choices = [_choice(record) for record in await shelf.list() if kind in ("", record["value"]["kind"])]
        following = kinds[(kinds.index(kind) + 1) % len(kinds)]
        keys = {"enter": "use", "tab": _KINDS[following], "ctrl+d": "forget"}
        if not (
            picked := await terminal.screen.pick(Picker(f"History: {_KINDS[kind]}", choices, query=query, keys=keys))
        ):
            return
        query = picked.query
        if picked.key == "enter":
            terminal.screen.draft = picked.value["value"]["text"]
            return
        if picked.key == "tab":
            kind = following
        elif picked.value:
            await shelf.remove(picked.value["id"])


async def stash(terminal: Terminal, arguments: str) -> None:
    shelf, screen, word = terminal.shelf("stash"), terminal.screen, arguments.lower()
    if word not in ("list", "pop", "drop", "clear") and (text := arguments or screen.draft).strip():
        await shelf.add({"text": text}, _STASHED)
        if screen.draft == text:
            screen.draft = ""
        screen.notify("Parked. /stash pop takes it back.", "success")
        return
    if not (records := await shelf.list()):
        raise UserError("The stash is empty. Type a prompt and press Ctrl+S to park it.")
    record = records[0]
    if word in ("", "list"):
        picker = Picker("Stash", [*map(_choice, records)], keys={"enter": "take back", "ctrl+d": "drop"})
        if not (picked := await screen.pick(picker)) or not picked.value:
            return
        record, word = picked.value, "pop" if picked.key == "enter" else "drop"
    if word == "pop":
        screen.draft = record["value"]["text"]
    else:
        screen.notify(f"Dropped {counted(len(records) if word == 'clear' else 1, 'prompt')}.")
    await shelf.remove(None if word == "clear" else record["id"])
