"""The other sessions of a project and of its worktrees. An id may be given by its start."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from mendcode.api.daemon.context import Context
    from mendcode.api.daemon.place import SessionFacts
    from mendcode.protocol.events import Event


class Hit(NamedTuple):
    session: SessionFacts
    seq: int
    snippet: str


class Sent(NamedTuple):
    message: str  # the `input` of its `context.added` in the receiver's log
    after: int  # that event comes after this one


class Others(Protocol):
    def newest(self, limit: int) -> list[SessionFacts]:
        """Without children, and without those in which nothing was said."""

    def find(self, session: str) -> SessionFacts:
        """Raises `UserError` for one of another project or area, as for one that does not exist."""

    async def search(self, query: str, limit: int, only: str | None = None) -> list[Hit]:
        """The best match of each session, or of `only` one, best first."""

    def page(self, session: str, types: Sequence[str], before: int | None, limit: int) -> list[Event]:
        """The last few events of its conversation as it stands, or the last before a `seq`. Oldest first."""

    def create(self, title: str, options: Mapping[str, Any]) -> str:
        """A session of its own in this directory, with this one's hidden values. Nothing runs yet."""

    def reach(self, session: str) -> AbstractContextManager[Context]:
        """This feature in another session, which stays loaded meanwhile."""

    def post(self, session: str, event: Event) -> None:
        """Add an event to its log. Unlike `reach`, it gives that session nothing of this one's caller."""

    def send(self, session: str, text: str, summary: str) -> Sent:
        """Give a session a turn, once its own have ended, in the stricter of the two permission modes.

        Its model gets the text as a note, and its user sees the summary. If a turn before it does not complete, its
        `context.added` starts none; if the daemon is killed first, there is no such event. Raises `UserError` for a
        child, for a session that has this feature off, and in a turn with bounds, which the receiver would not have.
        """

    def is_pending(self, session: str, message: str | None) -> bool:
        """Whether a message is queued or being answered. With None, whether the session has anything in hand."""

    async def next_end(self, session: str) -> None:
        """Returns when the session's running turn has ended, and after a moment at the latest."""

    def withdraw(self, session: str, message: str) -> bool:
        """Take a message out of the queue, or stop its turn unless other input has joined that. Whether it did."""

    def interrupt(self, session: str) -> bool:
        """Whether there was a turn to stop. The user's queued messages are kept."""
