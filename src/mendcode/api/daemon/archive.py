"""Storing conversations that took place elsewhere, with their own times."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from mendcode.api.daemon.place import SessionFacts
from mendcode.protocol.events import Event
from mendcode.system.secrets import Mask


class Dated(NamedTuple):
    event: Event  # with its `at`
    blobs: Sequence[bytes] = ()


class Archive(Protocol):
    """The events are masked, and count toward no usage or cap. They must leave no turn or call open."""

    def mask(self, directory: Path) -> Mask:
        """As a session there has it: for blobs, and for text that you cut."""

    def marked(self, name: str, value: str) -> list[SessionFacts]:
        """The sessions that have this mark, the last made first."""

    async def create(self, directory: Path, entries: Sequence[Dated]) -> str:
        """A session whose events count from 1. It appears whole or not at all. The directory need not exist."""

    async def extend(
        self, session: str, last_seq: int, entries: Sequence[Dated], rewind: tuple[int, str] | None = None
    ) -> None:
        """Add a few hundred events at most, in one commit, after a `Context.rewind` with these arguments if given.

        Raises `UserError` if the session is at work, or its log no longer ends at `last_seq`.
        """
