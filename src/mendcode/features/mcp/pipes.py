"""Writing to a child process without ever waiting for it, and ending it."""

import asyncio
import contextlib

import anyio

from mendcode.api.daemon import Child

_QUICK_SECONDS, _SLOW_SECONDS = 0.001, 0.1
_PIECE_BYTES = 1 << 16
_GRACE_SECONDS = 0.5


class Outbox:
    def __init__(self, child: Child) -> None:
        self._child = child
        self._unsent = bytearray()
        self._pause = _QUICK_SECONDS

    def __len__(self) -> int:
        return len(self._unsent)

    def put(self, data: bytes) -> None:
        was_empty = not self._unsent
        self._unsent += data
        if was_empty:
            self._flush()

    def _flush(self) -> None:
        try:
            written = self._child.write(bytes(self._unsent[:_PIECE_BYTES]))
        except OSError:  # it has ended, which its owner notices
            written = len(self._unsent)
        del self._unsent[:written]
        if self._unsent:
            self._pause = _QUICK_SECONDS if written else min(2 * self._pause, _SLOW_SECONDS)
            asyncio.get_running_loop().call_later(self._pause, self._flush)


async def wind_down(child: Child) -> None:
    """As the protocol asks: the end of its input first, then signals."""
    with contextlib.suppress(OSError):
        child.close_input()
    try:
        with anyio.move_on_after(_GRACE_SECONDS):
            await child.wait()
    finally:
        await child.stop()
