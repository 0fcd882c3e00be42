"""Running features' hooks, each with its own rule for what a failure means."""

from __future__ import annotations

import dataclasses
import logging
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import anyio

from mendcode.api.daemon import CompactionRequest, Effects, ToolResult, TurnPaused, Workspace, hooks
from mendcode.api.daemon.family import GUARDED
from mendcode.api.daemon.hooks import (
    Fragment,
    Keepsake,
    ModelChoice,
    ModelFailure,
    Point,
    ToolCall,
    ToolDecision,
    TurnEnd,
)
from mendcode.daemon.approvals import Refused
from mendcode.daemon.decisions import Decision
from mendcode.daemon.family import BRIEFED
from mendcode.daemon.hidden import told_to_model
from mendcode.daemon.loaders import loader_of
from mendcode.protocol.events import Event
from mendcode.protocol.rpc import RpcError
from mendcode.store.database import StoreError
from mendcode.system.errors import UserError
from mendcode.system.text import clip

if TYPE_CHECKING:
    from mendcode.daemon.scope import Scope
    from mendcode.daemon.session import Session

F = TypeVar("F")
_logger = logging.getLogger(__name__)


class Hooks:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._prompts: dict[anyio.CancelScope, object] = {}  # those still with the hooks, and who sent each

    def _handlers(
        self, point: Point[F], on: frozenset[str] | None = None, workspace: Workspace | None = None
    ) -> list[tuple[str, Scope, F]]:
        loader = loader_of(workspace) if workspace else self._session.loader
        on = on or (workspace or self._session.workspace).features
        if point != hooks.AFTER_RESTART:
            on -= {feature for feature in loader.dormant if not self._has_state(feature)}
        return [(feature, self._session.scope(feature), handler) for feature, handler in loader.hooks(point, on)]

    def _has_state(self, feature: str) -> bool:
        """Here, or in a session whose agent this one works for."""
        session: Session | None = self._session
        while session and not (feature in session.scopes and session.scopes[feature].states):
            session = session.family.employer
        return session is not None

    @contextmanager
    def _skipping_failure(self, feature: str, point: Point[F]) -> Iterator[None]:
        try:
            yield
        except hooks.ChangeRefused as refusal:
            raise Refused(f"Not run: {refusal}.", Decision("deny", str(refusal))) from None
        except Exception as error:
            self._session.feed.notify("warning", f"{_failure(feature, point, error)} It was skipped.")

    async def prompt(self, text: str, workspace: Workspace, sender: object) -> str | None:
        with anyio.CancelScope() as cancel_scope:
            self._prompts[cancel_scope] = sender
            try:
                return await self._prompt(text, workspace)
            finally:
                del self._prompts[cancel_scope]
        raise RpcError("interrupted", "Interrupted. The prompt was not sent.")

    def withdraw(self, sender: object = None) -> bool:
        """Cancel the prompts that hooks are still looking at: one sender's, or all. Returns whether there were any."""
        chosen = [cancel_scope for cancel_scope, owner in self._prompts.items() if sender in (None, owner)]
        for cancel_scope in chosen:
            cancel_scope.cancel()
        return bool(chosen)

    async def _prompt(self, text: str, workspace: Workspace) -> str | None:
        for feature, scope, handler in self._handlers(hooks.PROMPT, workspace=workspace):
            try:
                rewritten = await handler(scope, text)
            except Exception as error:
                raise UserError(f"{_failure(feature, hooks.PROMPT, error)} The prompt was not sent.") from None
            if rewritten is None:
                return None
            text = rewritten
        return text

    def before_turn(self) -> None:
        for feature, scope, handler in self._handlers(hooks.BEFORE_TURN):
            with self._skipping_failure(feature, hooks.BEFORE_TURN):
                handler(scope)

    def before_move(self, on: frozenset[str]) -> None:
        for feature, scope, handler in self._handlers(hooks.BEFORE_MOVE, on):
            with self._skipping_failure(feature, hooks.BEFORE_MOVE):
                handler(scope)

    def after_rewind(self) -> None:
        for feature, scope, handler in self._handlers(hooks.AFTER_REWIND):
            with self._skipping_failure(feature, hooks.AFTER_REWIND):
                handler(scope)

    @asynccontextmanager
    async def around_change(self, effects: Effects | None) -> AsyncIterator[None]:
        async def leave(feature: str, entered: AbstractAsyncContextManager[None]) -> None:
            with self._skipping_failure(feature, hooks.AROUND_CHANGE):
                await entered.__aexit__(None, None, None)

        async with AsyncExitStack() as stack:
            for feature, scope, handler in self._handlers(hooks.AROUND_CHANGE):
                with self._skipping_failure(feature, hooks.AROUND_CHANGE):
                    await (entered := handler(scope, effects)).__aenter__()
                    stack.push_async_callback(leave, feature, entered)
            yield

    async def context(self) -> list[Fragment]:
        fragments: list[Fragment] = []
        for feature, scope, handler in self._handlers(hooks.CONTEXT):
            with self._skipping_failure(feature, hooks.CONTEXT):
                fragments += await handler(scope)
        if self._session.family.parent and (brief := await self._session.feed.read(types=[BRIEFED], undone=True)):
            fragments.append(Fragment("role", brief[-1]["text"], is_portable=True))
        hidden, withheld = self._session.hidden, self._session.workspace.withheld
        fragments = [each._replace(text=clip(hidden.mask()(each.text), hooks.MAX_FRAGMENT_BYTES)) for each in fragments]
        names = sorted(set(hidden.variables()) - withheld)
        return [*fragments, *[Fragment("hidden values", told_to_model(names), is_portable=True)] * bool(names)]

    def lend(self, engine: str, tools: Mapping[str, Mapping[str, Any]]) -> list[str]:
        names: set[str] = set()
        for feature, scope, handler in self._handlers(hooks.LEND):
            with self._skipping_failure(feature, hooks.LEND):
                names.update(handler(scope, engine, tools))
        return sorted(names.intersection(tools))

    async def before_step(self, step: int) -> None:
        if reason := self._session.family.reason_to_pause():
            raise TurnPaused(reason, GUARDED)
        for feature, scope, handler in self._handlers(hooks.BEFORE_STEP):
            try:
                decision = await handler(scope, step)
            except Exception as error:
                raise TurnPaused(_failure(feature, hooks.BEFORE_STEP, error)) from None
            if decision and decision.stop:
                raise TurnPaused(decision.stop, decision.kind)
            if decision and decision.note:
                self._note(feature, decision.note)

    async def request(self, choice: ModelChoice) -> ModelChoice:
        for feature, scope, handler in self._handlers(hooks.REQUEST):
            with self._skipping_failure(feature, hooks.REQUEST):
                choice = await handler(scope, choice) or choice
        return choice

    async def after_failure(self, failures: Sequence[ModelFailure]) -> bool:
        for feature, scope, handler in self._handlers(hooks.AFTER_FAILURE):
            recovery = None
            with self._skipping_failure(feature, hooks.AFTER_FAILURE):
                recovery = await handler(scope, failures)
            if recovery and recovery.pause:
                raise TurnPaused(self._session.services.secrets.mask(recovery.pause), recovery.kind)
            if recovery and recovery.retry:
                return True
        return False

    async def before_compact(self) -> list[Keepsake]:
        mask, joined = self._session.hidden.mask(), dict[str, dict[str, str]]()
        for feature, scope, handler in self._handlers(hooks.BEFORE_COMPACT):
            with self._skipping_failure(feature, hooks.BEFORE_COMPACT):
                for title, items in await handler(scope):
                    joined.setdefault(title, {}).update({mask(label): mask(text) for label, text in items.items()})
        return [Keepsake(title, items) for title, items in joined.items() if items]

    async def compaction_starts(self, request: CompactionRequest) -> None:
        for feature, scope, handler in self._handlers(hooks.COMPACTION_STARTS):
            refusal = None
            with self._skipping_failure(feature, hooks.COMPACTION_STARTS):
                refusal = await handler(scope, request)
            if refusal:
                raise UserError(refusal)

    async def after_compact(self, event: Event) -> None:
        for feature, scope, handler in self._handlers(hooks.AFTER_COMPACT):
            with self._skipping_failure(feature, hooks.AFTER_COMPACT):
                await handler(scope, event)

    async def before_unload(self) -> None:
        """Nobody may be left to tell of a failure, and the store may be what failed."""
        if holding := frozenset(feature for feature, scope in self._session.scopes.items() if scope.states):
            for feature, scope, handler in self._handlers(hooks.BEFORE_UNLOAD, holding):
                try:
                    await handler(scope)
                except Exception:
                    _logger.exception("the before_unload hook of %s failed", feature)

    async def after_restart(self, feature: str) -> None:
        with self._skipping_failure(feature, hooks.AFTER_RESTART):
            for _, scope, handler in self._handlers(hooks.AFTER_RESTART, frozenset([feature])):
                await handler(scope)

    async def before_tool(
        self, call: ToolCall, is_denied: Callable[[], bool], workspace: Workspace | None = None
    ) -> list[ToolDecision]:
        """They are not asked about a call that is denied anyway."""
        decisions, handlers = [], self._handlers(hooks.BEFORE_TOOL, workspace=workspace)
        for feature, scope, handler in handlers if handlers and not is_denied() else ():
            try:
                decision = await handler(scope.within(workspace) if workspace else scope, call)
            except Exception as error:
                return [ToolDecision("deny", _failure(feature, hooks.BEFORE_TOOL, error).rstrip("."))]
            if decision:
                decisions.append(decision._replace(reason=decision.reason or f"{feature} objects"))
                call = call if decision.arguments is None else call._replace(arguments=decision.arguments)
        return decisions

    async def before_approval(self, call: ToolCall) -> str | None:
        for feature, scope, handler in self._handlers(hooks.BEFORE_APPROVAL):
            try:
                if refusal := await handler(scope, call):
                    return refusal
            except Exception as error:
                return _failure(feature, hooks.BEFORE_APPROVAL, error).rstrip(".")
        return None

    def after_asking(self, request: Event) -> None:
        for feature, scope, handler in self._handlers(hooks.AFTER_ASKING):
            with self._skipping_failure(feature, hooks.AFTER_ASKING):
                handler(scope, request)

    async def after_tool(self, call: ToolCall, result: ToolResult, nested: str | None = None) -> ToolResult:
        """`nested` is the summary of a call that a tool made. There, an addition would spoil the data and be lost."""
        for feature, scope, handler in self._handlers(hooks.AFTER_TOOL):
            with self._skipping_failure(feature, hooks.AFTER_TOOL):
                own, result = result.text, await handler(scope, call, result) or result
                if nested is not None and (added := _addition(own, result.text)):
                    told = f"About `{call.name} {nested}`, which ran inside your last call:\n{added}"
                    scope.tell(clip(scope.mask(told), hooks.MAX_FRAGMENT_BYTES))
                    result = dataclasses.replace(result, text=own)
        return result

    async def before_finish(self) -> bool:
        for feature, scope, handler in self._handlers(hooks.BEFORE_FINISH):
            with self._skipping_failure(feature, hooks.BEFORE_FINISH):
                if note := await handler(scope):
                    self._note(feature, note)
                    return True
        return False

    def after_turn(self, end: TurnEnd) -> None:
        with self._skipping_failure("a feature", hooks.AFTER_TURN):  # one that cannot be loaded
            for feature, scope, handler in self._handlers(hooks.AFTER_TURN):
                with self._skipping_failure(feature, hooks.AFTER_TURN):
                    handler(scope, end)

    def _note(self, feature: str, text: str) -> None:
        note = {
            "type": "context.added",
            "source": feature,
            "text": clip(self._session.hidden.mask()(text), hooks.MAX_FRAGMENT_BYTES),
        }
        self._session.feed.append(note)


def _addition(before: str, after: str) -> str:
    start = before.rstrip("\n") + "\n"
    return after[len(start) :].strip() if after.startswith(start) else ""


def _failure(feature: str, point: Point[F], error: Exception) -> str:
    if isinstance(error, StoreError):
        raise error
    if isinstance(error, UserError):
        return str(error)
    _logger.error("the %s hook of %s failed", point.name, feature, exc_info=error)
    return f"The {point.name} hook of {feature} failed: {error!r}."
