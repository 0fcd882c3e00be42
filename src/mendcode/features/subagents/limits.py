"""How many children run at once, and how many one message of the user's may lead to."""

import contextlib
from collections.abc import Callable

import anyio

from mendcode.api.daemon import Context, UserError


class _Slots:
    def __init__(self) -> None:
        self.limiter = anyio.CapacityLimiter(1)


class _Tally:
    message = count = 0


async def slot(context: Context, *, waits: bool) -> Callable[[], None]:
    """Returns what frees it."""
    limiter, holder = context.state(_Slots).limiter, object()
    limiter.total_tokens = most = context.workspace.settings["tasksAtOnce"]
    try:
        limiter.acquire_on_behalf_of_nowait(holder)
    except anyio.WouldBlock:
        if not waits:
            raise UserError(f"Not started: {most} at once is the limit (`tasksAtOnce`). Wait for one to end.") from None
        context.progress(f"Waiting for its turn: {most} run at once.")
        await limiter.acquire_on_behalf_of(holder)
    return lambda: limiter.release_on_behalf_of(holder)


async def spend_one(context: Context) -> None:
    """A wake-up does not start the count again, so children cannot keep a session going for ever."""
    for session, _ in context.spending.lineage():  # up to the one where the user asked for this work
        with contextlib.nullcontext(context) if session == context.session else context.others.reach(session) as there:
            message, tally = await anext(there.log.newest("user.message"), {"seq": 0}), there.state(_Tally)
        if "sender" not in message:
            break
    if tally.message != message["seq"]:
        tally.message, tally.count = message["seq"], 0
    if tally.count >= (most := context.workspace.settings["tasksPerMessage"]):
        raise UserError(
            f"Not started: {most} tasks since the user's last message is the limit (`tasksPerMessage`). "
            "Do the rest yourself, or tell the user what is left."
        )
    tally.count += 1
