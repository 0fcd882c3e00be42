"""The terminal does the asking, so nothing is probed while none is attached."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice

_SETTING = "quotaRefresh"
_LOOK_SECONDS = 20  # other terminals bring news too; the daemon decides when a request is due


async def watch(terminal: Terminal) -> AsyncIterator[str]:
    told = set[str]()
    while True:
        change = terminal.chat.next_change("turn.finished")
        notes = [await _note(terminal, target, told) for target in terminal.settings.values.get(_SETTING, ())]
        yield " · ".join(filter(None, notes))
        await asyncio.wait([change], timeout=_LOOK_SECONDS)
        change.cancel()


async def _note(terminal: Terminal, target: str, told: set[str]) -> str:
    every, provider, windows = terminal.settings.values["quotaRefreshMinutes"] * 60, target.partition("/")[0], []
    try:
        probe = await _probe(terminal, target, every)
        provider, problem = probe["provider"], probe["problem"]
    except UserError as error:
        problem = str(error)
    if problem and target not in told:
        told.add(target)
        terminal.screen.notify(f"The usage of {provider} cannot be refreshed. {problem}", "warning")
    with contextlib.suppress(UserError):
        windows = [each for each in await terminal.daemon.call("limits.list") if each["provider"] == provider]
    if not (fullest := max(windows, key=lambda window: (window["isAllowance"], window["used"]), default=None)):
        return ""
    return f"{provider} {fullest['name']} {fullest['used']:.0%}"


async def _probe(terminal: Terminal, target: str, every: float) -> Any:
    place, name = terminal.chat.place(), target.partition("/")[0].lower()
    is_provider = name in map(str.lower, terminal.settings.values["providers"])
    if not is_provider and name in await _engines(terminal):
        return await terminal.daemon.call("engines.probe", **place, engine=name, everySeconds=every)
    return await terminal.daemon.call("models.probe", **place, target=target, everySeconds=every)


async def _engines(terminal: Terminal) -> list[str]:
    rows = await terminal.chat.call("engines.list")
    return [row["name"] for row in rows if row["tellsLimits"] and not row["problem"]]


async def choose(terminal: Terminal, arguments: str) -> None:
    if arguments:
        raise UserError("/quota takes no words: it lists the providers to choose from. /limit shows their usage.")
    providers = await terminal.chat.call("models.providers")
    ready = [each["id"] for each in providers if each["isReady"] and (each["keySource"] or not each["isBuiltIn"])]
    ready += await _engines(terminal)
    about = f"Asked every {terminal.settings.values['quotaRefreshMinutes']:g} min. A provider's probe spends quota."
    name = None
    while True:
        listed = list(terminal.settings.values.get(_SETTING, ()))
        covered = {target.partition("/")[0] for target in listed}
        names = sorted([*listed, *(each for each in ready if each not in covered)])
        choices = [Choice(each, each, "on" if each in listed else "off") for each in names]
        empty = "No provider is connected. Add one with /connect."
        picker = Picker("Quota refresh", choices, about, name, keys={"enter": "switch"}, empty=empty)
        if not (picked := await terminal.screen.pick(picker)) or not (name := picked.value):
            return
        changed = [each for each in listed if each != name] if name in listed else [*listed, name]
        await terminal.settings.save([_SETTING], changed or None)
