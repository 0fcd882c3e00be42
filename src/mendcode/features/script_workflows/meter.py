"""What a run has spent, against its budget."""

import contextlib
import time
from collections.abc import Collection

from mendcode.api.daemon import Context
from mendcode.api.daemon.limits import Spent
from mendcode.features.script_workflows.contract import USED_UP
from mendcode.features.script_workflows.run import Run
from mendcode.features.verification.contract import AUDIT_FOR
from mendcode.system import budgets
from mendcode.system.errors import NotFoundError

_NOTHING = Spent(0, 0, 0)


class Meter:
    def __init__(self, context: Context, run: Run) -> None:
        self._context, self._run = context, run
        self._earlier_minutes, self._since = run.state["spent"].get("minutes", 0), time.monotonic()
        self._is_timing = True
        self._sessions: dict[str, Spent] = {}
        self.at_work = set[str]()  # only these are read again
        for session in run.journal.sessions:
            self.read(session)
        self.read_auditors()
        # Deleting an agent's session gives nothing back.
        self._deleted = {unit: max(run.state["spent"].get(unit, 0) - found, 0) for unit, found in self._sums().items()}

    def read_auditors(self) -> None:
        """Also those that were cut off before a verdict could name them."""
        for each in self._context.children.all() if self._run.state["hasContract"] else ():
            if each.marks.get(AUDIT_FOR) == self._run.id:
                self.read(each.id)

    def read(self, session: str) -> Spent:
        with contextlib.suppress(NotFoundError):  # the user has deleted it
            self._sessions[session] = self._context.spending.of(session)
        return self._sessions.get(session, _NOTHING)

    def set_timing(self, is_timing: bool) -> None:
        """Waiting for the user is not counted."""
        self._earlier_minutes, self._since, self._is_timing = self.minutes, time.monotonic(), is_timing

    @property
    def minutes(self) -> float:
        return self._earlier_minutes + self._is_timing * (time.monotonic() - self._since) / 60

    def spent(self) -> dict[str, float]:
        for session in self.at_work:
            self.read(session)
        used = {unit: round(found + self._deleted[unit], 8) for unit, found in self._sums().items()}
        return {"agents": len(self._run.journal.sessions), **used, "minutes": self.minutes}

    def _sums(self) -> dict[str, float]:
        each = self._sessions.values()
        return {"tokens": sum(one.tokens for one in each), "usd": sum(one.dollars for one in each)}

    @property
    def is_unpriced(self) -> bool:
        return any(each.unpriced for each in self._sessions.values())

    def left(self, *units: str) -> dict[str, float]:
        budget = self._run.state["budget"]
        spent = self.spent() if budget.keys() & units else {}
        return {unit: budget[unit] - spent[unit] for unit in units if unit in budget}

    def shortage(self, *units: str) -> str | None:
        """Why the run cannot go on, if one of these is used up."""
        return shortage(self._run, self.spent(), units) if self._run.state["budget"].keys() & units else None


def shortage(run: Run, spent: budgets.Amounts, units: Collection[str]) -> str | None:
    budget = {unit: limit for unit, limit in run.state["budget"].items() if unit in units}
    if not (unit := budgets.used_up(budget, spent)):
        return None
    return f"{USED_UP}: {budgets.described(unit, spent[unit], budget[unit])}."
