"""A run's record, and finding it. It is kept on shelves of its session's, and so is deleted with that."""

from __future__ import annotations

import functools
import json
import os
import time
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

import anyio

from mendcode.api.daemon import Context, Place
from mendcode.features.script_workflows.contract import LIVE, NEWS, Question, Status, Summary
from mendcode.features.script_workflows.journal import Journal, Note
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.paths import main_checkout

if TYPE_CHECKING:
    from mendcode.features.script_workflows.runner import Runner

_FORMAT = 1


class State(Summary):
    """What changes in place. Unlike the journal, it is small enough to read for a list."""

    format: int
    description: str
    phases: list[str]
    hasContract: bool
    directory: str
    seed: str
    choices: dict[str, str]  # the `engine`, `model` and `effort` of agents that name none
    mode: str  # the permission mode that it last ran in
    questions: list[Question]
    audience: str  # who hears of its end besides the user: the `agent` that started it, the `session`'s, or `nobody`


def now() -> int:
    return int(time.time() * 1000)


class Run:
    def __init__(self, place: Place, state: State) -> None:
        self.state, self.id = state, state["id"]
        self._shelves = {name: place.shelf(f"{self.id} {name}", state["session"]) for name in ("state", "args", "log")}
        self.runner: Runner | None = None
        self.turn = anyio.Lock()  # among the requests that change it

    @functools.cached_property
    def journal(self) -> Journal:
        return Journal(self._shelves["log"])

    @property
    def args(self) -> dict[str, Any]:
        if not (stored := next(self._shelves["args"].values(), None)):
            raise NotFoundError(f"The run {self.id} has been deleted with its session.")
        return dict(json.loads(stored["json"]))

    @property
    def status(self) -> Status:
        return "interrupted" if self.state["status"] in LIVE and not self.runner else self.state["status"]

    @property
    def exists(self) -> bool:
        return any(self._shelves["state"].values())

    def save(self, **changes: Any) -> None:
        self.state = cast(State, self.state | changes)
        if self.exists:  # a request may outlast its session, and must not bring the run back
            self._shelves["state"].add(self.state, keep=1)

    def remark(self, text: str) -> None:
        """A line of its log that is not the script's."""
        if not any(each.text == text for each in self.journal.notes if each.kind == "host"):
            self.journal.note_made((), [Note("host", now(), text)])

    def announce(self, context: Context, text: str, level: str = "info") -> None:
        context.log.append({"type": NEWS, "run": self.id, "status": self.status, "level": level, "text": text})

    def erase(self) -> None:
        for shelf in self._shelves.values():
            shelf.remove()


class _Loaded(weakref.WeakValueDictionary[str, Run]):
    """So that all who use a run at one time use the same object."""

    async def close(self) -> None:
        """The sessions end their own work."""


def create(context: Context, text: str, args: Mapping[str, Any], **facts: Any) -> Run:
    fixed = {"format": _FORMAT, "id": os.urandom(4).hex(), "session": context.session, "seed": os.urandom(16).hex()}
    blank = {"status": "running", "reason": "", "phase": "", "spent": {}, "isUnpriced": False, "questions": []}
    where = {"directory": str(context.workspace.directory), "startedAt": now()}
    run = Run(context, cast(State, fixed | blank | where | facts))
    run._shelves["args"].add({"json": json.dumps(args)})
    run.journal.add("script", text=text, dropped=[])
    run._shelves["state"].add(run.state)
    context.shelf("runs", "").add({"id": run.id, "session": context.session, "project": _project(context)})
    context.shared(_Loaded)[run.id] = run
    return run


def of_project(place: Place) -> list[Run]:
    """Newest first."""
    project = _project(place)
    return _loaded(place, [each for each in _index(place) if each["project"] == project])[::-1]


def of_session(context: Context) -> list[Run]:
    return _loaded(context, [each for each in _index(context) if each["session"] == context.session])


def find(place: Place, written: str) -> Run:
    # One whose session was deleted stays loaded until the garbage is collected.
    if (run := place.shared(_Loaded).get(name := written.strip().lower())) and run.exists:
        return run
    found = _loaded(place, [each for each in _index(place) if name and each["id"].startswith(name)])
    if len(found) > 1:
        raise UsageError(f"More than one run's id starts with {name}. Give more of it.")
    if not found:
        raise NotFoundError(f"There is no run {written[:40]!r}. `mendcode workflow list` shows this project's.")
    return found[0]


def forget(place: Place, run: Run) -> None:
    run.erase()
    place.shared(_Loaded).pop(run.id, None)


def _index(place: Place) -> list[dict[str, Any]]:
    return [*place.shelf("runs", "").values()]


def _loaded(place: Place, entries: list[dict[str, Any]]) -> list[Run]:
    loaded, runs = place.shared(_Loaded), []
    for entry in entries:
        if state := next(place.shelf(f"{entry['id']} state", entry["session"]).values(), None):
            runs.append(loaded.get(entry["id"]) or loaded.setdefault(entry["id"], Run(place, cast(State, state))))
        else:  # it was removed, or its session deleted
            index = place.shelf("runs", "")
            index.remove(index.add(entry))
    return runs


def _project(place: Place) -> str:
    return str(main_checkout(place.workspace.project))
