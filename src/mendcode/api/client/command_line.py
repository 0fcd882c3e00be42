"""A subcommand named in a manifest is `(CommandLine) -> exit status`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Literal, Protocol, overload

if TYPE_CHECKING:
    from pathlib import Path

    from mendcode.protocol.methods import Caller
    from mendcode.system.data_directory import DataDirectory


class Channel(Protocol):
    """A lasting connection to the daemon, for one thread. Its loss is a `UserError` of kind `connection_lost`."""

    def call(self, method: str, params: Mapping[str, Any] | None = None) -> Any: ...

    def poll(self) -> list[dict[str, Any]]:
        """The notifications that have come, without waiting. Leaving them unread slows no turn."""

    def fileno(self) -> int:
        """A socket to wait on with `selectors`, once `poll` has given nothing."""

    def close(self) -> None: ...


class CommandLine(Protocol):
    @property
    def options(self) -> Namespace:
        """The command's own arguments and the common options."""

    @property
    def environment(self) -> Mapping[str, str]: ...

    @property
    def data(self) -> DataDirectory: ...

    @property
    def can_ask(self) -> bool:
        """Whether a person is at standard input."""

    def caller(self) -> Caller:
        """The `cwd`, `environment` and `flags` by which a method finds this command's settings."""

    def is_on(self, feature: str) -> bool: ...

    def setting(self, name: str) -> Any:
        """Its value in effect here, or None."""

    def packages(self) -> Sequence[Path]:
        """The folders of those that are on here. A later one wins."""

    def save(self, keys: Sequence[str], value: Any) -> None:
        """Set one value in the user's settings, or remove it with None."""

    def reload_settings(self) -> None:
        """After a change to what the settings are read from: a running daemon and its terminals take it up now."""

    def call(self, method: str, /, **params: Any) -> Any:
        """One request, to the running daemon or to one hosted for just that long."""

    def calling(self, *, is_long: bool = False) -> AbstractContextManager[Channel]:
        """For several requests, to the running daemon or to one hosted for just that long.

        With `is_long`, one that is hosted serves other clients meanwhile.
        """

    @overload
    def connect(self, *, may_start: Literal[True]) -> Channel: ...

    @overload
    def connect(self, *, may_start: bool) -> Channel | None: ...

    def connect(self, *, may_start: bool) -> Channel | None:
        """None if no daemon runs and none may start. One that is started stays until no client or work is left."""

    def report(self, value: Any, text: str) -> None:
        """Print the result: the value with `--format json`, else the text."""

    def confirm(self, question: str) -> bool:
        """True without asking when nobody is at standard input."""

    def tell(self, text: str) -> None:
        """Print a line for the person, on stderr."""

    def invoke(self, argv: Sequence[str], variables: Mapping[str, str] | None = None) -> int:
        """Run another mendcode command on the same data directory, without standard input."""
