"""What a feature may do without a session."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from mendcode.api.daemon.workspace import UserSettings, Workspace
from mendcode.protocol.events import Event

if TYPE_CHECKING:
    from mendcode.api.daemon.archive import Archive
    from mendcode.api.daemon.doors import Door
    from mendcode.api.daemon.limits import Limits
    from mendcode.system.child import Child
    from mendcode.system.http import Http
    from mendcode.system.secrets import Mask, Secrets
    from mendcode.system.worker import Worker

C = TypeVar("C", bound="Closable")


class Closable(Protocol):
    async def close(self) -> None: ...


class SessionFacts(NamedTuple):
    id: str
    title: str
    directory: Path
    updated: float  # Unix time
    child_of: str | None
    options: Mapping[str, Any]
    marks: Mapping[str, Any]  # from `session.marked` events, such as `pinned` and `settled`
    state: str = "idle"  # counting its children's
    last_seq: int = 0


class Shelf(Protocol):
    """Kept in the database. Mask what you add."""

    def list(self) -> list[dict[str, Any]]:
        """Each `id`, `at` and `value`, newest first."""

    def values(self) -> Iterator[dict[str, Any]]:
        """Oldest first. Unlike `list` it leaves nothing out, however much there is."""

    def add(self, value: Mapping[str, Any], keep: int | None = None) -> str:
        """Returns the id, which is a hash of the value: an equal one moves to the front."""

    def remove(self, record: str | None = None) -> int:
        """One, or all. Returns how many there were."""


class Place(Protocol):
    @property
    def workspace(self) -> Workspace: ...

    @property
    def http(self) -> Http: ...

    @property
    def secrets(self) -> Secrets:
        """Add any key that did not come from the environment, and it is masked in logs and errors."""

    @property
    def limits(self) -> Limits: ...

    @property
    def mask(self) -> Mask:
        """Hides secrets in text. Events are masked for you; call it before you cut text, or save it elsewhere."""

    @property
    def archive(self) -> Archive: ...

    @property
    def door(self) -> Door: ...

    def may_read(self, path: Path) -> bool:
        """False when reading the path would be refused, or would ask. For tools that walk a folder."""

    def has_tool(self, name: str) -> bool:
        """Whether a feature, on or off, has or could find a tool of this name."""

    @property
    def settings_schema(self) -> Mapping[str, Any]:
        """Of every setting, as the manifests give it."""

    @property
    def user_settings(self) -> UserSettings: ...

    def shareable(self, values: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """What would count of a package's settings, and a sentence for each thing that would not."""

    def is_available(self, feature: str) -> bool | None:
        """Whether a row of `mendcode tier` is on, or only waits to be asked for. None if there is no such row."""

    async def reload_settings(self) -> None:
        """After a change to the settings' files: every session and terminal takes it up now."""

    def variables(self) -> dict[str, str]:
        """The environment that `spawn` gives a process."""

    def spawn(
        self,
        argv: Sequence[str],
        on_output: Callable[[bytes], None],
        *,
        directory: Path | None = None,
        variables: Mapping[str, str | None] | None = None,
        takes_input: bool = False,
        pass_fds: Sequence[int] = (),
        on_errors: Callable[[bytes], None] | None = None,
    ) -> Child:
        """Start a process that dies with the daemon. It gets the hidden values, and no provider's key.

        A variable of None is left out. Its stderr goes to `on_errors`, or without that to `on_output`.
        """

    def shared(self, kind: Callable[[], C]) -> C:
        """One object for the whole daemon, made on first use. It is closed when the feature is switched off."""

    def shelf(self, name: str, owner: str) -> Shelf:
        """A list of the feature's own, such as for one project. No client can read it but through the feature.

        One whose owner is a session's id is deleted with that session.
        """

    def sessions(self, since: float) -> list[SessionFacts]:
        """Those of every project that have changed since a Unix time, newest first. Their `state` is not filled in."""

    async def once(self, name: str, what: Mapping[str, Any], act: Callable[[], Awaitable[Any]]) -> Any:
        """Act once for this name, and give the same JSON result from then on, even after a restart.

        Raises `UserError` if the name was used for something else, or if the first attempt was cut off.
        """

    async def events_of(self, session: str, types: Sequence[str], after: int = 0) -> list[Event]:
        """Any session's conversation as it stands."""

    def worker(self, module: str, *arguments: str) -> Worker:
        """A module of the feature's that calls `system.serving.serve`, as one process for all who give these arguments.

        It runs from the first request until it is idle, the feature is switched off, or the daemon ends.
        """
