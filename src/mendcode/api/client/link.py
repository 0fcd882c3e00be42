"""The way to the daemon, across its restarts, for a command that serves another program: its host."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from mendcode.api.client import Channel, CommandLine, UserError
from mendcode.protocol.events import Event
from mendcode.protocol.limits import MAX_PAGE_EVENTS
from mendcode.protocol.rpc import PROTOCOL_VERSION

_TRIES = 3
_NOT_REPEATABLE = ("session.create", "session.fork", "session.prompt", "session.compact", "commands.execute")


def is_departure(error: UserError) -> bool:
    return error.kind in ("connection_lost", "stopping")


class Link:
    def __init__(self, command: CommandLine) -> None:
        self._command = command
        self.channel: Channel | None = None

    def call(self, method: str, /, **params: Any) -> Any:
        """For the host's requests, which start a daemon if none runs and go to the next if this one leaves."""
        if method in _NOT_REPEATABLE:
            params["clientRequestId"] = os.urandom(8).hex()
        for _ in range(_TRIES):
            self.channel = self.channel or self._command.connect(may_start=True)
            assert self.channel
            try:
                return self.channel.call(method, params)
            except UserError as error:
                if not is_departure(error):
                    raise
                self.close()
        raise UserError("The daemon keeps going away. `mendcode doctor` may say why.")

    def try_call(self, method: str, /, **params: Any) -> Any:
        """For what the host did not ask for, which must start no daemon. None if it fails."""
        with contextlib.suppress(UserError):
            return self.channel.call(method, params) if self.channel else None

    def events(self, session: str, after: int = 0, **only: list[str]) -> Iterator[Event]:
        while True:
            page = self.call("session.events", session=session, after=after, limit=MAX_PAGE_EVENTS, **only)
            yield from page["events"]
            if not page["events"] or (after := page["events"][-1]["seq"]) == page["lastSeq"]:
                return

    def attach(self) -> Channel | None:
        """Only to a daemon that runs: one that the user has stopped stays stopped until the host asks for more."""
        if not self.channel:
            with contextlib.suppress(UserError):  # the host's next request meets the same error, and reports it
                self.channel = self._command.connect(may_start=False)
        return self.channel

    def is_leaving(self) -> bool:
        """A daemon that is stopping still answers reads, but no greeting."""
        try:
            if self.channel:
                self.channel.call("hello", {"protocol": PROTOCOL_VERSION})
        except UserError as error:
            return is_departure(error)
        return not self.channel

    def close(self) -> None:
        if self.channel:
            self.channel.close()
            self.channel = None
