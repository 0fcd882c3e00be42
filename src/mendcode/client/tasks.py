"""Work that features do for as long as the terminal is open.

A manifest's task is `async (Terminal) -> None`, and its note for the footer `(Terminal) -> AsyncIterator[str]`.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Mapping
from typing import TYPE_CHECKING, Any

from mendcode.client.link import unless_stopped
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.client.workbench import Workbench

_SETTLE_SECONDS = 1  # the first frames and keys come before any note's imports


class _Running:
    """Keeps one task for each name, and starts it afresh when what it was started with changes."""

    def __init__(self, workbench: Workbench, run: Callable[[str], Coroutine[Any, Any, None]]) -> None:
        self._workbench, self._run = workbench, run
        self._tasks: dict[str, tuple[object, asyncio.Task[None]]] = {}

    def keep(self, wanted: Mapping[str, object]) -> None:
        for name in [name for name, (given, _) in self._tasks.items() if wanted.get(name) != given]:
            self._tasks.pop(name)[1].cancel()
        for name in wanted:
            if name not in self._tasks:
                self._tasks[name] = wanted[name], self._workbench.spawn(self._run(name))


def start_tasks(workbench: Workbench) -> None:
    preferences = workbench.preferences

    async def run(name: str) -> None:
        await workbench.entry(preferences.catalog.terminal["tasks"][name]["entry"])(workbench)

    def follow() -> None:
        wanted = {}
        for name, task in preferences.catalog.terminal["tasks"].items():
            state, value = preferences.states[task["feature"]], preferences.values.get(task.get("setting", ""))
            if "setting" not in task and state.on:
                wanted[name] = task["entry"], True
            elif value and value != task.get("unless") and (state.on or state.is_available):
                wanted[name] = task["entry"], value
        running.keep(wanted)

    running = _Running(workbench, run)
    preferences.listeners.append(follow)
    follow()


class FooterNotes:
    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench
        self._texts: dict[str, str] = {}
        self._running = _Running(workbench, self._show)

    def start(self) -> None:
        self._workbench.preferences.listeners.append(self._follow_switches)
        self._follow_switches()

    def shown(self, *, are_segments: bool) -> list[str]:
        """A segment, which /footer switches, is there all the time, so it is drawn more quietly than news."""
        catalog = self._workbench.preferences.catalog
        return [
            self._texts[name]
            for name, note in catalog.terminal["notes"].items()
            if self._texts.get(name) and are_segments == ("segment" in catalog.features[note["feature"]])
        ]

    def _follow_switches(self) -> None:
        preferences = self._workbench.preferences
        notes = preferences.catalog.terminal["notes"].items()
        wanted = {name: note["entry"] for name, note in notes if preferences.states[note["feature"]].on}
        self._running.keep(wanted)
        self._texts = {name: text for name, text in self._texts.items() if name in wanted}

    async def _show(self, name: str) -> None:
        await asyncio.sleep(_SETTLE_SECONDS)
        entry = self._workbench.preferences.catalog.terminal["notes"][name]["entry"]
        while True:
            # Nobody asked for a note, so it neither starts a stopped daemon nor reports a deleted session.
            with unless_stopped(), contextlib.suppress(UserError, OSError):
                async for text in self._workbench.entry(entry)(self._workbench):
                    self._put(name, text)
                return
            self._put(name, "")
            await self._workbench.chat.next_change("turn.started")

    def _put(self, name: str, text: str) -> None:
        if text != self._texts.get(name, ""):
            self._texts[name] = text
            self._workbench.screen.changed()
