"""A stored loop in its own session: its spend, its changes of state, and what the user is told of them."""

import contextlib
import time
from typing import Literal

from mendcode.api.daemon import Context, UserError
from mendcode.api.daemon.family import Bounds, Brief
from mendcode.features.loops import schedule
from mendcode.features.loops.contract import NEWS, UNITS, Phase
from mendcode.features.loops.records import Ledger, Record, State
from mendcode.system import budgets
from mendcode.system.paths import main_checkout
from mendcode.system.text import counted, one_line

_SANDBOXES = ("read-only", "workspace-write", "off")  # the strictest first
_TITLE_WIDTH = 40


def sandbox_of(context: Context) -> str:
    return str(context.workspace.settings["sandbox"]["mode"])


class Loop:
    def __init__(self, context: Context, record: Record) -> None:
        self.context, self.record, self.ledger = context, record, Ledger(context, record.id)
        self.phase: Phase = ""
        self.is_waiting = False  # for the user's answer

    def save(self) -> None:
        self.ledger.save(self.record)

    def command(self, verb: str, rest: str = "") -> str:
        return f"`{f'mendcode loop {verb} {self.record.id} {rest}'.strip()}`"

    def spent(self) -> dict[str, float]:
        """The session's total, which has every run's children and auditors, and what a crash kept from the record."""
        record, total = self.record, self.context.spending.of(self.record.id)
        more = total.tokens - record.spent["tokens"], total.dollars - record.spent["usd"]
        if run := record.unfinished:
            run["tokens"], run["usd"] = run["tokens"] + int(more[0]), round(run["usd"] + more[1], 8)
        record.spent |= {"tokens": total.tokens, "usd": round(total.dollars, 8)}
        record.is_unpriced = bool(total.unpriced)
        return record.spent

    def over_budget(self) -> str | None:
        """The reason to pause, if there is one."""
        limits, spent = self.record.terms.limits, self.spent()
        if unit := budgets.used_up({unit: limits[unit] for unit in UNITS if unit in limits}, spent):
            used, raising = budgets.described(unit, spent[unit], limits[unit]), f"--{unit} +AMOUNT"
            return f"It has used {used}. {self.command('budget', raising)} raises that; then resume it."
        if self.record.is_unpriced and "usd" in limits and "tokens" not in limits:
            return (
                "The price of its model is unknown, so the limit in dollars would never stop it. "
                f"Give it one in tokens with {self.command('budget', '--tokens COUNT')}; then resume it."
            )
        return None

    def brief(self) -> Brief:
        bounds = Bounds(**self.record.bounds).within(Bounds(is_read_only=not self.record.terms.has_worktree))
        options = {"engines": {"idleSeconds": 1}}  # each run would otherwise keep an outside engine's process
        return Brief("loop", options=self.record.options | options, bounds=bounds)

    def require_able(self, context: Context) -> None:
        """Raises `UserError` unless a run could start with this caller's keys, and within the creator's limits."""
        record, workspace = self.record, context.workspace
        for feature in ("loops", *["verification"] * record.terms.has_goal):
            if feature not in workspace.features:  # nothing tells the daemon of an edit to a settings file
                raise UserError(f"The feature {feature} is switched off for it. `mendcode tier` shows why.")
        if not workspace.directory.is_dir():
            raise UserError(f"Its directory, {workspace.directory}, no longer exists.")
        if str(main_checkout(workspace.project)) != record.project:
            raise UserError(f"Its session has left {record.project}. Move the session back there.")
        if _SANDBOXES.index(present := sandbox_of(context)) > _SANDBOXES.index(record.sandbox):
            raise UserError(
                f"It was created with the sandbox at {record.sandbox}, which is now {present}. "
                f"Set that again, in `sandbox.mode` or MENDCODE_SANDBOX, or create another loop."
            )
        context.children.check(self.brief())

    def seconds_to_wait(self) -> float:
        record, now = self.record, time.time()
        if record.wakes or record.unfinished:
            return 0
        if (pace := schedule.corrected(record.terms.trigger, record.pace, now)) != record.pace:
            record.pace = pace
            self.save()
        return max((schedule.due(record.terms.trigger, pace) or now) - now, 0)

    def review(self) -> None:
        """Between runs: halt it, if its runs or its budget are used up."""
        record = self.record
        if record.state != "active":
            return
        if (done := int(record.spent["runs"])) >= record.terms.limits.get("runs", done + 1):
            if record.terms.has_goal:
                more = f"{self.command('budget', '--runs +5')} gives it more; then resume it."
                self.halt("exhausted", f"Its goal was not reached in {counted(done, 'run')}. {more}")
            else:
                self.halt("completed", f"It has made its {counted(done, 'run')}.")
        elif reason := self.over_budget():
            self.halt("paused", reason)

    def halt(self, state: State, reason: str, *, is_asked_for: bool = False) -> None:
        record = self.record
        record.state, record.reason = state, self.context.mask(reason)
        record.wakes = record.wakes if state == "paused" else []
        self.save()
        said = f"{'has ended' if state == 'exhausted' else f'is {state}'}. {reason}"
        if state in ("completed", "exhausted") and record.work:
            said += f" Its work is on the branch {record.work[1]}; nothing was merged."
        self.tell(said, "info" if is_asked_for or state == "completed" else "warning", reaches_creator=not is_asked_for)

    def tell(self, said: str, level: Literal["info", "warning"], *, reaches_creator: bool = True) -> None:
        """`said` follows the loop's name."""
        record = self.record
        self.ledger.note(f"It {said}")
        text = self.context.mask(f"The loop “{one_line(record.terms.objective, _TITLE_WIDTH)}” ({record.id}) {said}")
        self.context.log.append(event := {"type": NEWS, "loop": record.id, "level": level, "text": text})
        if record.creator and reaches_creator:
            with contextlib.suppress(UserError):  # it may have been deleted, or moved to another project
                self.context.others.post(record.creator, event)
