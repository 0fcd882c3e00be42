"""A window, as every system's driver describes it."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Point = tuple[int, int]


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    def contains(self, point: Point) -> bool:
        return 0 <= point[0] - self.left < self.width and 0 <= point[1] - self.top < self.height


class Window(NamedTuple):
    id: int
    app: str  # from `app_name`
    title: str
    pid: int  # 0 if it names none
    client: int  # the same for windows that one connection to the desktop made
    box: Box | None  # with its frame, in the screen's coordinates. None if it is minimised or on another workspace
    role: str = "main"  # or "dialog", "menu" or "tooltip"
    is_terminal: bool = False
    danger: str = ""  # why it must get no input; completes "… because"

    @staticmethod
    def read(fields: Sequence[Any]) -> "Window":
        window = Window(*fields)
        return window._replace(box=window.box and Box(*window.box))

    @property
    def identity(self) -> tuple[int, str, int]:
        """An id alone is given out again once its program has ended."""
        return self.id, self.app, self.pid

    @property
    def is_lasting(self) -> bool:
        return self.role in ("main", "dialog")

    def has_owner_of(self, other: "Window") -> bool:
        return self.client == other.client or self.pid == other.pid != 0

    def includes(self, other: "Window | None") -> bool:
        """Whether that is this window, or one of its program's menus or dialogs."""
        if other is None:
            return False
        return other.identity == self.identity or (other.role != "main" and self.has_owner_of(other))


def app_name(given: str) -> str:
    """A program chooses its own name, which goes into rules and approvals."""
    return re.sub(r"[^\w.+]+", "-", given.lower()).strip("-")[:60] or "unnamed"
