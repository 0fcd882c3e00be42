"""/skills."""

from collections.abc import Mapping
from typing import Any

from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.rows import Row, paragraphs
from mendcode.api.ui.slots import Choice, Room

_GROUPS = {"project": "This project", "package": "From packages", "user": "Yours"}
_KEYS = {"enter": "switch on or off", "tab": "use it"}


async def skills(terminal: Terminal, query: str) -> None:
    name = None
    while True:
        found = {each["name"]: each for each in await terminal.chat.call("skills.list")}
        if not found:
            own = terminal.settings.file.parent / "skills"
            terminal.screen.notify(f"No skills yet. Write NAME/SKILL.md in .agents/skills, or in {own}.")
            return
        if not (picked := await terminal.screen.pick(_picker(found, name, query))) or not picked.value:
            return
        name, query = picked.value, picked.query
        if picked.key == "enter" or not found[name]["on"]:
            await _switch(terminal, found[name])
        if picked.key == "tab":
            is_taken = any(command.name == f"skill:{name}" for command in await terminal.find_commands())
            terminal.screen.draft = f"/{'skill:' * is_taken}{name} "
            return


def _picker(found: Mapping[str, Any], start: str | None, query: str) -> Picker:
    def preview(choice: Choice, room: Room) -> list[Row]:
        skill = found[choice.value]
        return [*paragraphs(skill["description"], room.width)[:4], *paragraphs(skill["path"], room.width, "muted")]

    choices = [
        Choice(
            name,
            name,
            each["description"],
            "on" if each["on"] else "off",
            _GROUPS[each["scope"]],
            is_muted=not each["on"],
        )
        for name, each in found.items()
    ]
    return Picker("Skills", choices, start=start, query=query, keys=_KEYS, preview=preview)


async def _switch(terminal: Terminal, skill: Mapping[str, Any]) -> None:
    switched = await terminal.chat.call("skills.switch", name=skill["name"], on=not skill["on"])
    for note in switched["notes"]:
        terminal.screen.notify(note, "warning")
