"""Starting a run, with dialogs for what was not typed."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice
from mendcode.features.script_workflows.arguments import args_of
from mendcode.features.script_workflows.contract import Available, Summary
from mendcode.system.text import one_line

ENDINGS = (".js", ".mjs", ".json")
_GROUPS = {"project": "This project's", "user": "Yours", "example": "Examples"}


async def available(terminal: Terminal) -> list[Available]:
    return list(await terminal.chat.call("workflow.available"))


async def start(terminal: Terminal, words: Sequence[str] = (), limits: Mapping[str, str] = {}) -> Summary | None:
    """`words` are the file or name, if one was given, and each `key=value`."""
    file = words[0] if words and "=" not in words[0] else ""
    args = args_of(words[bool(file) :])
    if not file:
        if not (chosen := await _pick(terminal)) or (asked := await _ask_args(terminal, chosen, args)) is None:
            return None
        file, args = chosen["path"], args | asked
    chat = terminal.chat
    await chat.require()
    wanted = {"file": file, "args": args, "budget": dict(limits), "clientRequestId": os.urandom(8).hex()}
    run: Summary = await chat.call("workflow.start", **wanted)
    if not chat.title:  # lists leave out a session without one
        await chat.rename(f"Workflow: {one_line(run['name'], 70)}")
    return run


async def _pick(terminal: Terminal) -> Available | None:
    async def as_typed(text: str) -> list[Choice]:
        file = Available(name=text, description="", source="project", path=text, args={}, defaults={}, problem="")
        return [Choice(text, file, "as typed")] * text.endswith(ENDINGS)

    choices = [
        Choice(
            each["name"],
            each,
            each["problem"] or each["description"],
            group=_GROUPS[each["source"]],
            is_muted=bool(each["problem"]),
        )
        for each in await available(terminal)
    ]
    empty = "Nothing matches. Type the path of a .js or .json file."
    picked = await terminal.screen.pick(Picker("Run which workflow?", choices, more=as_typed, empty=empty))
    if picked and picked.value["problem"]:
        raise UserError(picked.value["problem"])
    return picked.value if picked else None


async def _ask_args(terminal: Terminal, chosen: Available, given: Mapping[str, Any]) -> dict[str, Any] | None:
    words = []
    for name, purpose in chosen["args"].items():
        title, note = f"{one_line(chosen['name'], 40)}: {name}", _if_left_empty(chosen, name)
        while name not in given:
            about = f"{purpose[:1].upper()}{purpose[1:]}\n{note}".strip()
            if (text := await terminal.screen.ask(Input(title, about))) is None:
                return None
            if text.strip() or name in chosen["defaults"]:
                words += [f"{name}={text.strip()}"] * bool(text.strip())
                break
            note = "✗ The workflow needs this."
    return args_of(words)


def _if_left_empty(chosen: Available, name: str) -> str:
    if name not in chosen["defaults"]:
        return ""
    if (default := chosen["defaults"][name]) in ("", None):
        return "It may be left empty."
    return f"Leave it empty for {one_line(json.dumps(default, ensure_ascii=False), 60)}."
