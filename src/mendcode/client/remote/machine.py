"""Another machine's daemon, from one connection to the next."""

import functools
import os
import random
import socket
import time
from collections.abc import Mapping
from typing import Any

from mendcode.client.remote.bridge import Advice, Bridge, Refused, Route
from mendcode.system.errors import UsageError
from mendcode.system.machines import SignIn
from mendcode.system.text import one_line

_PAUSES = (0, 0.25, 0.5, 1, 2, 4, 8, 15)
_STEADY_SECONDS = 5  # a connection that ends sooner counts as a failed attempt


class Machine:
    is_hosting = False

    def __init__(self, sign_in: SignIn, route: Route, hello: Mapping[str, bool], advice: Advice = dict) -> None:
        """It connects at once, so that a wrong address or token fails before anything is shown."""
        self.sign_in, self._open = sign_in, functools.partial(Bridge, sign_in, route, hello, advice)
        self._bridge = self._open()
        self._is_unused, self._attempts = True, 0
        self._connected_at: float | None = time.monotonic()

    @property
    def greeting(self) -> Mapping[str, Any]:
        return self._bridge.greeting

    @property
    def refusal(self) -> Refused | None:
        return self._bridge.refusal

    def connect(self) -> socket.socket:
        """Blocks. Raises `Refused`, or `Unreachable` when it is worth trying again."""
        if self.refusal:
            raise self.refusal
        if not self._is_unused:
            self._bridge = self._open()
            self._connected_at = time.monotonic()
        self._is_unused = False
        return self._bridge.socket

    def pause(self) -> float:
        """How long to wait before the next attempt."""
        if self._is_unused:
            return 0
        if self._connected_at and time.monotonic() > self._connected_at + _STEADY_SECONDS:
            self._attempts = 0
        self._connected_at, self._attempts = None, self._attempts + 1
        return _PAUSES[min(self._attempts, len(_PAUSES)) - 1] * random.uniform(0.8, 1.2)

    def check_repeatable(self) -> None:
        """Before a request that was cut off is made again: it may be what ended the connection."""
        if self._bridge.was_overrun:
            raise UsageError(f"That is too large for the connection to {self.sign_in.name}. Attach less.")

    def reach(self, *, may_start: bool) -> tuple[socket.socket, list[str]]:
        return self.connect(), []

    def release(self) -> None:
        """No daemon runs in this process."""

    def close(self) -> None:
        self._bridge.close()

    def warnings(self, version: str) -> list[str]:
        if (theirs := self.greeting["version"]) == version:
            return []
        return [f"{self.sign_in.name} runs mendcode {one_line(theirs, 40)}, and this is {version}."]


def with_receipt(params: Mapping[str, Any]) -> dict[str, Any]:
    """A network can lose just the answer, so every request is made safe to repeat."""
    return {"clientRequestId": os.urandom(8).hex(), **params}
