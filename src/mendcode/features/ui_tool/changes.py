"""Changes to the user's file: what they would amount to, making them, and taking them back."""

import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.api.daemon import Place, UserError
from mendcode.api.daemon.place import Shelf
from mendcode.system.text import one_line

Keys = tuple[str, ...]
Wanted = Mapping[Keys, Any]  # None takes a value out of the file
_KEPT_CHANGES = 50
# On trial they would work, so a key that the user presses to discard them could keep them, or run a command.
_NOT_ON_TRIAL = ("keys", "slashCommands")


def value_at(values: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        inside = values.items() if isinstance(values, Mapping) else ()
        values = {name.lower(): value for name, value in inside}.get(key.lower())
    return values


class Layers:
    """The settings as they are now."""

    def __init__(self, place: Place) -> None:
        self._layers = [(each["name"], each["values"], each["path"]) for each in place.user_settings.layers()]
        self._schema = place.settings_schema
        self._user = [name for name, _, _ in self._layers].index("user")

    def has_package(self, name: str) -> bool:
        return any(layer == f"package {name}" for layer, _, _ in self._layers)

    def saved(self, keys: Keys) -> Any:
        return value_at(self._layers[self._user][1], keys)

    def effective(self, keys: Keys) -> Any:
        return self.with_saved(keys, self.saved(keys), under_packages=True)

    def with_saved(self, keys: Keys, saved: Any, *, under_packages: bool = False) -> Any:
        """What would hold if the user's file had this. A package gives way to a new choice."""
        below = [value_at(values, keys) for _, values, _ in self._layers[: self._user]]
        above = [value_at(values, keys) for _, values, _ in self._above(keys, with_packages=under_packages)]
        result = None
        for value in (each for each in (*below, saved, *above) if each is not None):
            result = result | value if isinstance(result, dict) and isinstance(value, dict) else value
        return result

    def source_above(self, keys: Keys) -> str:
        """What sets it over the user's file, if anything does."""
        for name, values, path in reversed(self._above(keys)):
            if value_at(values, keys) is None:
                continue
            if name == "environment":
                return f"the variable {self._spec(keys)['variable']}"
            return str(path or "an option on the command line")
        return ""

    def _above(
        self, keys: Keys, *, with_packages: bool = False
    ) -> Sequence[tuple[str, Mapping[str, Any], Path | None]]:
        """Nothing overrides a list to which every layer adds."""
        layers = () if self._spec(keys).get("accumulates") else self._layers[self._user + 1 :]
        return [layer for layer in layers if with_packages or not layer[0].startswith("package ")]

    def _spec(self, keys: Keys) -> Mapping[str, Any]:
        return value_at(self._schema, [word for key in keys for word in ("properties", key)]) or {}


class Change(NamedTuple):
    keys: Keys
    before: Any  # in the user's file
    after: Any
    was: Any  # in effect
    will_be: Any
    overridden_by: str

    @property
    def name(self) -> str:
        return ".".join(self.keys)

    @property
    def line(self) -> str:
        was, now = (self.before, self.after) if self.overridden_by else (self.was, self.will_be)
        return f"{self.name}: {shown(was)} → {shown(now)}"

    @property
    def caveat(self) -> str:
        if not self.overridden_by:
            return ""
        return f"Here {self.name} stays {shown(self.will_be)} for as long as {self.overridden_by} sets it."


def shown(value: Any) -> str:
    if value is None:
        return "(default)"
    return one_line(value, 200) if isinstance(value, str) and value else json.dumps(value, ensure_ascii=False)


def changes_for(place: Place, wanted: Wanted, returning: Wanted | None = None) -> list[Change]:
    """Without those that would alter nothing and meet no obstacle. `returning` are packages' values that come back."""
    layers, changes = Layers(place), []
    for keys, value in wanted.items():
        will_be = layers.with_saved(keys, (returning or {}).get(keys, value))
        source = layers.source_above(keys) if will_be != value else ""
        if source or value != layers.saved(keys) or will_be != layers.effective(keys):
            changes.append(Change(keys, layers.saved(keys), value, layers.effective(keys), will_be, source))
    return changes


def on_trial(changes: Sequence[Change]) -> dict[str, Any]:
    """The settings by which a screen shows them."""
    settings: dict[str, Any] = {}
    for change in (each for each in changes if each.will_be is not None and each.keys[0] not in _NOT_ON_TRIAL):
        holder = settings
        for key in change.keys[:-1]:
            holder = holder.setdefault(key, {})
        holder[change.keys[-1]] = change.will_be
    return settings


def _history(place: Place) -> Shelf:
    """There is one file for all projects, so there is one history."""
    return place.shelf("changes", "user")


async def apply(place: Place, agreed: Sequence[Change]) -> None:
    """The file is read again, since the user may have edited it while the preview was open."""
    layers, wanted = Layers(place), {change.keys: change.after for change in agreed}
    place.user_settings.save(wanted)
    made = []
    for keys, value in wanted.items():
        change = {"keys": keys, "before": layers.saved(keys), "after": value, "was": layers.effective(keys)}
        if (outranked := place.user_settings.outrank_packages(keys)) or value != layers.saved(keys):
            made.append(change | {"isInNewObject": layers.saved(keys[:-1]) is None, "outranked": outranked})
    if made:
        _history(place).add({"at": time.time(), "changes": made}, _KEPT_CHANGES)
        await place.reload_settings()


class Undoing(NamedTuple):
    record: str
    wanted: Wanted
    left: list[str]  # a sentence for each setting that is no longer as the agent set it
    new_objects: set[Keys]
    outranked: Mapping[Keys, list[str]]  # the packages that get a setting back
    returning: Wanted  # and their values


def next_undoing(place: Place) -> Undoing:
    if not (records := _history(place).list()):
        raise UserError("The agent has made no change to the screen's settings that is left to undo.")
    layers, wanted, left, new_objects, outranked, returning = Layers(place), {}, [], set(), {}, {}
    for each in records[0]["value"]["changes"]:
        if layers.saved(keys := tuple(each["keys"])) != each["after"]:
            left.append(f"{'.'.join(keys)} has been changed since, and is left as it is.")
            continue
        wanted[keys], outranked[keys] = each["before"], each["outranked"]
        new_objects |= {keys[:-1]} if each["isInNewObject"] else set()
        if any(map(layers.has_package, each["outranked"])):
            returning[keys] = each["was"]
    return Undoing(records[0]["id"], wanted, left, new_objects, outranked, returning)


async def undo(place: Place, record: str | None = None) -> str:
    """With a `record`, only if that is still the last change. Returns what to tell."""
    undoing = next_undoing(place)
    if record not in (None, undoing.record):
        raise UserError("The last change is no longer the one that was shown, so nothing was undone.")
    changes = changes_for(place, undoing.wanted, undoing.returning)
    place.user_settings.save(undoing.wanted)
    for keys, names in undoing.outranked.items():
        place.user_settings.hand_back(keys, names)
    layers = Layers(place)
    place.user_settings.save({keys: None for keys in undoing.new_objects if layers.saved(keys) == {}})
    _history(place).remove(undoing.record)
    await place.reload_settings()
    undone = [f"Undone. {'; '.join(change.line for change in changes)}."] * bool(changes)
    return " ".join([*undone, *filter(None, (change.caveat for change in changes)), *undoing.left])
