"""The fresh read-only session that judges the criteria."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mendcode.api.daemon import Context, UserError
from mendcode.api.daemon.family import GUARDED, Bounds, Brief, Outcome
from mendcode.features.verification import prompts
from mendcode.features.verification.contract import AUDIT_FOR, Claim, Criterion
from mendcode.system import budgets
from mendcode.system.answers import UnusableError
from mendcode.system.text import one_line

_BOUNDS = Bounds(is_read_only=True, only=[["read", "glob", "grep", "shell"]], is_confined=True)
# The worker could have written what these would tell the auditor, or they would spend or start something for it.
_LEFT_OUT = (
    *("instructions", "orientation", "skills", "mcp", "subagents", "output_styles", "codegraph"),
    *("undo", "titles", "threads", "usage_resume", "idle_compact", "jev"),
)
_LAST_STEPS = 2  # for a second chance, once the steps are used up
_NO_STEPS, _NO_BUDGET = "it used up its steps", "the budget is used up"


class UndecidedError(Exception):
    """Its text completes "The auditor gave no verdict: …"."""

    def __init__(self, text: str, cause: str = "") -> None:
        super().__init__(text)
        self.cause = cause


class Auditor:
    def __init__(self, context: Context, claim: Claim, directory: Path) -> None:
        self._context, self._claim, self._directory = context, claim, directory
        self._steps_left: int = context.workspace.settings["auditSteps"]
        self.session = ""

    async def judge(self, case: str, criteria: Sequence[str]) -> list[Criterion]:
        """An answer that is unusable, or that has not come within the steps, gets one second chance."""
        if budgets.used_up(self._claim.get("allowance", {}), {}):
            raise UndecidedError(_NO_BUDGET)
        try:
            self.session = self._context.children.create(self._brief())
            if owner := self._claim.get("owner"):
                self._context.others.post(self.session, {"type": "session.marked", "marks": {AUDIT_FOR: owner}})
            first = await self._turn(case)
            if first.error_kind == GUARDED and first.error == _NO_STEPS:
                again = prompts.OUT_OF_STEPS
            else:
                try:
                    return prompts.findings(_answer(first), criteria)
                except UnusableError as problem:
                    again = prompts.again(problem)
            self._steps_left = max(self._steps_left, _LAST_STEPS)
            return prompts.findings(_answer(await self._turn(again)), criteria)
        except UnusableError as problem:
            raise UndecidedError(f"its answer was unusable, as {problem}") from None
        except UserError as error:
            raise UndecidedError(f"it could not start. {error}") from None

    def _brief(self) -> Brief:
        options: dict[str, Any] = {key: value for key, value in self._claim.get("options", {}).items() if value}
        role = self._context.workspace.settings["modelRoles"].get("verifier")
        if role and options.keys().isdisjoint(("engine", "model")):
            options["model"] = role
        options |= {"tierOverrides": dict.fromkeys(_LEFT_OUT, False), "memoryEnabled": False}
        options["engines"] = {"idleSeconds": 1}  # each audit would otherwise keep an outside engine's process
        title = f"Audit: {self._claim['objective']}"
        return Brief("auditor", title, prompts.INSTRUCTIONS, options, _BOUNDS, self._directory)

    def _guard(self) -> str | None:
        spent = self._context.spending.of(self.session)
        if budgets.used_up(self._claim.get("allowance", {}), {"tokens": spent.tokens, "usd": spent.dollars}):
            return _NO_BUDGET
        self._steps_left -= 1
        return _NO_STEPS if self._steps_left < 0 else None

    async def _turn(self, text: str) -> Outcome:
        return await self._context.children.oversee(self.session, text, is_unattended=True, guard=self._guard)


def _answer(outcome: Outcome) -> str:
    if outcome.status == "interrupted":
        raise UndecidedError("it was stopped", "stopped")
    if outcome.status != "completed":
        raise UndecidedError(one_line(outcome.error, 300), outcome.error_kind)
    return outcome.text
