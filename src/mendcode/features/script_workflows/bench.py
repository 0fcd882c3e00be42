"""What the calls of a live run share."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping
from typing import Any, Literal, NamedTuple

import anyio

from mendcode.api.daemon import Context
from mendcode.features.script_workflows.desk import Desk
from mendcode.features.script_workflows.journal import Entry
from mendcode.features.script_workflows.meter import Meter
from mendcode.features.script_workflows.run import Run, now
from mendcode.features.script_workflows.workplaces import Workplaces
from mendcode.system.scripts.host import Host
from mendcode.system.side_work import SideWork

_TURN_SECONDS = 0.05


class HeldError(Exception):
    """A call cannot go on for a reason that is not the script's, so the run pauses and the call is not finished."""


class CallError(Exception):
    """A call has finished with an error, which is thrown in the script."""


class Done(NamedTuple):
    value: Any
    outcome: str = ""
    is_ok: bool = True
    facts: Mapping[str, Any] = {}


class Bench:
    host: Host  # while the script runs

    def __init__(self, context: Context, run: Run) -> None:
        self._context, self.run, self.journal = context, run, run.journal
        self.has_changed = asyncio.Event()
        self.meter, self.desk = Meter(context, run), Desk(context, run, self.has_changed.set)
        self.workplaces = Workplaces(run)
        room = context.workspace.settings["workflows"]["parallel"]
        self.agents_room, self.checks_room = anyio.Semaphore(room), anyio.Semaphore(room)
        self.states: dict[str, Literal["queued", "running", "held"]] = {}  # of the unfinished calls, by key
        self.holdup = ""  # why no more agents are started

    def context(self) -> Context:
        """With the settings and the permission mode as they are now."""
        return self._context.current()

    async def existing_worktree(self, name: str) -> SideWork:
        used = (each.facts.get("worktree") for each in self.journal.begun.values())
        if name not in self.journal.worktrees and name not in used:
            listed = ", ".join(self.journal.worktrees) or "none yet"
            raise CallError(f"No agent has worked in a worktree called {name}. This run has: {listed}.")
        return await self.workplaces.get(self.context(), name)

    @contextlib.asynccontextmanager
    async def turn_in(self, name: str, key: str) -> AsyncIterator[None]:
        """To write in a worktree. An agent that was stopped keeps its turn, since its work there is half done."""
        while True:
            async with self.workplaces.turns[name]:
                if (writer := self.journal.writers.get(name, key)) == key or writer not in self.states:
                    await self.workplaces.reset(self.context(), name)
                    yield
                    return
                if self.states[writer] == "held":
                    raise HeldError(self.holdup)
            await anyio.sleep(_TURN_SECONDS)

    def waits_for_user(self, entry: Entry) -> bool:
        return entry.key in self.desk.askers or self._context.children.is_waiting(entry.facts.get("session", ""))

    def begin(self, entry: Entry, **facts: Any) -> None:
        self.states[entry.key] = "running"
        if facts := facts | ({} if "at" in entry.facts else {"at": now()}):
            self.journal.add("began", key=entry.key, facts=facts)
