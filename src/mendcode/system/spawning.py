"""The type of a feature's `Place.spawn`, for the modules here that start processes with it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from mendcode.system.child import Child


class Spawn(Protocol):
    def __call__(
        self,
        argv: Sequence[str],
        on_output: Callable[[bytes], None],
        *,
        directory: Path | None = None,
        variables: Mapping[str, str | None] | None = None,
        takes_input: bool = False,
        on_errors: Callable[[bytes], None] | None = None,
    ) -> Child: ...
