"""Every tool call takes this one path: validate, hooks, permission, run, hooks, log."""

from __future__ import annotations

import contextlib
import itertools
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import anyio
import anyio.lowlevel
from pydantic import ValidationError

from mendcode.api.daemon import Arguments, Effects, Relay, Tool, ToolResult
from mendcode.api.daemon.hooks import ToolCall
from mendcode.daemon.attachments import store_picture
from mendcode.daemon.permissions import Decision, decide, strictest
from mendcode.daemon.scope import Scope, current_call
from mendcode.daemon.validation import describe
from mendcode.protocol.events import Block, Event, call_summary
from mendcode.store.database import StoreError
from mendcode.system.errors import UserError, explain
from mendcode.system.text import clip, to_json

if TYPE_CHECKING:
    from mendcode.daemon.session import Session

MAX_RESULT_BYTES = 128 << 10
_MAX_PARALLEL = 8
_MAX_RELAYS = 3
_logger = logging.getLogger(__name__)


class _Ready(NamedTuple):
    """A call with valid arguments."""

    tool: Tool[Any]
    scope: Scope
    arguments: Arguments

    def effects(self) -> Effects:
        return self.tool.effects(self.scope, self.arguments)

    def summary(self) -> str:
        return call_summary(self.tool.summary(self.arguments))

    def described(self) -> ToolCall:
        return ToolCall(self.tool.name, self.arguments.model_dump(exclude_unset=True), self.effects())


class _Refused(UserError):
    def __init__(self, message: str, decision: Decision) -> None:
        super().__init__(message)
        self.decision = decision


class Pipeline:
    """One for each turn."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._grants: set[tuple[str, Effects]] = set()

    async def run(self, calls: Sequence[Block]) -> None:
        """Neighbouring calls that change nothing run together; all others run in the order given."""
        prepared = [(call, self._prepare_or_error(call)) for call in calls]
        for is_parallel, group in itertools.groupby(
            prepared, lambda p: isinstance(p[1], _Ready) and p[1].tool.parallel
        ):
            batch = list(group)
            if is_parallel and len(batch) > 1:
                await self._run_together(batch)
            else:
                for call, ready in batch:
                    await self._run_and_log(call, ready)

    async def _run_together(self, batch: list[tuple[Block, _Ready | Exception]]) -> None:
        waiting = iter(batch)

        async def work() -> None:
            for call, ready in waiting:
                await self._run_and_log(call, ready)

        try:
            async with anyio.create_task_group() as group:
                for _ in batch[:_MAX_PARALLEL]:
                    group.start_soon(work)
        except ExceptionGroup as errors:  # only the store's errors get this far
            raise errors.exceptions[0] from None

    def _prepare_or_error(self, call: Block) -> _Ready | Exception:
        try:
            if "problem" in call:
                raise UserError(call["problem"])
            return self._prepare(call["name"], call["arguments"])
        except Exception as error:
            return error

    def _prepare(self, name: str, given: Mapping[str, Any]) -> _Ready:
        session = self._session
        for _ in range(_MAX_RELAYS):
            feature, tool = session.services.loader.find("tools", name, session.workspace.features)
            try:
                # Models write null for an optional argument that they mean to leave out.
                arguments = tool.arguments.model_validate({k: v for k, v in given.items() if v is not None})
            except ValidationError as error:
                known = ", ".join(tool.arguments.model_fields)
                raise UserError(f"Invalid arguments: {describe(error)}. {name} takes: {known}.") from None
            if not isinstance(tool, Relay):
                return _Ready(tool, session.scope(feature), arguments)
            name, given = tool.target(arguments)
        raise UserError("Call the tool directly.")

    async def _run_and_log(self, call: Block, ready: _Ready | Exception) -> None:
        await anyio.lowlevel.checkpoint_if_cancelled()
        current_call.set(call["id"])
        event: Event = {"type": "tool.finished", "call": call["id"], "name": call["name"]}
        blobs: list[bytes] = []
        try:
            if isinstance(ready, Exception):
                raise ready
            event |= {"name": ready.tool.name, "summary": ready.summary()}
            ready, described = await self._authorise(ready)
            event |= {"summary": ready.summary()}
            self._session.feed.broadcast(event | {"type": "tool.started"})
            hooks, effects = self._session.hooks, described.effects
            is_change = effects.writes or effects.command is not None
            async with hooks.around_change(effects) if is_change else contextlib.nullcontext():
                # The user or a hook may have kept it waiting for long.
                if ready.effects() != effects:
                    raise UserError("Not run: a path or a setting changed while it waited. Look again, then retry.")
                result = await hooks.after_tool(described, await self._run(ready))
            to_json(dict(result.details))  # details that cannot be stored fail this call, not the turn
            if result.pictures:
                stored = [await store_picture(picture) for picture in result.pictures]
                event["attachments"], blobs = [each[0] for each in stored], [each[1] for each in stored]
        except _Refused as refusal:
            result = ToolResult(str(refusal), is_error=True)
            verdict, reason, mode = refusal.decision
            event["refused"] = {"reason": reason, "needsApproval": verdict == "ask", "allowedIn": mode}
        except Exception as error:
            result = _error_result(error, call["name"])
        event["text"] = clip(result.text, MAX_RESULT_BYTES)
        event |= {"error": True} if result.is_error else {}
        event |= {"details": dict(result.details)} if result.details else {}
        self._session.feed.append(event, blobs)
        await anyio.lowlevel.checkpoint_if_cancelled()  # a tool may answer an interrupt with its partial result

    async def _run(self, ready: _Ready) -> ToolResult:
        try:
            return await ready.tool.run(ready.scope, ready.arguments)
        except Exception as error:
            return _error_result(error, ready.tool.name)

    async def _authorise(self, ready: _Ready) -> tuple[_Ready, ToolCall]:
        """The call as it may run, after any rewriting by hooks."""
        call = ready.described()
        versions, objections = [call], list[Decision]()
        for opinion in await self._session.hooks.before_tool(call) if self._decide(call).verdict != "deny" else ():
            if opinion.verdict:
                objections.append(Decision(opinion.verdict, opinion.reason))
            if opinion.arguments is not None:
                ready = self._prepare(call.name, opinion.arguments)
                versions.append(call := ready.described())

        def judge() -> Decision:
            decision = strictest(*map(self._decide, versions), *objections)
            never_asks = self._session.mode == "full"
            return Decision("allow") if decision.verdict == "ask" and never_asks else decision

        if (decision := judge()).verdict == "deny":
            raise _Refused(f"Not run: {decision.reason}. Do not try to get around this.", decision)
        grant = (call.name, call.effects)
        if decision.verdict == "ask" and grant not in self._grants and grant not in self._session.grants:
            await self._ask(ready, call, decision, lambda: judge().verdict == "allow")
        return ready, call

    def _decide(self, call: ToolCall) -> Decision:
        session = self._session
        return decide(call.name, call.effects, session.workspace, session.rules, session.scratch)

    async def _ask(self, ready: _Ready, call: ToolCall, decision: Decision, is_allowed: Callable[[], bool]) -> None:
        if self._session.caller.headless:
            raise _Refused(
                f"Not run: this needs the user's approval, because {decision.reason}, and nobody can give it in "
                "this headless run. Do what you can without it, and say what is left for the user.",
                decision,
            )
        effects = call.effects
        fields = {
            "kind": "approval",
            "call": current_call.get(),
            "name": call.name,
            "text": ready.summary(),
            "reason": decision.reason,
            "effects": effects._asdict() | {"reads": [*map(str, effects.reads)], "writes": [*map(str, effects.writes)]},
            "preview": await self._preview(ready),
        }
        # The mode may have been loosened while the preview was made.
        answer = {"choice": "once"} if is_allowed() else await self._session.requests.ask(fields, is_allowed)
        if answer["choice"] == "deny":
            said = f" They said: {answer['text']}" if answer.get("text") else ""
            raise _Refused(f"Not run: the user declined.{said}", Decision("deny", "the user declined"))
        # The wait may have been long: a link may lead elsewhere now, or the mode may have changed.
        if ready.effects() != effects:
            raise UserError("Not run: a path changed while the user was deciding. Look again, then retry.")
        if (now := self._decide(call)).verdict == "deny":
            raise _Refused(f"Not run: {now.reason}.", now)
        if answer["choice"] != "once":
            (self._grants if answer["choice"] == "turn" else self._session.grants).add((call.name, effects))

    async def _preview(self, ready: _Ready) -> str | None:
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
