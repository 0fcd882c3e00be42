"""The standing work that waits for a reset."""

import asyncio
import contextlib
import time

import anyio

from mendcode.api.daemon import Context, UserError
from mendcode.features.usage_resume.pause import UNDONE, Pause
from mendcode.system.clock import local_time

_LOOK_AT_CLOCK_SECONDS = 20  # the loop's own clock stands still while the machine sleeps
_GO_ON = (
    "The last turn was cut off by the provider's usage limit. Go on with the task from where it stopped, "
    "without repeating what is done."
)


class Waiting:
    """A session's one wait."""

    def __init__(self) -> None:
        self._scope: anyio.CancelScope | None = None
        self._turn_ended = asyncio.Event()

    @property
    def is_on(self) -> bool:
        return self._scope is not None

    def start(self, context: Context, pause: Pause) -> None:
        assert pause.due_at is not None
        self.call_off()
        scope = self._scope = anyio.CancelScope()

        async def wait() -> None:
            try:
                with scope:
                    await self._see_out(context, pause)
            finally:
                self._scope = None if self._scope is scope else self._scope

        label = f"Goes on at {local_time(pause.due_at)}; /limit cancel stops that"
        context.background(label, wait, kind="limit", standing=True, on_stop=lambda: cancel(context, pause))

    def call_off(self) -> None:
        if self._scope:
            self._scope.cancel()
            self._scope = None

    def note_turn_end(self) -> None:
        self._turn_ended.set()

    async def _see_out(self, context: Context, pause: Pause) -> None:
        has_news = False
        while True:
            self._turn_ended.clear()
            left = (pause.due_at or 0) - time.time()
            if (has_news or left <= 0) and await self._settle(context, pause, is_due=left <= 0):
                return
            with anyio.move_on_after(min(left, _LOOK_AT_CLOCK_SECONDS) if left > 0 else _LOOK_AT_CLOCK_SECONDS):
                await self._turn_ended.wait()
            has_news = self._turn_ended.is_set()

    async def _settle(self, context: Context, pause: Pause, *, is_due: bool) -> bool:
        """Whether the wait is over. An undo or a change of model may still be taken back before it is due."""
        is_typed_over = await pause.has_been_typed_over(context)
        if not is_typed_over and await pause.has_gone_on(context):  # a job's end woke the model
            pause._replace(state="over").save(context)
            return True
        if not (is_due or is_typed_over):
            return False
        obstacle = await pause.obstacle(context)
        await anyio.sleep(0)  # it may have been called off meanwhile
        if obstacle:
            ask(context, pause, obstacle)
            return True
        with contextlib.suppress(UserError):  # a turn is running, and its end brings us back
            go_on(context, pause, "The usage limit should have reset. Going on.")
            return True
        return False


def go_on(context: Context, pause: Pause, text: str) -> None:
    with context.at_rest():
        pause._replace(state="resumed").save(context, text)
        context.wake(_GO_ON)


def ask(context: Context, pause: Pause, reason: str) -> None:
    way = "/redo and then /limit resume" if reason == UNDONE else "/limit resume"
    text = f"The paused turn does not go on by itself: {reason}. Type {way} to continue it, or /limit dismiss."
    pause._replace(state="asking", reason=reason).save(context, text)


def cancel(context: Context, pause: Pause) -> None:
    context.state(Waiting).call_off()
    ask(context, pause, "you cancelled that")


def due_time(context: Context, resets_at: float, fruitless: int) -> float:
    """A little late, since the provider's clock is not ours, and later each time that was not enough."""
    return max(resets_at, time.time()) + float(context.workspace.settings["resumeGraceSeconds"] * 4**fruitless)
