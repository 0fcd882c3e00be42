"""Input that waits for its turn."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mendcode.api.daemon import CompactionRequest
from mendcode.api.daemon.commands import Prompt
from mendcode.api.daemon.family import NO_BOUNDS, Bounds
from mendcode.protocol.events import Event
from mendcode.system.files import current_umask

_OWN_UMASK = current_umask()


class Caller(NamedTuple):
    """Who started a turn. Never stored: the environment holds keys."""

    environment: Mapping[str, str]
    flags: Mapping[str, Any]
    headless: bool = False
    umask: int = _OWN_UMASK
    ceiling: str | None = None  # the permission mode of the session that asked for the turn
    bounds: Bounds = NO_BOUNDS  # of the turn that led to this one


@dataclass(frozen=True, eq=False)
class Input:
    text: str
    caller: Caller = field(repr=False)
    steers: bool = False
    attachments: Sequence[Event] = ()
    blobs: Sequence[bytes] = field(default=(), repr=False)
    source: str | None = None  # the feature that wrote it, when it is not the user's
    sender: str | None = None  # the session that it comes from
    summary: str = ""  # what the user sees of another session's note
    tied_to: object = None  # the client without which it does not go on
    compaction: CompactionRequest | None = None  # asked for in place of a message
    command: tuple[str, Prompt] | None = None  # its name, and what the model gets in place of the text
    id: str = field(default_factory=lambda: os.urandom(4).hex())

    def event(self, kind: str = "user.message") -> Event:
        sender = {"sender": self.sender} if self.sender else {}
        if self.source:
            shown = {**sender, "input": self.id, "summary": self.summary} if sender else {}
            return {"type": "context.added", "source": self.source, "text": self.text, **shown}
        attachments = {"attachments": list(self.attachments)} if self.attachments else {}
        command = {"command": self.command[0]} if self.command and kind != "context.expanded" else {}
        return {"type": kind, "input": self.id, "text": self.text, **command, **attachments, **sender}


class Inbox:
    """Steering joins the running turn at its next step; a follow-up gets a turn of its own."""

    def __init__(self) -> None:
        self.steering: list[Input] = []
        self.follow_ups: list[Input] = []
        self.queued: dict[str, Event] = {}  # the stored `input.queued` events of the user's own, oldest first
        self._grown = asyncio.Event()

    async def until_steered(self) -> None:
        while not self.steering:
            self._grown.clear()
            await self._grown.wait()

    def __len__(self) -> int:
        return len(self.steering) + len(self.follow_ups)

    def add(self, item: Input, queued: Event | None) -> None:
        (self.steering if item.steers else self.follow_ups).append(item)
        self._grown.set()
        if queued:
            self.queued[item.id] = queued

    def remove(self, item: Input) -> None:
        (self.steering if item.steers else self.follow_ups).remove(item)
        self.queued.pop(item.id, None)

    def compaction(self) -> Input | None:
        return next((item for item in self.follow_ups if item.compaction), None)

    def waiting(self) -> list[Input]:
        """In the order in which they would start turns: steering that came too late goes first."""
        return [*self.steering, *self.follow_ups]
