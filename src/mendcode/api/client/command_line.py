"""A subcommand named in a manifest is `(CommandLine) -> exit status`."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Protocol


class CommandLine(Protocol):
    @property
    def options(self) -> Namespace:
        """The command's own arguments and the common options."""

    @property
    def environment(self) -> Mapping[str, str]: ...

    def tell(self, text: str) -> None:
        """Print a line for the person, on stderr."""

    def invoke(self, argv: Sequence[str], variables: Mapping[str, str] | None = None) -> int:
        """Run another mendcode command on the same data directory, without standard input."""
