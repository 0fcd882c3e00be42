"""The standing work behind an active goal: wait for a turn to end, judge it, then stop or start the next."""

import asyncio
import contextlib
import time
from collections.abc import Callable

import anyio

from mendcode.api.daemon import Context, UserError
from mendcode.features.goal import prompts, record, turns, words
from mendcode.features.goal.contract import Goal, Said, State, is_decided_by_checks
from mendcode.features.goal.progress import Progress, failure_of, files_now
from mendcode.features.verification.contract import Verdict
from mendcode.protocol.events import DRIVES_TURNS
from mendcode.system import budgets
from mendcode.system.text import clip, counted, one_line

OUT_OF_BUDGET = "goal"  # the `errorKind` of a turn that the budget paused
PLAN_MODE = "Plan mode lets the agent change nothing, and no check run. Leave it first."
_LOOK_SECONDS = 0.5  # nothing tells of the end of a job or of a child
_AUDITORS_UNITS = ("tokens", "usd")
_SAID_BYTES, _REASON_WIDTH = 8000, 500
_UNPRICED = (
    "A model's price is unknown (`price` in `modelProfiles`), so the goal's dollar budget cannot count its requests. "
    "Limit tokens too, as with /goal budget --tokens 2m."
)


class Slot:
    """A session's state."""

    def __init__(self) -> None:
        self.pursuit: Pursuit | None = None
        self.lock = anyio.Lock()  # for the methods
        # A turn can outlast a pause, and is the goal's again once that is resumed.
        self.own_inputs = set[str]()  # the messages that are objectives
        self.counted_turn = 0  # the event that began the latest


class Pursuit:
    def __init__(self, context: Context, goal: Goal, meter: record.Meter, files: str, after: int) -> None:
        """Turns that ended up to the event `after` are not this pursuit's to judge."""
        self._context, self._goal, self._meter = context, goal | {"state": "active", "reason": ""}, meter
        self._progress, self._after, self._slot = Progress(files), after, context.state(Slot)
        self._scope, self._judging, self._turn_ended = anyio.CancelScope(), anyio.CancelScope(), asyncio.Event()
        self._started = self._latest_turn = 0  # events
        self._is_users_turn = self._has_warned = False
        self._feedback = ""  # that the model has yet to get

    def start(self, text: str) -> None:
        self._slot.pursuit = self
        self._context.background(
            "Working toward the goal",
            self._work,
            kind=DRIVES_TURNS,
            standing=True,
            on_stop=lambda: self.end("paused", "You stopped it."),
        )
        self._started = record.save(self._context, self.goal, text)

    @property
    def goal(self) -> Goal:
        self._goal = self._meter.read(self._goal)
        return self._goal

    def save(self, text: str = "", *, doing: str = "") -> None:
        record.save(self._context, self.goal, text, doing=doing)

    def limit(self, budget: dict[str, float], text: str) -> None:
        self._goal["budget"] = budget
        self.save(text)

    def hear(self, said: Said) -> None:
        self._goal["said"] = said | {"text": clip(self._context.mask(said["text"]), _SAID_BYTES)}
        self.save()

    def call_off(self) -> bool:
        """Whether it was still going on."""
        self._scope.cancel()
        if is_current := self._slot.pursuit is self:
            self._slot.pursuit = None
        return is_current

    def end(self, state: State, reason: str) -> None:
        if not self.call_off():
            return
        if self._context.is_closing and state == "paused":  # that stopped its turn or its auditor, but not the goal
            self.save()
        else:
            goal = self.goal | {"state": state, "reason": self._context.mask(reason)}
            record.save(self._context, goal, words.ending(goal), is_warning=state not in ("complete", "paused"))

    def note_turn_start(self) -> None:
        """A verdict on files that are about to change would be worthless."""
        self._judging.cancel()

    def note_turn_end(self) -> None:
        self._turn_ended.set()

    async def reason_to_stop_step(self) -> str | None:
        """For a step of this session or of its agent's children. A turn that the user began is left alone."""
        start, is_counted = await turns.latest_start(self._context), False
        if start.seq > self._latest_turn:
            self._latest_turn, self._is_users_turn = start.seq, start.input not in (None, *self._slot.own_inputs)
            is_counted = start.seq > max(self._slot.counted_turn, 0 if start.input else self._started)
            if self._is_users_turn:
                self._make_way()
        if self._is_users_turn:
            return None
        goal = self.goal
        limits = {unit: limit for unit, limit in goal["budget"].items() if is_counted or unit != "turns"}
        if unit := budgets.used_up(limits, goal["spent"]):
            return f"The goal's budget is used up. {words.used_up(goal, unit)}"
        if is_counted:
            goal["spent"]["turns"] += 1
            self._slot.counted_turn = start.seq
            self.save()
        if "usd" in limits and not self._has_warned and self._meter.has_missed_dollars():
            self._has_warned = True
            self._context.log.notify("warning", _UNPRICED)
        return None

    def _make_way(self) -> None:
        """The user's message may be just what was lacking."""
        self._progress.fruitless = 0
        if (said := self._goal["said"]) and said["kind"] == "blocked":
            self._goal["said"] = None
        self.save()

    async def _work(self) -> None:
        try:
            with self._scope:
                while True:
                    await self._until(lambda: self._is_at_rest() and not self._context.has_children_at_work)
                    with anyio.CancelScope() as self._judging:
                        await self._advance()
        except UserError as error:
            self.end("paused", str(error))
        except Exception as error:
            self.end("paused", f"An internal error stopped it: {error!r}.")
            raise
        finally:
            self.end("paused", "Goals were switched off.")

    def _is_at_rest(self) -> bool:
        with contextlib.suppress(UserError), self._context.at_rest():
            return True
        return False

    async def _until(self, condition: Callable[[], bool]) -> None:
        await anyio.sleep(0)
        while not condition():
            self._turn_ended.clear()
            with anyio.move_on_after(_LOOK_SECONDS):
                await self._turn_ended.wait()

    def _has_work(self, kind: str) -> bool:
        return any(each["kind"] == kind for each in self._context.work())

    async def _advance(self) -> None:
        """A turn that starts meanwhile cancels this, and it begins again once that turn has ended."""
        ended = await turns.latest_ended(self._context, self._after)
        if ended and not await self._may_follow(ended):
            return
        if self._context.current().workspace.settings["permissionMode"] == "plan":
            raise UserError(PLAN_MODE)
        if ended and not self._goal["said"] and (said := prompts.said_in(ended.answer)):
            self.hear(said)
        if (said := self._goal["said"]) and said["kind"] == "blocked":
            self._goal["said"] = None
            self.end("blocked", one_line(said["text"], _REASON_WIDTH))
            return
        workspace = self._context.workspace
        after_turn = after_checks = await files_now(workspace)
        if verdict := await self._verdict():
            if verdict["outcome"] != "rejected":
                self._conclude(verdict)
                return
            after_checks = await files_now(workspace)
            self._goal["said"], self._goal["finding"], self._feedback = None, verdict["summary"], verdict["feedback"]
        if ended:
            self._after = ended.end["seq"]
            self._progress.note(after_turn, [failure_of(verdict)] if verdict else ended.calls, after_checks)
        await self._go_on(is_resumed=not ended)

    async def _may_follow(self, ended: turns.Ended) -> bool:
        status, kind = ended.end["status"], ended.end.get("errorKind")
        if status == "completed" or kind in ("steps", OUT_OF_BUDGET):
            return True
        if kind == "usage_limit":  # the turn that goes on at the reset cancels this wait
            await self._until(lambda: not self._has_work("limit"))
        if self._is_at_rest():
            self.end("paused", "Its turn failed." if status == "failed" else f"Its turn was {status}.")
        return False

    async def _verdict(self) -> Verdict | None:
        goal = self.goal
        if not (goal["said"] or is_decided_by_checks(goal)):
            return None
        self.save(doing="Running the checks" if is_decided_by_checks(goal) else "Verifying the agent's claim")
        left = {unit: limit - goal["spent"][unit] for unit, limit in goal["budget"].items()}
        verdict: Verdict = await self._context.current().call(
            "verification.run",
            objective=goal["objective"],
            report=goal["said"]["text"] if goal["said"] else "",
            checks=goal["checks"],
            criteria=goal["criteria"],
            isAudited=not is_decided_by_checks(goal),
            allowance={unit: left[unit] for unit in _AUDITORS_UNITS if unit in left},
        )
        await anyio.sleep(0)  # a turn may have started just now
        return verdict

    def _conclude(self, verdict: Verdict) -> None:
        """A claim that could not be judged is kept, so that resuming judges it without another turn."""
        goal = self.goal
        allowance = {unit: limit for unit, limit in goal["budget"].items() if unit in _AUDITORS_UNITS}
        if verdict["outcome"] == "verified":
            self._goal["said"], self._goal["finding"] = None, ""
            self.end("complete", verdict["summary"])
        elif unit := budgets.used_up(allowance, goal["spent"]):
            self.end("outOfBudget", f"{words.used_up(goal, unit)} {verdict['summary']}")
        else:
            self.end("paused", verdict["summary"])

    async def _go_on(self, *, is_resumed: bool) -> None:
        settings, is_fruitless = self._context.current().workspace.settings, self._progress.fruitless > 0
        # The model may have ended its turn to wait for the job, whose end then starts the next.
        if is_fruitless and self._has_work("command") and not self._reason_to_stop(settings["goalStallTurns"] + 1):
            self.save(doing="Waiting for a background job")
            ends_at = time.monotonic() + settings["goalWaitSeconds"]
            await self._until(lambda: not self._has_work("command") or time.monotonic() >= ends_at)
        if stop := self._reason_to_stop(settings["goalStallTurns"]):
            self.end(*stop)
        elif self._is_at_rest():
            goal, feedback, self._feedback = self.goal, self._feedback, ""
            lead = f"{goal['finding'].rstrip('.')}. " * bool(feedback)
            self.save(f"{lead}Going on with the goal, in turn {goal['spent']['turns'] + 1:g}.")
            note = prompts.next_turn(goal, feedback, is_resumed=is_resumed, is_fruitless=is_fruitless)
            self._context.current().wake(note, is_asked_for=True)

    def _reason_to_stop(self, stall_turns: int) -> tuple[State, str] | None:
        goal = self.goal
        if (fruitless := self._progress.fruitless) >= stall_turns:
            return "stalled", f"{counted(fruitless, 'turn')} in a row brought nothing new. {goal['finding']}".rstrip()
        if unit := budgets.used_up(goal["budget"], goal["spent"]):
            return "outOfBudget", f"{words.used_up(goal, unit)} {goal['finding']}".rstrip()
        return None
