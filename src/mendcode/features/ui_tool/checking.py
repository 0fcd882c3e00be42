"""From what the model wrote to values that may be saved."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from mendcode.api.daemon import Place, UserError
from mendcode.features.ui_tool import bindings
from mendcode.features.ui_tool.changes import Keys, Layers, Wanted
from mendcode.features.ui_tool.offered import COLOUR_SLOTS, ELSEWHERE, offered, pets, themes
from mendcode.system.authored import as_name
from mendcode.system.colours import COLOUR_PATTERN, PALETTE
from mendcode.system.errors import suggestion

MAX_CHARACTERS = 8000
_SWITCHES = {"on": True, "true": True, "off": False, "false": False, "": False}


def checked(place: Place, given: Mapping[str, Any]) -> tuple[Wanted, list[str]]:
    """The values by their proper keys, and a sentence for each side effect. One wrong value refuses them all."""
    if len(text := json.dumps(given, ensure_ascii=False)) > MAX_CHARACTERS:
        raise UserError(f"`set` may hold up to {MAX_CHARACTERS} characters.")
    if not text.isprintable() or re.search(r"\\[ubfnrt]", text.replace("\\\\", "")):
        raise UserError("A screen setting cannot hold control or invisible characters.")
    layers, usual, wanted = Layers(place), place.user_settings.usual_keys(), dict[Keys, Any]()
    for keys, written in _leaves(place, layers, given):
        value = place.user_settings.checked(keys, written)
        if keys[0] == "keys":
            action, value = bindings.checked_binding(usual, keys[1], value)
            keys = ("keys", action)
        elif keys[0] == "markdownColors":
            keys, value = _colour(keys[1], value)
        elif keys == ("theme",) and value is not None:
            value = _one_of(themes(place), "theme", value.lower())
        elif keys == ("pet",) and isinstance(value, str):
            value = _SWITCHES[name] if (name := as_name(value)) in _SWITCHES else _one_of(pets(place), "pet", name)
        elif keys == ("slashCommands",):
            bindings.check_menu(usual, layers.saved(keys) or (), value or ())
        wanted[keys] = value
    rebound = {keys[1]: value for keys, value in wanted.items() if keys[0] == "keys"}
    return wanted, bindings.side_effects(usual, layers.effective(("keys",)), rebound)


def _one_of(known: list[str], kind: str, name: str) -> str:
    if name not in known:
        raise UserError(f"There is no {kind} {name[:60]!r}.{suggestion(name, known)} There are {', '.join(known)}.")
    return name


def _leaves(place: Place, layers: Layers, given: Mapping[str, Any]) -> Iterator[tuple[Keys, Any]]:
    """An object is changed key by key, so the user's other entries and their comments stay."""
    rows = offered(place)
    for written, value in given.items():
        name, _, rest = written.strip().partition(".")
        yield from _under(place, layers, rows, (name,), {rest: value} if rest else value)


def _under(
    place: Place, layers: Layers, rows: Mapping[Keys, Mapping[str, Any]], written: Keys, value: Any
) -> Iterator[tuple[Keys, Any]]:
    lowered = [key.lower() for key in written]
    below = [keys for keys in rows if [key.lower() for key in keys[: len(written)]] == lowered]
    if below and len(below[0]) > len(written) and isinstance(value, dict):
        for name, inner in value.items():
            yield from _under(place, layers, rows, (*written, name), inner)
    elif not below or len(keys := below[0]) > len(written):
        raise _not_offered(place, written, rows)
    elif rows[keys].get("type") != "object":
        yield keys, value
    elif value is None:
        yield from (((*keys, name), None) for name in layers.saved(keys) or ())
    else:
        place.user_settings.checked(keys, value)
        spelt = str.lower if "propertyNames" in rows[keys] else str
        yield from (((*keys, spelt(name)), inner) for name, inner in value.items())


def _not_offered(place: Place, written: Keys, rows: Collection[Keys]) -> UserError:
    name = ".".join(written)[:80]
    if written[0].lower() in map(str.lower, place.settings_schema["properties"]):
        return UserError(f"`{name}` is not a setting of the screen. Only the user can change it.")
    close = suggestion(name, [".".join(keys) for keys in rows])
    return UserError(f"There is no setting `{name}`.{close} Call this with no arguments for the list. {ELSEWHERE}")


def _colour(written: str, value: str | None) -> tuple[Keys, str | None]:
    slots = {name.lower(): name for name in COLOUR_SLOTS}
    if not (slot := slots.get(written.lower())):
        raise UserError(f"{written[:60]!r} is no colour slot.{suggestion(written, [*COLOUR_SLOTS])}")
    if value is not None:
        names_the_palette = slot not in PALETTE and slots.get(value.lower()) in PALETTE
        if not names_the_palette and not re.fullmatch(COLOUR_PATTERN, value.lower()):
            raise UserError(f"`markdownColors.{slot}` must be a colour such as #88c0d0 or cyan.")
    return ("markdownColors", slot), value
