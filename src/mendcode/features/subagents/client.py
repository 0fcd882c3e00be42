"""/agents."""

from collections.abc import Mapping
from typing import Any

from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.rows import Row, paragraphs
from mendcode.api.ui.slots import Choice, Room
from mendcode.system.text import counted


async def agents(terminal: Terminal, _arguments: str) -> None:
    found = await terminal.chat.call("agents.list")
    choices = [
        Choice(each["name"], each, each["description"], _note(each), is_muted=each["needsTrust"])
        for each in found["agents"]
    ]
    about = "Add your own as Markdown files in .mendcode/agents."
    if found["skipped"]:
        about += f" Skipped: {counted(len(found['skipped']), 'file')}; /doctor says why."
    picker = Picker("Agents", choices, about, keys={"enter": "ask for it in the prompt"}, preview=_preview)
    if (picked := await terminal.screen.pick(picker)) and picked.value:
        terminal.screen.draft = f"Have the {picked.value['name']} agent "


def _note(agent: Mapping[str, Any]) -> str:
    return "needs /trust" if agent["needsTrust"] else "read-only" * agent["isReadOnly"] or agent["model"] or ""


def _preview(choice: Choice, room: Room) -> list[Row]:
    agent, width = choice.value, room.width - 1
    return [*paragraphs(agent["description"], width), *paragraphs(agent["source"] or "Built in", width, "muted")]
