"""The user's extensions and views, as a command sees them."""

from pathlib import Path
from typing import Literal, NamedTuple, Protocol

Kind = Literal["extensions", "views"]


class Piece(NamedTuple):
    """One extension, or one view."""

    name: str  # a view's is its slot
    layer: str  # user, project, or package NAME
    path: Path
    state: Literal["on", "off", "failed"]
    reason: str = ""
    offers: tuple[str, ...] = ()  # such as `/hello` and `tool count_lines`


class OwnCode(Protocol):
    def pieces(self, kind: Kind) -> list[Piece]: ...

    async def reload(self) -> None:
        """Read the files again, and give those that failed another try."""

    async def scaffold(self, kind: Kind, name: str) -> Path:
        """Write one that works into the user's folder. It is in use when this returns."""
