"""The features' worker processes and objects, which all sessions share."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, TypeVar, cast

from mendcode.api.daemon.place import Closable
from mendcode.loader.homes import OWN_PREFIX
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.system.watchdog import Watchdog
    from mendcode.system.worker import Worker

C = TypeVar("C", bound=Closable)
Code = tuple[str, str]  # a feature and its package
Features = Callable[[], Collection[Code]]  # reads the settings afresh, where the worker was last wanted


class Workers:
    def __init__(self, watchdog: Watchdog) -> None:
        self._watchdog = watchdog
        self._workers: dict[tuple[str, ...], tuple[Worker, Features]] = {}
        self._shared: dict[tuple[Code, object], tuple[Closable, Features]] = {}

    def get(self, module: str, arguments: tuple[str, ...], features: Features) -> Worker:
        from mendcode.system.worker import Worker

        known = self._workers.get((module, *arguments))
        worker = known[0] if known else Worker(self._watchdog, *_command(module, arguments))
        self._workers[module, *arguments] = worker, features
        return worker

    def shared(self, feature: Code, kind: Callable[[], C], features: Features) -> C:
        known = self._shared.get((feature, kind))
        made = cast(C, known[0]) if known else kind()
        self._shared[feature, kind] = made, features
        return made

    async def stop_switched_off(self, in_use: Collection[Code]) -> None:
        """A shared object stays while a session has its feature on, since it may hold that session's work."""
        for key, (made, features) in list(self._shared.items()):
            with contextlib.suppress(UserError):
                if key[0] not in in_use and key[0] not in features() and key in self._shared:
                    del self._shared[key]
                    await made.close()
        for (module, *_), (worker, features) in list(self._workers.items()):
            with contextlib.suppress(UserError):  # broken settings switch nothing off
                if not any(f"{module}.".startswith(f"{package}.") for _, package in features()):
                    await worker.stop()

    async def close(self) -> None:
        stopping = [worker.stop() for worker, _ in self._workers.values()]
        await asyncio.gather(*stopping, *(made.close() for made, _ in self._shared.values()))


def _command(module: str, arguments: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """Another process cannot import an extension by its name alone."""
    if module.startswith(OWN_PREFIX):
        from mendcode.loader.own_code.importing import offered

        if found := offered(module):
            return "mendcode.loader.own_code.worker", (str(found[0].path), found[1], module, *arguments)
    return module, arguments
