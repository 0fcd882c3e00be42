"""Keys and aliases. A key runs its command at once, so the agent may bind only those that show or move something."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from mendcode.api.daemon import UserError
from mendcode.system.errors import suggestion
from mendcode.system.text import chord_starts, normalised_key

Usual = Mapping[str, Sequence[str]]
_NEVER_HIDDEN = ("permissions", "trust", "sandbox", "privacy", "env", "doctor", "customize", "help", "quit")
_HARMLESS = """backlog bg changes context copy customize docs doctor find footer fork git help jump-to-latest keymap
model new open panel pet pin prompt-history ps pwd rename scratchpad sessions sidebar stash tasks theme tree
usage""".split()  # noqa: SIM905
_CHANGES_PERMISSIONS = "cycleMode"
_NEVER_WITHOUT_A_KEY = ("send", "interrupt", "clear")
_NAMES = r"enter|tab|escape|backspace|delete|insert|home|end|pageup|pagedown|up|down|left|right|f[1-9]|f1[0-2]"
_STROKE = re.compile(rf"(alt\+)?(ctrl\+)?(shift\+)?(super\+)?({_NAMES}|(?<=\+)space|[!-~])")
_TYPES_A_CHARACTER = re.compile(r"(shift\+)?(.|space)")


def _bindable(usual: Usual) -> list[str]:
    return [name for name in usual if name != _CHANGES_PERMISSIONS and (name[0] != "/" or name[1:] in _HARMLESS)]


def described(usual: Usual) -> str:
    actions = (f"{name} ({', '.join(usual[name])})" if usual[name] else name for name in _bindable(usual))
    return f'{{ACTION: "ctrl+e", a chord such as "ctrl+x t", or a list}}; the usual keys are {", ".join(actions)}'


def checked_binding(usual: Usual, written: str, given: str | list[str] | None) -> tuple[str, str | list[str] | None]:
    """The action and its keys, as the terminal spells them."""
    allowed = {name.lower(): name for name in _bindable(usual)}
    if not (action := allowed.get(written.lower())):
        if written.startswith("/") or written.lower() == _CHANGES_PERMISSIONS.lower():
            commands = " ".join(name for name in allowed if name.startswith("/"))
            raise UserError(f"Only the user can bind {written[:60]!r}. You may bind, without arguments: {commands}.")
        raise UserError(f"There is no action {written[:60]!r}.{suggestion(written, [*allowed.values()])}")
    if given is None:
        return action, None
    keys = [normalised_key(key) for key in _listed(given)]
    for key in keys:
        if not 1 <= len(strokes := key.split()) <= 2 or not all(map(_STROKE.fullmatch, strokes)):
            raise UserError(f'{key[:60]!r} is no key. Write one like "ctrl+e", "alt+up", "f2" or "ctrl+x t".')
        if _TYPES_A_CHARACTER.fullmatch(strokes[0]):
            raise UserError(f"{key!r} types a character. Put ctrl+ or alt+ before it.")
    return action, keys[0] if isinstance(given, str) and keys else keys


def _listed(given: str | Sequence[str]) -> list[str]:
    return [key for key in ([given] if isinstance(given, str) else given) if key]


def _working(usual: Usual, own: Mapping[str, Any]) -> dict[str, str]:
    """The action of each key. A key that starts a chord does nothing by itself."""
    spelling = {name.lower(): name for name in usual}
    chosen = {spelling.get(name.lower(), name): keys for name, keys in own.items() if keys is not None}
    actions = {key: name for name, keys in usual.items() if name not in chosen for key in keys}
    actions |= {normalised_key(key): name for name, keys in chosen.items() for key in _listed(keys)}
    starts = chord_starts(actions)
    return {key: name for key, name in actions.items() if key not in starts}


def side_effects(usual: Usual, own: Mapping[str, Any], changed: Mapping[str, Any]) -> list[str]:
    """What other actions lose. Raises `UserError` if a key would not work, or the user could not send or stop."""
    names = {name.lower() for name in changed}
    untouched = {name: keys for name, keys in own.items() if name.lower() not in names}
    # The untouched come last, so a key that two of the user's own bindings claim shows as one that does not work.
    before, after = _working(usual, own), _working(usual, {**changed, **untouched})
    for action, keys in changed.items():
        for key in _listed(keys or ()):
            if after.get(key) != action:
                holder = f"is bound to {after[key]}. Change that too" if key in after else "starts a chord"
                raise UserError(f"{key} {holder}, so choose another key for {action}.")
    for action in _NEVER_WITHOUT_A_KEY:
        if action in before.values() and action not in after.values():
            raise UserError(f"That would leave `{action}` without a key. Give it another in the same call.")
    lost = {key: name for key, name in before.items() if name not in changed and after.get(key) != name}
    for key in (key for key, name in lost.items() if name == _CHANGES_PERMISSIONS):
        raise UserError(f"Only the user can take {key} from `{_CHANGES_PERMISSIONS}`. Choose another key.")
    return [f"{key} no longer does {name}." for key, name in lost.items()]


def check_menu(usual: Usual, now: Sequence[Mapping[str, Any]], wanted: Sequence[Mapping[str, Any]]) -> None:
    """An alias, or a place at the top of the menu, changes what a few typed letters run."""
    earlier = {_bare(entry.get("name", "")): entry for entry in now}
    for entry in wanted:
        if not (name := _bare(entry.get("name", ""))):
            raise UserError("Each entry of `slashCommands` needs a `name`.")
        was = earlier.get(name, {})
        added = set(map(_bare, entry.get("aliases", ()))).difference(map(_bare, was.get("aliases", ())))
        if (added or (entry.get("pinned") and not was.get("pinned"))) and name not in _HARMLESS:
            raise UserError(
                f"Only the user can pin /{name[:60]} or give it an alias, in /customize commands. "
                f"You may for: {' '.join(each for each in _HARMLESS if f'/{each}' in usual)}."
            )
        if entry.get("hidden") and not was.get("hidden") and name in _NEVER_HIDDEN:
            raise UserError(f"Only the user can hide /{name}, in /customize commands.")
        for alias in sorted(added):
            if f"/{alias}" in usual or not re.fullmatch(r"[\w?:-]{1,40}", alias):
                raise UserError(f"{alias[:60]!r} cannot be an alias: it must be one word that names no command.")


def _bare(name: str) -> str:
    return name.lower().removeprefix("/")
