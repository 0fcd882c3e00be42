"""Who waits for a chat to change."""

import asyncio
from collections.abc import Collection


class Changes:
    def __init__(self) -> None:
        self._waiting: dict[asyncio.Future[None], Collection[str]] = {}

    def next(self, types: Collection[str]) -> asyncio.Future[None]:
        change: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting[change] = types
        change.add_done_callback(self._waiting.pop)
        return change

    def announce(self, event_type: str | None = None) -> None:
        """Without a type, to everyone."""
        for change, types in self._waiting.items():
            if not change.done() and (event_type is None or event_type in types):
                change.set_result(None)
