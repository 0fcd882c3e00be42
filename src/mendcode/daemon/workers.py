"""The features' worker processes, which all sessions share."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.loader.catalog import Catalog
    from mendcode.system.watchdog import Watchdog
    from mendcode.system.worker import Worker

Features = Callable[[], Collection[str]]  # reads the settings afresh, where the worker was last wanted


class Workers:
    def __init__(self, watchdog: Watchdog, catalog: Catalog) -> None:
        self._watchdog, self._catalog = watchdog, catalog
        self._workers: dict[tuple[str, ...], tuple[Worker, Features]] = {}

    def get(self, module: str, arguments: tuple[str, ...], features: Features) -> Worker:
        from mendcode.system.worker import Worker

        known = self._workers.get((module, *arguments))
        worker = known[0] if known else Worker(self._watchdog, module, arguments)
        self._workers[module, *arguments] = worker, features
        return worker

    async def stop_switched_off(self) -> None:
        for (module, *_), (worker, features) in list(self._workers.items()):
            with contextlib.suppress(UserError):  # broken settings switch nothing off
                packages = [self._catalog.features[name].get("package") for name in features()]
                if not any(module.startswith(f"{package}.") for package in packages):
                    await worker.stop()

    async def close(self) -> None:
        await asyncio.gather(*(worker.stop() for worker, _ in self._workers.values()))
