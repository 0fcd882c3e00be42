"""The functions that an extension's manifest names, each under the guard that suits its part."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from mendcode.api.client.own_code import Piece
from mendcode.api.client.terminal import Word
from mendcode.api.ui.slots import Choice
from mendcode.client.own_code.rows import checked_rows
from mendcode.client.preferences import Preferences
from mendcode.loader.catalog import TERMINAL_PARTS, Catalog
from mendcode.loader.own_code.extensions import Found
from mendcode.loader.own_code.guards import Guard, many, one
from mendcode.system.errors import UserError

Function = Callable[..., Any]
_OFFERS = {"tools": "tool {}", "slash": "/{}", "commands": "mendcode {}", "hooks": "hook {}", "methods": "method {}"}
_OFFERS |= {"engines": "engine {}", "providers": "provider {}", "prefixes": "prefix {}", "notes": "footer note {}"}
_OFFERS |= {"docks": "dock {}", "mentions": "mentions {}", "clicks": "clicks {}", "tasks": "task {}"}


def declared(catalog: Catalog, feature: str, parts: tuple[str, ...] = TERMINAL_PARTS) -> Iterator[tuple[str, str]]:
    """Each of its entries, with the part that names it."""
    for part in parts:
        for spec in (each for each in catalog.content[part].values() if each["feature"] == feature):
            yield from ((spec[key], part if key == "entry" else key) for key in ("entry", "wordsFrom") if key in spec)


def guarded(entry: str, part: str, guard: Guard) -> Function:
    """Those that run in the middle of a frame or a key give nothing when they fail."""

    def loaded() -> Function:
        with guard.loading():
            function: Function = Catalog.entry(entry)
            return function

    def or_nothing(call: Callable[[Function], Function]) -> Function:
        def run(*given: Any) -> Any:
            with contextlib.suppress(UserError, OSError):
                return call(loaded())(*given)
            return []

        return run

    if part == "docks":
        return or_nothing(lambda function: guard.plain(function, checked_rows))
    if part == "wordsFrom":
        return or_nothing(lambda function: guard.either(function, many(Word)))
    if part == "notes":
        return guard.yielding(loaded(), one(str))
    return guard.awaited(loaded(), many(Choice)) if part == "mentions" else guard.awaited(loaded())


def pieces(preferences: Preferences) -> list[Piece]:
    return [_piece(each, preferences) for each in preferences.catalog.extensions]


def _piece(found: Found, preferences: Preferences) -> Piece:
    offers = tuple(form.format(name) for part, form in _OFFERS.items() for name in found.manifest.get(part, ()))
    piece = Piece(found.name, found.home.layer, found.path, "off", found.left_out, offers)
    if found.problem or found.left_out:
        return piece._replace(state="failed", reason=found.problem) if found.problem else piece
    if not (state := preferences.states[found.name]).on:
        return piece._replace(reason=state.reason)
    return piece._replace(state="on", reason="in place of the built-in" * found.replaces_built_in)
