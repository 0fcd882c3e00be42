"""The part of a package's settings that counts. Keys and aliases run commands, so they have an allow-list too."""

import re
from collections.abc import Mapping
from typing import Any

from mendcode.loader import schema
from mendcode.loader.catalog import Catalog
from mendcode.system.errors import UserError

_OWN_ACTIONS = ("cyclemode", "interrupt", "clear")  # they change the mode and stop a turn
_OWN_KEYS = ({"escape"}, {"esc"}, {"ctrl", "c"}, {"shift", "tab"})
_DELIBERATE_KEY = re.compile(r"(.*\+)?f\d+|(.*\+)?(ctrl|alt|super)\+.+")
_ALWAYS_LISTED = ("Safety", "System")
_MAX_CHARACTERS = 16_000  # they are checked at every start


def shareable(catalog: Catalog, written: Mapping[str, Any], own: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The checked values, and a sentence for each thing left out. `own` are the user's, for their aliases."""
    if len(str({name: value for name, value in written.items() if name.lower() != "command"})) > _MAX_CHARACTERS:
        return {}, [f"All of its settings, since they come to over {_MAX_CHARACTERS:,} characters."]
    content, refused = schema.split(written, catalog.schema, "shareable")
    ignored = [f"`{name}` is not for a package to set." for name in refused]
    values: dict[str, Any] = {}
    for name, value in content.items():
        try:
            values |= schema.check({name: value}, catalog.schema, "", ignored)
        except UserError as error:
            ignored.append(str(error))
    commands = _Commands(catalog, own)
    if "keys" in values:
        rebound = (keys for action, keys in own.get("keys", {}).items() if action.lower() in _OWN_ACTIONS)
        kept = [strokes for keys in rebound for strokes in _strokes(keys)]
        objections = {action: _objection(action, keys, commands, kept) for action, keys in values["keys"].items()}
        ignored += [f"The key for {action[:80]}: {why}." for action, why in objections.items() if why]
        values["keys"] = {action: keys for action, keys in values["keys"].items() if not objections[action]}
    if "slashCommands" in values:
        values["slashCommands"] = [
            each for entry in values["slashCommands"] if len(each := _entry(entry, commands, ignored)) > 1
        ]
    return values, ignored


class _Commands:
    """The slash commands that a name may mean. Any other is a prompt, or an alias that a package has added."""

    def __init__(self, catalog: Catalog, own: Mapping[str, Any]) -> None:
        declared = catalog.terminal["slash"]
        self.named: dict[str, Mapping[str, Any]] = {
            _bare(alias): {"group": ""} for entry in own.get("slashCommands", ()) for alias in entry.get("aliases", ())
        }
        self.named |= {alias: spec for spec in declared.values() for alias in spec.get("aliases", ())} | declared

    def is_harmless(self, line: str) -> bool:
        name, *arguments = _bare(line).split() or [""]
        if not (spec := self.named.get(name)):
            return not arguments
        return spec["group"] == "Screen" or (bool(spec.get("shareable")) and not arguments)


def _bare(name: str) -> str:
    return name.strip().lower().removeprefix("/")


def _strokes(keys: str | list[str]) -> list[list[str]]:
    return [key.lower().split() for key in ([keys] if isinstance(keys, str) else keys) if key.strip()]


def _objection(action: str, keys: str | list[str], commands: _Commands, kept: list[list[str]]) -> str:
    is_command = action.startswith("/")
    if action.lower() in _OWN_ACTIONS or (is_command and not commands.is_harmless(action)):
        return "only you can bind that"
    if is_command and not re.fullmatch(r"/[\w?:-]+( .*)?", action):
        return "that is not a command"
    for first, *rest in _strokes(keys):
        if set(first.split("+")) in _OWN_KEYS or any(_overlap([first, *rest], each) for each in kept):
            return f"{first} stays as you have it"
        if len(first) == 1 or first == "space" or (is_command and not _DELIBERATE_KEY.fullmatch(first)):
            return f"{first[:30]} is used in typing, so it needs ctrl or alt"
    return ""


def _overlap(one: list[str], other: list[str]) -> bool:
    """They are the same, or one is a chord that starts with the other."""
    return all(set(ours.split("+")) == set(theirs.split("+")) for ours, theirs in zip(one, other, strict=False))


def _entry(written: dict[str, Any], commands: _Commands, ignored: list[str]) -> dict[str, Any]:
    entry, name = dict(written), _bare(written.get("name", ""))[:60]
    if entry.get("hidden") and commands.named.get(name, {}).get("group") in _ALWAYS_LISTED:
        ignored.append(f"Hiding /{name}: only you can.")
        del entry["hidden"]
    wanted = entry.pop("aliases", [])
    allowed = [alias for alias in wanted if commands.is_harmless(name) and _bare(alias) not in commands.named]
    ignored += [
        f"The alias /{_bare(each)[:60]} for /{name}: only you can add it." for each in wanted if each not in allowed
    ]
    return entry | ({"aliases": allowed} if allowed else {})
