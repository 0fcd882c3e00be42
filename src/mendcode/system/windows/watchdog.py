"""There is nothing to watch on Windows, which ends a daemon's job objects with it however it dies."""

from pathlib import Path


class Watchdog:
    def __init__(self, record: Path | None = None) -> None: ...

    def end_leftovers(self) -> None: ...

    def close(self) -> None: ...
