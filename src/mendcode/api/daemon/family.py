"""Child sessions: saved conversations that work for another, with no more permission and on its budget."""

from __future__ import annotations

import fnmatch
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from mendcode.protocol.events import TurnStatus, Usage

if TYPE_CHECKING:
    from mendcode.api.daemon.place import SessionFacts

MAX_DEPTH = 3
MAX_AT_WORK = 16  # among all the descendants of one session
GUARDED = "guarded"  # the `errorKind` of a turn that a guard paused
Guard = Callable[[], str | None]  # gives a reason to pause, if there is one


class Bounds(NamedTuple):
    """What a session may not do in any permission mode. Tools are named in lower case, and `*` is a wildcard."""

    is_read_only: bool = False
    only: Sequence[Sequence[str]] = ()  # a tool must be in each of these lists
    without: Sequence[str] = ()
    is_confined: bool = False  # whatever the rules allow, its tools read nothing outside the project, secret or in .git

    def admits(self, tool: str) -> bool:
        name = tool.lower()
        return not _is_among(name, self.without) and all(_is_among(name, patterns) for patterns in self.only)

    def names(self, tool: str) -> bool:
        """Not just through a wildcard."""
        return any(tool.lower() in patterns for patterns in self.only)

    def within(self, other: Bounds) -> Bounds:
        only = [*self.only, *(patterns for patterns in other.only if patterns not in self.only)]
        without = sorted({*self.without, *other.without})
        return Bounds(self.is_read_only or other.is_read_only, only, without, self.is_confined or other.is_confined)


def _is_among(name: str, patterns: Sequence[str]) -> bool:
    return name in patterns or any(fnmatch.fnmatchcase(name, each) for each in patterns if "*" in each)


NO_BOUNDS = Bounds()


class Brief(NamedTuple):
    """Who a child is."""

    role: str  # the name on its card and its requests
    title: str = ""
    instructions: str = ""  # standing text for its model
    options: Mapping[str, Any] = {}  # settings in place of the parent's. A `permissionMode` can only be stricter
    bounds: Bounds = NO_BOUNDS
    directory: Path | None = None
    is_fork: bool = False  # it starts from the parent's last request, and so from the provider's cache


class Outcome(NamedTuple):
    session: str
    status: TurnStatus
    text: str  # its last answer, which is partial unless it completed
    error: str
    usage: Usage
    seconds: float
    calls: int
    error_kind: str = ""


class Children(Protocol):
    def all(self) -> list[SessionFacts]:
        """Oldest first."""

    def at_work(self) -> list[str]:
        """The children that this feature has set to work, and that have not ended."""

    def is_waiting(self, child: str) -> bool:
        """Whether it is at work, and held up by a request to the user."""

    def is_stopping(self, child: str) -> bool:
        """Whether it has been cancelled. That can happen after its last turn, until `on_end` has returned."""

    def check(self, brief: Brief) -> str:
        """The model that it would use. Raises `UserError` if that, or another of its options, is unusable."""

    def choices(self, brief: Brief) -> dict[str, str]:
        """Like `check`, with the `engine`, the `model` and any `effort`."""

    def check_room(self, count: int = 1) -> None:
        """Raises `UserError` if so many more could not be set to work now."""

    def create(self, brief: Brief) -> str:
        """A child's id. Nothing runs yet."""

    def relocate(self, child: str, directory: Path) -> None: ...

    async def run(self, child: str, text: str) -> Outcome:
        """Send a child a message, and wait until it is done. Its requests are put to this session's user.

        Cancelling stops the child and its processes. The outcome is returned even then.
        """

    def start(
        self,
        child: str,
        text: str,
        on_end: Callable[[Outcome], Awaitable[None]],
        *,
        is_users: bool = False,
        is_quiet: bool = False,
    ) -> None:
        """The same without waiting. No daemon exits before `on_end` has returned, and nothing cancels that.

        Interrupting a turn of the parent stops the child, unless the user started it. A quiet one leaves no card.
        """

    async def oversee(
        self, child: str, text: str, *, is_unattended: bool = False, guard: Guard | None = None
    ) -> Outcome:
        """For work outside a turn: start it quietly as the user's, and wait. A caller that is cancelled stops it.

        An unattended one asks nobody: a call that needs approval is refused. The guard is asked before each step of
        the child and of its descendants.
        """

    async def join(self, child: str) -> None:
        """Wait until a child that was started has ended."""

    async def stop(self, child: str) -> bool:
        """Whether it was at work. Returns once it and its processes have ended."""
