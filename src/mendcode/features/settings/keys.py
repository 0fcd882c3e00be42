"""/keymap, and the user's own edits to the slash menu."""

import re
from typing import Any

from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice


async def keymap(terminal: Terminal, query: str) -> None:
    action = None
    while True:
        bindings = {binding.action: binding for binding in terminal.bindings()}
        choices = [Choice(", ".join(b.keys[:2]) or "(no key)", b.action, b.help) for b in bindings.values()]
        picker = Picker("Keys", choices, start=action, query=query, keys={"enter": "rebind", "ctrl+d": "reset"})
        if not (picked := await terminal.screen.pick(picker)) or not picked.value:
            return
        action, query = picked.value, picked.query
        if picked.key == "ctrl+d":
            await terminal.settings.save(["keys", action], None)
        elif key := await terminal.screen.ask(Input("Press the new key", bindings[action].help, takes_key=True)):
            holder = next((b for b in bindings.values() if key in b.keys and b.action != action), None)
            if len(key) == 1:
                terminal.screen.notify("That key types a character. Hold Ctrl or Alt with it.", "warning")
            elif holder and len(holder.keys) == 1:
                terminal.screen.notify(f"{key} is the only key for “{holder.help}”. Rebind that first.", "warning")
            else:
                await terminal.settings.save(["keys", action], key)


async def commands(terminal: Terminal) -> None:
    name, query = None, ""
    while True:
        # Not the entries in effect: saving those would copy a profile's into the user's file.
        [saved] = (each["values"] for each in terminal.settings.layers() if each["name"] == "user")
        own = {e.get("name", "").lower().lstrip("/"): dict(e) for e in saved.get("slashCommands", ())}
        choices = [
            Choice(f"/{c.name}", c.name, " ".join(f"/{alias}" for alias in c.aliases), _state(own.get(c.name, {})))
            for c in sorted(terminal.commands(), key=lambda command: command.name)
        ]
        keys = {"enter": "pin, hide, or neither", "tab": "your aliases"}
        picked = await terminal.screen.pick(Picker("Slash commands", choices, start=name, query=query, keys=keys))
        if not picked or not picked.value:
            return
        name, query = picked.value, picked.query
        entry = own.setdefault(name, {"name": name})
        if picked.key == "enter":
            entry |= {"pinned": not _state(entry), "hidden": _state(entry) == "pinned"}
        else:
            await _ask_aliases(terminal, entry)
        kept = [{key: value for key, value in each.items() if value} for each in own.values()]
        await terminal.settings.save(["slashCommands"], [each for each in kept if len(each) > 1] or None)


def _state(entry: dict[str, Any]) -> str:
    return "pinned" if entry.get("pinned") else "hidden" if entry.get("hidden") else ""


async def _ask_aliases(terminal: Terminal, entry: dict[str, Any]) -> None:
    question = Input(
        f"Your aliases for /{entry['name']}", "Separate them with spaces.", " ".join(entry.get("aliases", ()))
    )
    if (text := await terminal.screen.ask(question)) is None:
        return
    others = [command for command in terminal.commands() if command.name != entry["name"]]
    taken = {name for command in others for name in (command.name, *command.aliases)}
    wanted = re.findall(r"[\w?:-]+", text.lower())
    entry["aliases"] = [alias for alias in wanted if alias not in taken]
    for alias in taken.intersection(wanted):
        terminal.screen.notify(f"/{alias} already names another command.", "warning")
