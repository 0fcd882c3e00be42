"""The calls that are under way. No request waits for the whole of one, since a terminal could not quit meanwhile."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from mendcode.features.pets.contract import Drawn
from mendcode.system.errors import UserError

_WAIT_SECONDS = 1

_Picture = tuple[str, str]  # the pet's name, and which of its pictures


class Easel:
    def __init__(self) -> None:
        self._calls: dict[_Picture, asyncio.Task[Drawn]] = {}

    def begin(self, picture: _Picture, draw: Callable[[], Coroutine[Any, Any, Drawn]]) -> None:
        """One that the user gave up on, but that is still coming, is not bought twice."""
        if picture not in self._calls or self._calls[picture].done():
            call = self._calls[picture] = asyncio.create_task(draw())
            call.add_done_callback(lambda _: call.cancelled() or call.exception())  # nobody may ask how it failed

    async def outcome(self, picture: _Picture) -> Drawn | None:
        if call := self._calls.get(picture):
            await asyncio.wait([call], timeout=_WAIT_SECONDS)
        if not call or call.cancelled():
            raise UserError("The daemon ended during a call, which may have been billed.")
        return call.result() if call.done() else None

    async def close(self) -> None:
        for call in self._calls.values():
            call.cancel()
        await asyncio.gather(*self._calls.values(), return_exceptions=True)
