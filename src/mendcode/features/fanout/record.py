"""A session's fan-outs, as a fold over its log."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mendcode.api.daemon import Context, UserError
from mendcode.features.fanout.contract import STARTED
from mendcode.protocol.events import Event
from mendcode.system import git
from mendcode.system.errors import NotFoundError
from mendcode.system.paths import main_checkout
from mendcode.system.side_work import SideWork
from mendcode.system.text import one_line

COLLECTED, CHECKING, CHECKED = "fanout.collected", "fanout.checking", "fanout.checked"
APPLIED, REMOVED = "fanout.applied", "fanout.removed"


@dataclass
class Entrant:
    """One model's part in a fan-out."""

    number: int
    model: str
    session: str
    work: SideWork
    directory: Path
    latest: dict[str, Event] = field(default_factory=dict)  # by type

    @property
    def name(self) -> str:
        return f"{self.model} (#{self.number})"

    @property
    def commit(self) -> str:
        return str(self.latest.get(COLLECTED, {}).get("commit", ""))

    @property
    def has_worktree(self) -> bool:
        return git.is_repository(Path(self.work.path))

    @property
    def has_open_check(self) -> bool:
        return bool(self.latest.get(CHECKING, {}).get("seq", 0) > self.latest.get(CHECKED, {}).get("seq", 0))

    def note(self, context: Context, kind: str, **facts: Any) -> None:
        self.latest[kind] = context.log.append({"type": kind, "child": self.session, **facts})


@dataclass
class Fanout:
    started: Event
    entrants: list[Entrant]

    @property
    def check(self) -> str:
        return str(self.started["check"])

    def entrant(self, number: int) -> Entrant:
        if not 1 <= number <= len(self.entrants):
            raise NotFoundError(f"There is no candidate {number}. They go from 1 to {len(self.entrants)}.")
        return self.entrants[number - 1]

    def is_of(self, project: Path) -> bool:
        return main_checkout(project) == Path(self.started["repository"])

    def require_repository(self, context: Context) -> None:
        if not self.is_of(context.workspace.project):
            where = self.started["repository"]
            raise UserError(f"This fan-out is of {where}, which the session has left. /warp goes back there.")


class _Known(dict[str, Fanout]):
    """Every task shares these objects, so each sees what another has noted."""

    is_read = False


def add(context: Context, started: Event) -> Fanout:
    entrants = [
        Entrant(number, each["model"], each["session"], SideWork(*each["work"]), Path(each["directory"]))
        for number, each in enumerate(started["candidates"], 1)
    ]
    return context.state(_Known).setdefault(started["id"], Fanout(started, entrants))


async def every(context: Context) -> list[Fanout]:
    """Oldest first. An undo takes back no worktree, so it takes back no fan-out. A fork has none of its origin's."""
    if not (known := context.state(_Known)).is_read:
        events = await context.log.read(types=[STARTED, COLLECTED, CHECKING, CHECKED, APPLIED, REMOVED], undone=True)
        entrants: dict[str, Entrant] = {}
        for event in () if known.is_read else events:
            if event["type"] == STARTED and event["owner"] == context.session:
                entrants |= {each.session: each for each in add(context, event).entrants}
            elif entrant := entrants.get(event.get("child", "")):
                entrant.latest[event["type"]] = event
        known.is_read = True
    return list(known.values())


async def find(context: Context, name: str | None) -> Fanout:
    """The latest, unless one is named."""
    if not (fanouts := await every(context)):
        raise NotFoundError("This session has no fan-out. /fanout or `mendcode fanout run` starts one.")
    if found := [each for each in fanouts if name in (None, each.started["id"])]:
        return found[-1]
    known = ", ".join(each.started["id"] for each in fanouts)
    raise NotFoundError(f"This session has no fan-out {one_line(str(name), 40)!r}. It has {known}.")
