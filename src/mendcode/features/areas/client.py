"""/areas."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.words import MODES, short_path
from mendcode.system.areas import PERSONAL, expanded, outside_worktrees, written_folders
from mendcode.system.paths import project_root, real

_SETTING = "areas"
_NEW = " new"  # no area's name
_NO_MODEL = Choice("None for now", "", "the default of the first provider that has a key")
_ABOUT = "An area's folders have their own user memories, models and permission mode. A conversation stays in its area."


async def areas(terminal: Terminal, _arguments: str) -> None:
    name = terminal.settings.area
    while True:
        counts: dict[str, int] = await terminal.chat.call("memory.areas")
        if not (name := await _pick(terminal, "Areas", _overview(terminal, counts), _ABOUT, name)):
            return
        try:
            if name == _NEW:
                name = await _create(terminal, counts) or name
            elif name in _all(terminal) and name != PERSONAL:
                await _edit(terminal, name, counts.get(name, 0))
            elif name == PERSONAL:
                terminal.screen.notify("Every other folder is personal. There, /model and /settings change it.")
            else:
                await _settle(terminal, name, counts[name], f"The removed area {name}", "Leave them")
        except UserError as error:
            terminal.screen.notify(str(error), "error")


def _all(terminal: Terminal) -> Mapping[str, Mapping[str, Any]]:
    return dict(terminal.settings.values[_SETTING])


def _memories(count: int) -> str:
    return f"{count} {'memory' if count == 1 else 'memories'}"


def _overview(terminal: Terminal, counts: Mapping[str, int]) -> list[Choice]:
    folders = {name: ", ".join(written_folders(area)) or "no folders" for name, area in _all(terminal).items()}
    folders = {name: each for name, each in folders.items() if name != PERSONAL} | {PERSONAL: "everything else"}
    choices = [
        Choice(name, name, each, _memories(counts.get(name, 0)), is_current=name == terminal.settings.area)
        for name, each in folders.items()
    ]
    removed = {name: count for name, count in counts.items() if name not in folders}
    choices += [Choice(name, name, "removed", _memories(count), is_muted=True) for name, count in removed.items()]
    return [*choices, Choice("New area…", _NEW)]


async def _pick(terminal: Terminal, title: str, choices: Sequence[Choice], about: str = "", start: Any = None) -> Any:
    picked = await terminal.screen.pick(Picker(title, choices, about, start, None))
    return picked.value if picked else None


async def _create(terminal: Terminal, counts: Mapping[str, int]) -> str | None:
    pattern, about = terminal.settings.schema[_SETTING]["propertyNames"]["pattern"], "Such as work."
    name = ""
    while True:
        refused, name = (
            name,
            (await terminal.screen.ask(Input("A name for the area", about, name)) or "").strip().lower(),
        )
        if name in ("", refused):  # the plain screen has no other way to give up
            return None
        if not (is_taken := name == PERSONAL or name in _all(terminal)) and re.search(pattern, name):
            break
        about = "✗ That name is taken." if is_taken else "✗ Use up to 40 letters, digits and hyphens."
    if not (folder := await _ask_folder(terminal)):
        return None
    if (model := await _ask_model(terminal, name, terminal.chat.setup.get("model"), [_NO_MODEL])) is None:
        return None
    await terminal.settings.save([_SETTING, name], {"folders": [folder], **({"model": model} if model else {})})
    kept = f" It has its {_memories(counts[name])} back." if name in counts else ""
    terminal.screen.notify(f"{folder} is now in the area {name}.{kept}", "success")
    return name


async def _ask_folder(terminal: Terminal) -> str | None:
    home, directory = terminal.environment.get("HOME"), terminal.chat.directory
    owners = {expanded(each, home): name for name, area in _all(terminal).items() for each in written_folders(area)}
    here = outside_worktrees(project_root(directory, home))
    text, about = "" if here in owners else short_path(here, home), "All that is below it belongs to the area too."
    while written := (await terminal.screen.ask(Input("The area's folder", about, text)) or "").strip().strip("\"'"):
        is_home = written == "~" or written.startswith(("~/", "~\\"))
        folder = outside_worktrees(expanded(written, home) if is_home else real(Path(directory, written)))
        if folder.is_dir() and folder not in owners:
            return short_path(folder, home)
        text, about = "", f"✗ {folder} is " + (f"in {owners[folder]} already." if folder in owners else "not a folder.")
    return None


async def _ask_model(terminal: Terminal, name: str, start: str | None, others: Sequence[Choice] = ()) -> str | None:
    listing = await terminal.chat.call("models.list")
    choices = [Choice(row["model"], row["model"]) for row in listing["models"] if row["isReady"]]

    async def as_typed(text: str) -> list[Choice]:
        return [Choice(text, text, "as typed")] if "/" in text.strip("/") and " " not in text else []

    about, empty = "Personal models are not used there.", "Type a model as provider/id."
    picker = Picker(f"Model for {name}", [*choices, *others], about, start, more=as_typed, empty=empty)
    if not (picked := await terminal.screen.pick(picker)):
        return None
    if not picked.value:
        return ""
    place = terminal.chat.place()
    flags = place["flags"] | {"model": picked.value}
    if (found := await terminal.daemon.call("workspace.describe", **place | {"flags": flags}))["problem"]:
        raise UserError(found["problem"])
    return str(found["model"])


async def _edit(terminal: Terminal, name: str, memories: int) -> None:
    action = None
    while (area := _all(terminal).get(name)) is not None:
        folders = written_folders(area)
        choices = [
            Choice("Model", ("model", ""), area.get("model", "none chosen")),
            Choice("Permission mode", ("mode", ""), area.get("permissionMode", "the default")),
            Choice("Add a folder…", ("add", "")),
            *(Choice(f"Take out {folder}", ("drop", folder)) for folder in folders),
            Choice("Remove the area…", ("remove", "")),
        ]
        about = "In its folders, /model roles and /fallback set its other models."
        if not (action := await _pick(terminal, f"Area: {name}", choices, about, action)):
            return
        match action:
            case "model", _ if model := await _ask_model(terminal, name, area.get("model")):
                await _set(terminal, name, "model", model)
            case "mode", _ if mode := await _ask_mode(terminal, name, area.get("permissionMode")):
                await _set(terminal, name, "permissionMode", mode)
            case "add", _ if folder := await _ask_folder(terminal):
                await _set(terminal, name, "folders", [*folders, folder])
            case "drop", folder:
                await _set(terminal, name, "folders", [each for each in folders if each != folder])
            case "remove", _ if await _settle(terminal, name, memories, f"Remove the area {name}?", "Remove it"):
                await terminal.settings.save([_SETTING, name], None)
                terminal.screen.notify(f"The area {name} is removed.", "success")


async def _ask_mode(terminal: Terminal, name: str, current: str | None) -> Any:
    choices = [Choice(mode, mode, about, is_current=mode == current) for mode, (_, about) in MODES.items()]
    return await _pick(terminal, f"Permission mode for {name}", choices, "For new sessions.", current)


async def _set(terminal: Terminal, name: str, key: str, value: Any) -> None:
    await terminal.settings.save([_SETTING, name, key], value)
    if key == "model" and name == terminal.settings.area:  # else the open chat's own would hide it
        await terminal.chat.configure(model=value)


async def _settle(terminal: Terminal, name: str, count: int, title: str, plainly: str) -> bool:
    """Asks what becomes of an area's memories. False if the user backs out."""
    choices = [Choice("Cancel"), Choice(plainly, "keep", "its memories wait for an area of this name" * bool(count))]
    if count:
        choices.append(Choice(f"Make its {_memories(count)} personal", "personal", "personal models will get them"))
        choices.append(Choice(f"Delete its {_memories(count)}", "nowhere"))
    about = "Its folders and their sessions become personal, unless another area encloses them."
    if not (fate := await _pick(terminal, title, choices, about * (name in _all(terminal)))):
        return False
    if fate != "keep":
        await terminal.chat.call("memory.rehome", area=name, to=fate)
    return True
