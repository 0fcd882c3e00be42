"""Work that features do for as long as the terminal is open. A manifest's task is `async (Terminal) -> None`."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mendcode.client.workbench import Workbench


class Running:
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

    running = Running(workbench, run)
    preferences.listeners.append(follow)
    follow()
