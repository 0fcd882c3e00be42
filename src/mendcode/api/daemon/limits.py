"""What a provider still allows, and what sessions have spent, in the same terms for every engine."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from mendcode.protocol.events import Usage

_LONG_SECONDS = 3600


class LimitWindow(NamedTuple):
    name: str  # such as "5h", "7d" or "tokens"
    used: float  # a share, from 0 to 1
    resets_at: float | None  # Unix time
    seen_at: float
    is_allowance: bool = False  # it lasts hours or days, like a subscription's, rather than throttling by the minute

    @classmethod
    def guessed(cls, name: str, used: float, resets_at: float | None, seen_at: float) -> "LimitWindow":
        """For a window whose length is not stated."""
        return cls(name, used, resets_at, seen_at, (resets_at or 0) - seen_at > _LONG_SECONDS)


class Probes(Protocol):
    """One for all clients, so that ten terminals cost what one does."""

    async def refresh(self, every: float, ask: Callable[[], Awaitable[str | None]]) -> dict[str, Any]:
        """Ask, unless the windows are younger than so many seconds. Each problem in a row doubles the wait."""


class Limits(Protocol):
    """Shared by all sessions, and kept in memory: the next response tells it again."""

    def report(self, provider: str, windows: Sequence[LimitWindow]) -> None: ...

    def forget(self, provider: str, window: str) -> None: ...

    def of(self, provider: str) -> list[LimitWindow]:
        """Without those that have been reset since."""

    def probes(self, provider: str) -> Probes: ...

    def charge(self, model: str, usage: Usage) -> None:
        """Count a request that belongs to no session."""


class Spent(NamedTuple):
    tokens: int  # input, cached or not, and output
    dollars: float
    unpriced: int  # requests whose price is unknown, and which are not in `dollars`


class Spending(Protocol):
    def lineage(self) -> list[tuple[str, Mapping[str, Any]]]:
        """The id and the options of this session, of the one whose child it is, and so on."""

    def of(self, session: str) -> Spent:
        """With its children's. An undo gives nothing back, and a fork starts from nothing."""
