"""The stored pause, and the reasons not to continue it unasked."""

import time
from typing import Literal, NamedTuple

from mendcode.api.daemon import Context, UserError

_EVENT = "limit.pause"
_STALE_SECONDS = 24 * 3600
UNDONE, TYPED_OVER = "it was undone", "you have written since"


class Pause(NamedTuple):
    """Each change is logged whole, so the newest event is the state."""

    state: Literal["waiting", "asking", "resumed", "over"]
    owner: str  # the session; a fork inherits the event, but must not do the same work a second time
    turn: int  # the `seq` at which the paused turn started
    since: int  # what the user does after this `seq` is news
    model: str
    address: str
    resets_at: float | None
    due_at: float | None = None
    fruitless: int = 0  # resumes in a row that met the limit again
    reason: str = ""  # why it asks

    def save(self, context: Context, text: str = "") -> "Pause":
        context.log.append({"type": _EVENT, "pause": self._asdict(), **({"text": text} if text else {})})
        return self

    @classmethod
    async def latest(cls, context: Context) -> "Pause | None":
        """An undo does not hide it, so that the user is told why nothing goes on."""
        if not (events := await context.log.read(types=[_EVENT], undone=True)):
            return None
        pause = cls(**events[-1]["pause"])
        if pause.owner != context.session and pause.state == "waiting":
            return pause._replace(state="asking", reason="this session is a fork")
        return pause

    async def is_undone(self, context: Context) -> bool:
        starts = await context.log.read(self.turn - 1, types=["turn.started"])
        return not starts or starts[0]["seq"] != self.turn

    async def has_been_typed_over(self, context: Context) -> bool:
        return bool(await context.log.read(self.since, types=["user.message"]))

    async def has_gone_on(self, context: Context) -> bool:
        replies = await context.log.read(self.since, types=["assistant.message"])
        return any(reply["stop"] != "interrupted" for reply in replies)

    async def obstacle(self, context: Context) -> str | None:
        if await self.is_undone(context):
            return UNDONE
        if await self.has_been_typed_over(context):
            return TYPED_OVER
        if self.due_at and time.time() - self.due_at > _STALE_SECONDS:
            return "its time passed over 24 hours ago"
        try:
            facts = context.current().model.facts()
        except UserError as error:
            return f"its model cannot be used ({str(error).rstrip('.')})"
        if facts.name != self.model:
            return f"the model has changed from {self.model} to {facts.name}"
        if facts.address != self.address:
            return f"the address of {self.model} has changed from {self.address} to {facts.address}"
        return None
