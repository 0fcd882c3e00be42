"""The calls that a running tool makes. The user sees them, and the model does not."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import anyio

from mendcode.api.daemon.tools import MAX_NESTED_BYTES, Used
from mendcode.daemon.approvals import Approval
from mendcode.daemon.pipeline import MAX_PARALLEL, Pipeline, Ready
from mendcode.daemon.scope import current_approval
from mendcode.protocol.events import NESTED, Block, Event
from mendcode.system.errors import UserError
from mendcode.system.text import byte_size, one_line, to_json

if TYPE_CHECKING:
    from mendcode.daemon.session import Session

_MAX_ARGUMENT_BYTES = 2 * MAX_NESTED_BYTES  # room to write back what was read


class _Place:
    def __init__(self) -> None:
        self.is_parallel = False
        self.is_prepared, self.is_over = asyncio.Event(), asyncio.Event()


class NestedCalls:
    """Those of one call. As in a reply, neighbours that change nothing run together, and all others in order."""

    def __init__(self) -> None:
        self._queue: list[_Place] = []
        self._room = anyio.Semaphore(MAX_PARALLEL)

    async def use(self, session: Session, outer: Approval, name: str, arguments: Mapping[str, Any]) -> Used:
        call: Block = {"type": "call", "id": f"nested-{os.urandom(6).hex()}", "name": one_line(name, 200)}
        call["arguments"] = dict(arguments)
        if len(to_json(call)) > _MAX_ARGUMENT_BYTES:
            call |= {"arguments": {}, "problem": f"Not run: its arguments are over {byte_size(_MAX_ARGUMENT_BYTES)}."}
        pipeline, earlier = Pipeline(session, within=outer.call), list(self._queue)
        self._queue.append(place := _Place())
        try:
            ready = await pipeline.prepare_or_error(call)
            if isinstance(ready, Ready) and ready.tool.name == outer.tool:
                ready = UserError(f"Not run: {outer.tool} cannot call itself.")
            place.is_parallel = isinstance(ready, Ready) and ready.tool.parallel
            place.is_prepared.set()
            for each in earlier:
                await each.is_prepared.wait()
                if not (place.is_parallel and each.is_parallel):
                    await each.is_over.wait()
            async with self._room:
                return await _run(session, pipeline, outer, call, ready)
        finally:
            self._queue.remove(place)
            place.is_prepared.set()
            place.is_over.set()
            current_approval.set(outer)


async def _run(session: Session, pipeline: Pipeline, outer: Approval, call: Block, ready: Ready | Exception) -> Used:
    made: Event = {"call": call["id"], "within": outer.call, "name": call["name"], "arguments": call["arguments"]}
    before = session.feed.append({"type": NESTED, **made})["seq"] - 1
    try:
        event, text = await pipeline.run_and_log(call, ready)
    except anyio.get_cancelled_exc_class():
        with anyio.CancelScope(shield=True):  # the turn may go on, so its end cannot be left to close this
            since = await session.feed.read(before, types=[NESTED, "tool.finished", "request.opened", "request.closed"])
        for each in session.feed.closing(each for each in since if each.get("call", call["id"]) == call["id"]):
            session.feed.append(each)
        raise
    is_error = "error" in event
    if len(text.encode(errors="replace")) > MAX_NESTED_BYTES:
        text, is_error = f"It ran, but its result is over {byte_size(MAX_NESTED_BYTES)}. Ask for less.", True
    return Used(text, is_error, "refused" in event)
