"""What an engine says of its program, and what it does with one process of it."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from mendcode.api.daemon.engines import Inspection
from mendcode.api.daemon.limits import LimitWindow
from mendcode.api.daemon.place import Place

if TYPE_CHECKING:
    from mendcode.api.daemon.models import Image
    from mendcode.api.daemon.outside.bridge import Bridge
    from mendcode.api.daemon.outside.signals import Json, Signal, Window
    from mendcode.api.daemon.outside.wire import Wire


class Program(NamedTuple):
    name: str  # the engine's
    label: str
    command: Sequence[str]
    install: str  # a sentence on how to get it
    login: str  # and one on how to log in
    shortcomings: Sequence[str] = ()  # besides those that all have
    efforts: Sequence[str] = ()  # until it has listed its own
    project_files: Sequence[str] = ()  # from which it would run code
    can_ignore_project: bool = True  # else it does not start where an untrusted project has those
    own_login: Sequence[str] = ()  # variables that hold its subscription, which it gets although they are keys
    variables: Mapping[str, str] = {}
    tells_limits: bool = False
    answers_aside: bool = True
    setting: tuple[Sequence[str], Any] | None = None  # as in `EngineOffer`


class Setup(NamedTuple):
    place: Place
    program: Program
    handle: str | None = None  # of its own session, to go on with
    bridge: Bridge | None = None
    is_aside: bool = False  # outside any conversation, so it gets no tools and keeps no session
    instructions: str = ""  # in place of its own system prompt, for an answer aside

    @property
    def brought(self) -> list[Path]:
        """The project's files from which it would run code here."""
        workspace = self.place.workspace
        if workspace.project == workspace.resolve("~"):  # what is there is the user's own
            return []
        folders = [
            each
            for each in (workspace.directory, *workspace.directory.parents)
            if each.is_relative_to(workspace.project)
        ]
        return [path for folder in folders for name in self.program.project_files if (path := folder / name).exists()]

    @property
    def is_trusted(self) -> bool:
        """Trust covers the project's root, and not what a folder below it brings."""
        workspace = self.place.workspace
        covered = {workspace.project / name for name in self.program.project_files}
        return workspace.is_trusted and covered.issuperset(self.brought)

    def note_window(self, window: Window) -> None:
        """What the program has told of its subscription's limits."""
        self.place.limits.report(self.program.name, [LimitWindow(*window, time.time(), is_allowance=True)])


class Launch(NamedTuple):
    arguments: Sequence[str]
    variables: Mapping[str, str] = {}


class Message(NamedTuple):
    text: str
    images: Sequence[Image] = ()


class Agent(Protocol):
    """One process. Each method raises `UserError`; those that start work return without waiting for its `Ended`."""

    wire: Wire  # set before any method but `launch` is called
    can_steer: bool

    @property
    def own_instructions(self) -> Sequence[str]:
        """The names of the files in the project that it reads by itself."""

    def launch(self) -> Launch: ...

    def read(self, message: Json) -> Iterable[Signal]: ...

    def send(self, message: Json) -> None:
        """A reply that a signal has made."""

    async def inspect(self, wanted: str) -> Inspection:
        """In place of `open`."""

    async def open(self) -> str:
        """Returns the handle of its session."""

    async def choose(self, model: str | None, effort: str | None) -> None:
        """None is the agent's own choice."""

    async def prompt(self, message: Message) -> None:
        """If it `can_steer`, this is also called while it works."""

    async def compact(self, focus: str) -> None: ...

    async def interrupt(self) -> None:
        """And end the commands that the turn was waiting for."""

    async def stop_job(self, job: str) -> None: ...
