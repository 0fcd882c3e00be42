"""What the bridge keeps in the database, so that the next daemon goes on where this one was."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mendcode.api.daemon import Place
from mendcode.api.daemon.doors import Pass
from mendcode.api.daemon.place import Shelf


@dataclass
class Setup:
    bot: dict[str, Any] | None = None  # its `id` and `username`
    is_wanted: bool = False
    problem: str | None = None
    chats: list[int] = field(default_factory=list)
    invitation: dict[str, Any] | None = None


@dataclass
class Position:
    """How far a chat has been told of a session."""

    session: str
    seq: int
    part: int = 0  # of the messages for the next event, how many were sent


@dataclass
class Pairing:
    chat: int
    user: int
    name: str
    project: str
    directory: str  # where new sessions start
    paired_at: float
    first_message: int  # the one with the code. None before it counts
    options: dict[str, Any] = field(default_factory=dict)  # for new sessions
    position: Position | None = None
    switched_on_at: int = 0  # if the bridge has been off since the pairing
    handled: list[int] = field(default_factory=list)  # the latest updates, which Telegram may give again
    inputs: list[dict[str, Any]] = field(default_factory=list)  # the latest prompts: `input`, `session`, `message`
    outgoing: list[dict[str, Any]] = field(default_factory=list)  # replies not yet sent: `method` and `params`
    # Requests as shown: `request`, `kind`, `message`, `text`, `entities`, and later `answer`.
    cards: list[dict[str, Any]] = field(default_factory=list)
    problem: str | None = None

    @staticmethod
    def read(values: dict[str, Any]) -> "Pairing":
        pairing = Pairing(**values)
        pairing.position = Position(**values["position"]) if values["position"] else None
        return pairing

    @property
    def session(self) -> str | None:
        return self.position.session if self.position else None

    @property
    def entry(self) -> Pass:
        return Pass(f"{self.chat} {self.paired_at}", "remote", Path(self.project))


class Records:
    def __init__(self, place: Place) -> None:
        self._place = place

    def setup(self) -> Setup:
        return Setup(**next(self._shelf("setup").values(), {}))

    @contextlib.contextmanager
    def changing(self) -> Iterator[Setup]:
        """Await nothing meanwhile."""
        yield (setup := self.setup())
        self._shelf("setup").add(asdict(setup), keep=1)

    def pairings(self) -> list[Pairing]:
        found = (value for chat in self.setup().chats for value in self._shelf(f"chat {chat}").values())
        return [*map(Pairing.read, found)]

    def save(self, pairing: Pairing) -> None:
        self._shelf(f"chat {pairing.chat}").add(asdict(pairing), keep=1)

    def add(self, pairing: Pairing) -> None:
        """The code is spent in the same write that lets the chat in."""
        self.save(pairing)
        with self.changing() as setup:
            setup.chats, setup.invitation = list(dict.fromkeys([*setup.chats, pairing.chat])), None

    def remove(self, chat: int) -> None:
        with self.changing() as setup:
            setup.chats = [each for each in setup.chats if each != chat]
        self._shelf(f"chat {chat}").remove()

    def _shelf(self, name: str) -> Shelf:
        return self._place.shelf(name, "")
