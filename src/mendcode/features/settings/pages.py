"""/settings and /customize: a row for each setting whose manifest gives it a `page`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice
from mendcode.features.settings import keys, preview
from mendcode.features.ui_tool.contract import Undone
from mendcode.system.errors import UsageError

_UNSET = "unset"
_WHOLE_NUMBER = re.compile(r"\d{1,12}(,\d{3}){0,3} ?%?")


async def settings(terminal: Terminal, query: str) -> None:
    await _page(terminal, "settings", query)


async def customize(terminal: Terminal, query: str) -> None:
    if query.lower() == "undo":
        undone: Undone = await terminal.chat.call("ui.undo")
        terminal.screen.notify(undone["text"])
    elif query.lower() == "commands":
        await keys.commands(terminal)
    else:
        await _page(terminal, "customize", query)


async def _page(terminal: Terminal, page: str, query: str) -> None:
    schema, name = terminal.settings.schema, None
    rows = {key: spec for key, spec in schema.items() if spec.get("page", "").startswith(f"{page}/")}
    groups = list(dict.fromkeys(spec["page"] for spec in rows.values()))
    while True:
        choices = [
            Choice(spec["title"], key, _shown(_value(terminal, key)), group=spec["page"].partition("/")[2])
            for key, spec in sorted(rows.items(), key=lambda row: groups.index(row[1]["page"]))
        ]
        picker = Picker(
            page.title(),
            choices,
            start=name,
            query=query,
            keys={"enter": "change", "ctrl+d": "reset"},
            preview=lambda choice, room: preview.described(rows[choice.value], room),
        )
        if not (picked := await terminal.screen.pick(picker)) or not picked.value:
            return
        name, query = picked.value, picked.query
        await (change(terminal, name) if picked.key == "enter" else terminal.settings.save([name], None))


async def change(terminal: Terminal, name: str) -> None:
    spec, current = terminal.settings.schema[name], _value(terminal, name)
    if "command" in spec:
        await terminal.run(spec["command"])
    elif spec["type"] == "boolean":
        await terminal.settings.save([name], not current)
    elif "enum" in spec:
        await choose(terminal, name, [Choice(value, value) for value in spec["enum"]])
    else:
        await _type_in(terminal, name, str(current or ""))


async def _type_in(terminal: Terminal, name: str, text: str | None) -> None:
    spec = terminal.settings.schema[name]
    about = spec.get("description", "")
    while text := await terminal.screen.ask(Input(spec["title"], about, text or "")):
        is_number = spec["type"] == "integer" and _WHOLE_NUMBER.fullmatch(text.strip())
        try:
            await terminal.settings.save([name], int(re.sub(r"\D", "", text)) if is_number else text)
            return
        except UsageError as error:
            about = str(error)


async def choose(terminal: Terminal, name: str, choices: Sequence[Choice]) -> None:
    """A setting of the terminal takes effect while it is highlighted."""
    spec, current = terminal.settings.schema[name], terminal.settings.values.get(name)
    is_look = spec["page"].startswith("customize/")
    picker = Picker(
        spec["title"],
        [choice._replace(is_current=choice.value == current) for choice in choices],
        spec.get("description", ""),
        current,
        None,
        on_move=(lambda choice: terminal.settings.preview({name: choice.value})) if is_look else None,
        preview=lambda _, room: preview.sample(terminal, name, room),
    )
    try:
        if picked := await terminal.screen.pick(picker):
            await terminal.settings.save([name], picked.value)
    finally:
        terminal.settings.preview({})


def _value(terminal: Terminal, name: str) -> Any:
    """A feature's switch that is not set is as the tier has it. One that takes a name has none."""
    takes_name = "string" in terminal.settings.schema[name].get("type", "")
    by_tier = (feature.on and not takes_name for feature in terminal.settings.features() if feature.switch == name)
    return terminal.settings.values.get(name, next(by_tier, None))


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ", ".join(value) or "…"
    return "…" if isinstance(value, Mapping | list) else str(value or _UNSET)
