"""What is stored of a loop. All but its id is on shelves of its session, and goes when that is deleted."""

import dataclasses
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from mendcode.api.daemon import Place
from mendcode.features.loops.contract import Line, Run
from mendcode.features.loops.schedule import Pace
from mendcode.features.loops.terms import Terms
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.text import one_line

_KEPT_RUNS, _KEPT_LINES, _LINE_WIDTH = 50, 100, 600
State = Literal["active", "paused", "completed", "exhausted", "cancelled"]


@dataclass
class Record:
    id: str  # also its session's
    creator: str
    project: str
    directory: str
    created: float
    terms: Terms
    options: dict[str, Any]  # each run's `model`, `effort` and loosest `permissionMode`
    bounds: dict[str, Any]
    sandbox: str
    is_unattended: bool
    pace: Pace
    state: State = "active"
    reason: str = ""
    wakes: list[str] = field(default_factory=list)  # a note for each request that no run has taken
    # The present or latest run is here, so that its end and what follows from it are one write.
    run: Run | None = None
    is_worked: bool = False  # its child has answered
    advice: list[Any] = field(default_factory=list)  # a `schedule.Advice`, from that answer
    failures: int = 0  # in a row
    feedback: str = ""  # from the latest verdict
    latest: str = ""
    spent: dict[str, float] = field(default_factory=lambda: {"runs": 0, "tokens": 0, "usd": 0, "minutes": 0})
    is_unpriced: bool = False
    was_refused: bool = False  # the user has been told of a call that needed approval
    work: list[str] = field(default_factory=list)  # a `SideWork`
    is_work_whole: bool = False

    @property
    def unfinished(self) -> Run | None:
        return self.run if self.run and self.run["state"] in ("running", "stopped") else None

    @property
    def has_plans(self) -> bool:
        """Whether it will run without being asked again."""
        is_wanted = self.terms.trigger["kind"] != "manual" or self.wakes or self.unfinished
        return self.state == "active" and bool(is_wanted)


class Ledger:
    def __init__(self, place: Place, loop: str) -> None:
        self._place, self._loop = place, loop
        self._record, self._runs, self._log = (place.shelf(name, loop) for name in ("record", "runs", "log"))

    def load(self) -> Record | None:
        for value in self._record.values():
            return Record(terms=Terms(*value.pop("terms")), pace=Pace(*value.pop("pace")), **value)
        return None

    def open(self, record: Record) -> None:
        self._place.shelf("index", "").add({"id": record.id})
        self.save(record)

    def save(self, record: Record) -> None:
        self._record.add(dataclasses.asdict(record), keep=1)

    def archive(self, run: Run) -> None:
        """Twice is the same as once."""
        self._runs.add(run, keep=_KEPT_RUNS - 1)

    def runs(self, record: Record) -> list[Run]:
        """Oldest first."""
        runs: list[Any] = [*self._runs.values(), *filter(None, [record.run])]
        return [*{each["number"]: each for each in runs}.values()]

    def note(self, text: str) -> None:
        line = Line(at=int(time.time() * 1000), text=one_line(self._place.mask(text), _LINE_WIDTH))
        self._log.add(line, keep=_KEPT_LINES)

    def log(self) -> list[Line]:
        return [Line(at=each["at"], text=each["text"]) for each in self._log.values()]

    def remove(self) -> None:
        for shelf in (self._record, self._runs, self._log):
            shelf.remove()


def every(place: Place) -> list[Record]:
    """Of all projects, newest first."""
    index, found = place.shelf("index", ""), []
    for entry in index.list():
        if record := Ledger(place, entry["value"]["id"]).load():
            found.append(record)
        else:
            index.remove(entry["id"])
    return found


def named(place: Place, name: str) -> Record:
    start = name.strip().lower()
    known = (each["id"] for each in place.shelf("index", "").values() if start and each["id"].startswith(start))
    if not (found := [record for each in known if (record := Ledger(place, each).load())]):
        raise NotFoundError(f"There is no loop {name[:64]!r}. `mendcode loop list` shows them.")
    if len(found) > 1:
        raise UsageError(f"More than one loop starts with {start!r}. Give more of the id.")
    return found[0]
