from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import anyio.to_thread

from mendcode.api.daemon import Context, Finding, Place, PlaceMethod, Registry, hooks
from mendcode.protocol import methods
from mendcode.system.paths import real

if TYPE_CHECKING:
    from mendcode.features.output_styles.styles import Style


class _Warned(set[str]):
    """The missing styles that the user has been told of."""


def register(registry: Registry) -> None:
    registry.hook(hooks.CONTEXT, _style)
    registry.method(PlaceMethod("styles.list", methods.Place, _list))
    registry.check(_check)


def _missing(name: str) -> str:
    return f"There is no output style {name} here, so the default is used. /output-style lists them."


async def _readable(place: Place) -> dict[str, Style]:
    from mendcode.features.output_styles.styles import find

    styles = await anyio.to_thread.run_sync(find, place.workspace, list[str]())
    return {name: style for name, style in styles.items() if not style.path or place.may_read(real(style.path))}


async def _style(context: Context) -> list[hooks.Fragment]:
    if not (context.workspace.settings.get("outputStyle") or "caveman" in context.workspace.features):
        return []
    from mendcode.features.output_styles.styles import chosen

    if not (style := (await _readable(context)).get(name := chosen(context.workspace))):
        if name not in (warned := context.state(_Warned)):
            warned.add(name)
            context.log.notify("warning", _missing(name))
        return []
    return [
        hooks.Fragment("output style", f"The user chose this style for your answers:\n{style.text}", is_portable=True)
    ] * bool(style.text)


async def _list(place: Place, _params: methods.Place) -> list[dict[str, Any]]:
    from mendcode.features.output_styles.styles import chosen

    styles, current = await _readable(place), chosen(place.workspace)
    return [{"name": name, "description": each.description, "on": name == current} for name, each in styles.items()]


def _check(place: Place) -> Iterator[Finding]:
    from mendcode.features.output_styles.styles import chosen, find

    problems: list[str] = []
    if (name := chosen(place.workspace)) not in find(place.workspace, problems):
        yield Finding("styles", "warning", _missing(name))
    yield from (Finding("styles", "warning", f"Skipped {problem}") for problem in problems)
