"""Every tool call takes this one path: validate, hooks, permission, run, hooks, log."""

from __future__ import annotations

import contextlib
import itertools
import json
import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import anyio
import anyio.lowlevel
from pydantic import ValidationError

from mendcode.api.daemon import Arguments, Effects, OpenArguments, Relay, Tool, ToolResult, Workspace
from mendcode.api.daemon.hooks import ToolCall
from mendcode.daemon.approvals import Approval, Refused
from mendcode.daemon.attachments import store_picture
from mendcode.daemon.loaders import loader_of
from mendcode.daemon.permissions import Decision
from mendcode.daemon.scope import Scope, current_approval
from mendcode.daemon.validation import describe
from mendcode.protocol.events import Block, Event, call_summary
from mendcode.store.database import StoreError
from mendcode.system.errors import UserError, explain
from mendcode.system.text import clip, to_json

if TYPE_CHECKING:
    from mendcode.daemon.session import Session

MAX_RESULT_BYTES = 128 << 10
MAX_PARALLEL = 16
_MAX_RELAYS = 3
_logger = logging.getLogger(__name__)


class Ready(NamedTuple):
    """A call with valid arguments."""

    tool: Tool[Any]
    scope: Scope
    arguments: Arguments

    def effects(self) -> Effects:
        return self.tool.effects(self.scope, self.arguments)

    def summary(self) -> str:
        return call_summary(self.tool.summary(self.arguments))

    def detail(self, call: ToolCall) -> str | None:
        """What a service or a target will get shows only in the arguments, so the user sees them whole."""
        if not (call.effects.service or call.effects.target):
            return None
        if self.tool.detail:
            return self.tool.detail(self.scope, self.arguments)
        return json.dumps(call.arguments, ensure_ascii=False, indent=2)

    def described(self) -> ToolCall:
        given = self.arguments.model_dump(exclude_unset=True)
        return ToolCall(self.tool.name, given, self.effects(), self.tool.equivalents)


async def prepare_call(
    session: Session, workspace: Workspace, name: str, given: Mapping[str, Any], *, may_start: bool = True
) -> Ready:
    loader = loader_of(workspace)
    for _ in range(_MAX_RELAYS):
        if sourced := loader.source_of(name, workspace.features):
            feature, source = sourced
            tool: Any = await source.find(session.scope(feature).within(workspace), name, may_start)
        else:
            feature, tool = loader.find("tools", name, workspace.features)
        if not issubclass(tool.arguments, OpenArguments):
            # Models write null for an optional argument that they mean to leave out.
            given = {key: value for key, value in given.items() if value is not None}
        try:
            arguments = tool.arguments.model_validate(given)
        except ValidationError as error:
            known = ", ".join(tool.arguments.model_fields)
            raise UserError(f"Invalid arguments: {describe(error)}. {name} takes: {known}.") from None
        if not isinstance(tool, Relay):
            return Ready(tool, session.scope(feature), arguments)
        name, given = tool.target(arguments)
    raise UserError("Call the tool directly.")


class Pipeline:
    """One for each turn, or for a call that the running tool call `within` makes."""

    def __init__(self, session: Session, within: str | None = None) -> None:
        self._session, self._within = session, within

    async def run(self, calls: Sequence[Block]) -> None:
        """Neighbouring calls that change nothing run together; all others run in the order given."""
        prepared = [(call, await self.prepare_or_error(call)) for call in calls]
        for is_parallel, group in itertools.groupby(prepared, lambda p: isinstance(p[1], Ready) and p[1].tool.parallel):
            batch = list(group)
            if is_parallel and len(batch) > 1:
                await self._run_together(batch)
            else:
                for call, ready in batch:
                    await self.run_and_log(call, ready)

    async def _run_together(self, batch: list[tuple[Block, Ready | Exception]]) -> None:
        waiting = iter(batch)

        async def work() -> None:
            for call, ready in waiting:
                await self.run_and_log(call, ready)

        try:
            async with anyio.create_task_group() as group:
                for _ in batch[:MAX_PARALLEL]:
                    group.start_soon(work)
        except ExceptionGroup as errors:  # only the store's errors get this far
            raise errors.exceptions[0] from None

    async def prepare_or_error(self, call: Block) -> Ready | Exception:
        try:
            if "problem" in call:
                raise UserError(call["problem"])
            return await self._prepare(call["name"], call["arguments"])
        except Exception as error:
            return error

    async def _prepare(self, name: str, given: Mapping[str, Any]) -> Ready:
        return await prepare_call(self._session, self._session.workspace, name, given)

    async def run_and_log(self, call: Block, ready: Ready | Exception) -> tuple[Event, str]:
        """Returns the `tool.finished`, and the whole of its text."""
        await anyio.lowlevel.checkpoint_if_cancelled()
        session = self._session
        event: Event = {"type": "tool.finished", "call": call["id"], "name": call["name"]}
        event |= {"within": self._within} if self._within else {}
        blobs: list[bytes] = []
        approval = None
        try:
            if isinstance(ready, Exception):
                raise ready
            event |= {"name": ready.tool.name, "summary": ready.summary()}
            current_approval.set(approval := Approval(session, call["id"], ready.tool.name, self._within))
            ready, described, reason = await self._authorise(ready, approval)
            event |= {"summary": ready.summary()}
            session.feed.broadcast(event | {"type": "tool.started"})
            event["allowed"] = reason
            result = await self._run(ready, described)
            to_json(dict(result.details))  # details that cannot be stored fail this call, not the turn
            event |= {"summary": call_summary(result.summary)} if result.summary else {}
            if result.pictures and not self._within:  # there they would use up the model's room for images
                stored = [await store_picture(picture) for picture in result.pictures]
                event["attachments"], blobs = [each[0] for each in stored], [each[1] for each in stored]
        except Refused as refusal:
            result = ToolResult(str(refusal), is_error=True)
            event.pop("allowed", None)
            event["refused"] = refusal.facts()
        except Exception as error:
            result = _error_result(error, call["name"])
        finally:
            current_approval.set(None)
        event["text"] = clip(text := session.hidden.mask()(result.text), MAX_RESULT_BYTES)
        event |= {"error": True} if result.is_error else {}
        event |= {"details": dict(result.details)} if result.details else {}
        session.feed.append(event, blobs)
        if approval and approval.move:  # only now, so that the hooks around a call see one place throughout
            approval.move()
        await anyio.lowlevel.checkpoint_if_cancelled()  # a tool may answer an interrupt with its partial result
        return event, text

    async def _run(self, ready: Ready, call: ToolCall) -> ToolResult:
        hooks = self._session.hooks
        async with hooks.around_change(call.effects) if call.effects.is_change else contextlib.nullcontext():
            # The user or a hook may have kept it waiting for long, and a link may lead elsewhere now.
            if ready.effects() != call.effects:
                raise UserError("Not run: a path or a setting changed while it waited. Look again, then retry.")
            try:
                result = await ready.tool.run(ready.scope, ready.arguments)
            except Refused:
                raise
            except Exception as error:
                result = _error_result(error, ready.tool.name)
            try:
                return await hooks.after_tool(call, result, nested=ready.summary() if self._within else None)
            except anyio.get_cancelled_exc_class():  # the call has run, and its caller raises this again
                return result

    async def _authorise(self, ready: Ready, approval: Approval) -> tuple[Ready, ToolCall, str]:
        """The call as it may run, after any rewriting by hooks, and why it may."""
        session, call = self._session, ready.described()
        if call.effects.is_change:
            session.hidden.refuse_markers(call.arguments, is_command=call.effects.command is not None)
        versions, objections = [call], list[Decision]()
        for opinion in await session.hooks.before_tool(call, lambda: approval.decide(call.effects).verdict == "deny"):
            if opinion.verdict:
                objections.append(Decision(opinion.verdict, opinion.reason))
            if opinion.arguments is not None:
                ready = await self._prepare(call.name, opinion.arguments)
                versions.append(call := ready.described())
        approval.described, approval.is_questioned = call, bool(objections)

        def judge() -> Decision:
            return approval.judge([version.effects for version in versions], objections)

        detail = ready.detail(call)
        reason = await approval.obtain(call.effects, ready.summary(), judge, lambda: self._preview(ready), detail)
        return ready, call, reason

    async def _preview(self, ready: Ready) -> str | None:
        try:
            return await ready.tool.preview(ready.scope, ready.arguments) if ready.tool.preview else None
        except (UserError, OSError):
            return None  # the error may quote a file that the model is not yet allowed to see


def _error_result(error: Exception, tool: str) -> ToolResult:
    if isinstance(error, StoreError):
        raise error
    if isinstance(error, UserError | OSError):
        return ToolResult(explain(error) if isinstance(error, OSError) else str(error), is_error=True)
    _logger.error("the tool %s failed", tool, exc_info=error)
    return ToolResult(f"The tool failed unexpectedly: {error!r}", is_error=True)
