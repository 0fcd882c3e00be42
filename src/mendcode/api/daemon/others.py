"""The other sessions of a project and of its worktrees. An id may be given by its start."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from mendcode.api.daemon.context import Context, SessionFacts


class Hit(NamedTuple):
    session: SessionFacts
    seq: int
    snippet: str


class Others(Protocol):
    def newest(self, limit: int) -> list[SessionFacts]:
        """Without children, and without those in which nothing was said."""

    def find(self, session: str) -> SessionFacts:
        """Raises `UserError` for one of another project or area, as for one that does not exist."""

    async def search(self, query: str, limit: int) -> list[Hit]:
        """Each session's best match, best first."""

    def create(self, title: str, options: Mapping[str, Any]) -> str:
        """A session of its own in this directory, with this one's hidden values. Nothing runs yet."""

    def reach(self, session: str) -> AbstractContextManager[Context]:
        """This feature in another session, which stays loaded meanwhile."""

    def send(self, session: str, text: str, summary: str) -> str:
        """Give a session a turn, once its own have ended, in the stricter of the two permission modes.

        Its model gets the text as a note, and its user sees the summary. Returns the `input` of the `context.added`
        that starts the turn. If the session is interrupted first, that event starts none; if the daemon is killed
        first, there is no such event.
        """

    def is_waiting(self, session: str, message: str) -> bool:
        """Whether a message that was sent is still in the queue."""

    async def next_end(self, session: str) -> None:
        """Returns when the session's running turn has ended, or at once if it has none."""

    def interrupt(self, session: str) -> bool:
        """Whether there was anything to stop. Messages that wait are kept."""
