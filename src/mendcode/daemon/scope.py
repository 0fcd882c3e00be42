"""One feature's capabilities in one session: the kernel's side of `api.daemon.Context`."""

from __future__ import annotations

import copy
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

import anyio

from mendcode.api.daemon import Completion, Effects, Found, Log, Question, ToolSpec, Workspace
from mendcode.api.daemon.context import Resident
from mendcode.api.daemon.family import Bounds
from mendcode.api.daemon.hooks import ToolCall, ToolDecision
from mendcode.daemon import moving
from mendcode.daemon.approvals import Approval
from mendcode.daemon.background import TIMER, Work
from mendcode.daemon.capabilities import Capabilities
from mendcode.daemon.family import in_worktree
from mendcode.daemon.inbox import Caller, Input
from mendcode.daemon.limits import Spending
from mendcode.daemon.model_context import ModelContext
from mendcode.daemon.permissions import MODES, may_read_unasked, written_by
from mendcode.protocol.events import Event
from mendcode.system.paths import working_directory

if TYPE_CHECKING:
    from mendcode.api.daemon.tools import Used
    from mendcode.daemon.children import Children
    from mendcode.daemon.others import Others
    from mendcode.daemon.peer import Peer
    from mendcode.daemon.session import Session

T = TypeVar("T")
P = ParamSpec("P")
current_approval: ContextVar[Approval | None] = ContextVar("current_approval", default=None)
_limits_at_start: ContextVar[tuple[str, Bounds] | None] = ContextVar("limits_at_start", default=None)
_LOOK_AT_CLOCK_SECONDS = 20  # the loop's own clock stands still while the machine sleeps


class Scope(Capabilities):
    def __init__(self, session: Session, feature: str) -> None:
        super().__init__(session.services, feature, session.hidden)
        self._session = session
        self._own_workspace: Workspace | None = None
        self._own_caller: Caller | None = None
        self.asker: Peer | None = None  # in a method's own copy
        self._choices = session.choices  # as they were when the own caller came
        self.states: dict[object, object] = {}
        self.folds: dict[object, object] = {}
        self.session = session.id
        self.log: Log = session.feed

    def within(self, workspace: Workspace, caller: Caller | None = None) -> Scope:
        """For a caller whose environment must not become that of a turn which somebody else started."""
        scope = copy.copy(self)
        scope._own_workspace, scope._own_caller = workspace, caller
        if caller is not self._own_caller:
            scope._choices = self._session.choices
        return scope

    def current(self) -> Scope:
        own = self._own_caller
        if own and (chosen := self._session.choices - self._choices):  # its flags would outrank a later choice
            own = own._replace(flags={key: value for key, value in own.flags.items() if key not in chosen})
        return self.within(self._session.workspace_for(own or self._session.caller), own)

    @property
    def workspace(self) -> Workspace:
        return self._own_workspace or self._session.workspace

    @property
    def caller(self) -> Caller:
        return self._own_caller or self._session.caller

    @property
    def model(self) -> ModelContext:
        return ModelContext(self._session, self.workspace)

    @property
    def spending(self) -> Spending:
        return Spending(self._session)

    @property
    def children(self) -> Children:
        from mendcode.daemon.children import Children

        return Children(self._session, self, self._feature)

    @property
    def has_children_at_work(self) -> bool:
        return bool(self._session.family.errands)

    @property
    def others(self) -> Others:
        from mendcode.daemon.others import Others

        return Others(self._session, self, self._feature)

    @property
    def role(self) -> str | None:
        return self._session.options.get("role", "child") if self._session.family.parent else None

    @property
    def principal(self) -> Scope | None:
        errand = self._session.family.errand
        return errand.parent.scope(self._feature) if errand and errand.is_awaited else None

    @property
    def employer(self) -> Scope | None:
        return parent.scope(self._feature) if (parent := self._session.family.employer) else None

    @property
    def headless(self) -> bool:
        return self._session.caller.headless

    def client_covers(self, directory: Path) -> bool:
        return not self.asker or self.asker.covers(directory)

    @property
    def is_closing(self) -> bool:
        return self._session.is_closing

    @property
    def call_id(self) -> str | None:
        return approval.call if (approval := current_approval.get()) else None

    @property
    def outer_call(self) -> str | None:
        return approval.within if (approval := current_approval.get()) else None

    @property
    def is_waiting(self) -> bool:
        return self._session.state == "waiting" or bool(self._session.feed.relayed)

    def scratch(self) -> Path:
        self._session.scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self._session.scratch

    def state(self, kind: Callable[[], T]) -> T:
        if kind not in self.states:
            self.states[kind] = kind()
        return cast(T, self.states[kind])

    def fold(self, kind: Callable[[], T]) -> T:
        if kind not in self.folds:
            self.folds[kind] = kind()
        return cast(T, self.folds[kind])

    def configure(self, options: Mapping[str, Any]) -> None:
        self._session.configure(options)

    def at_rest(self) -> AbstractContextManager[None]:
        return self._session.at_rest()

    def rewind(self, to: int, text: str) -> Event:
        return self._session.rewind(to, text)

    def move(self, directory: Path) -> None:
        session, approval = self._session, current_approval.get()
        if (directory := working_directory(str(directory))) == session.directory:
            return
        move = moving.planned(session, directory, self.caller, by_its_tool=bool(approval))
        if approval:
            approval.move = move
        else:
            move()

    def sessions_in(self, folder: Path) -> list[Resident]:
        return moving.residents(self._session.sessions, folder)

    def rehouse(self, folder: Path, directory: Path) -> None:
        moving.rehouse(self._session.sessions, folder, directory)

    def work(self) -> list[dict[str, Any]]:
        return self._session.background.items()

    def background(
        self,
        label: str,
        work: Callable[[], Awaitable[None]],
        *,
        kind: str = "task",
        standing: bool = False,
        on_stop: Callable[[], None] | None = None,
    ) -> Callable[[Mapping[str, Any]], None]:
        if standing:
            self._session.standing.note(self._feature, self.caller, self.workspace.settings)
        self._start(listed := Work(self._feature, self.mask(label), kind, standing, on_stop), work)
        return lambda details: self._session.background.describe(listed, details)

    def quietly(self, work: Callable[[], Awaitable[None]]) -> None:
        self._start(Work(self._feature, None), work)

    def later(self, at: float, work: Callable[[], Awaitable[None]]) -> Callable[[], None]:
        async def wait_and_work() -> None:
            while (left := at - time.time()) > 0:
                await anyio.sleep(min(left, _LOOK_AT_CLOCK_SECONDS))
            await anyio.sleep(0)  # it may have been called off already
            await work()

        self._start(timer := Work(self._feature, None, TIMER), wait_and_work)
        return timer.cancel_scope.cancel

    def _start(self, entry: Work, work: Callable[[], Awaitable[None]]) -> None:
        if guard := self.loader.guard(self._feature):
            work = guard.awaited(work)
        self._session.background.start(entry, self.in_present_mode(work))

    def in_present_mode(self, work: Callable[P, Awaitable[None]]) -> Callable[P, Awaitable[None]]:
        """So that a turn which it wakes has no looser permission mode or bounds than the session has now."""
        workspace = self.workspace if self._own_caller else self._session.workspace
        limits = workspace.settings["permissionMode"], workspace.bounds

        async def run(*given: P.args, **named: P.kwargs) -> None:
            _limits_at_start.set(limits)
            await work(*given, **named)

        return run

    def wake(self, text: str, *, is_asked_for: bool = False) -> None:
        caller, earlier = self.caller, _limits_at_start.get()
        if (earlier and not is_asked_for) or not self._own_caller:
            # Nobody watches a turn that starts by itself, so it gains nothing from a mode given since the work began.
            mode, bounds = earlier or ("full", caller.bounds)
            mode = min(self._session.mode, mode, key=MODES.index)
            caller = caller._replace(flags={**caller.flags, "permissionMode": mode}, bounds=bounds)
        self._session.submit(Input(text, caller, steers=True, source=self._feature))

    async def prompt(self, text: str) -> str | None:
        session = self._session
        if session.state == "idle":
            session.adopt(self.caller, self.workspace)
        if (sent := await session.hooks.prompt(session.capture_keys(text), self.workspace, self)) is None:
            return None
        session.submit(item := Input(sent, self.caller))
        # A first message names the session, which a terminal otherwise learns from the answer to its own prompt.
        self.log.broadcast({"type": "session.renamed", "title": session.sessions.records.find(self.session).title})
        return item.id

    def tell(self, text: str) -> None:
        self.log.append({"type": "context.added", "source": self._feature, "text": text, "deferred": True})

    async def complete(self, instructions: str, text: str, role: str | None = None) -> Completion:
        completion = await self.model.complete(instructions, self.mask(text), role)
        used = {"source": self._feature, "model": completion.model, "usage": completion.usage}
        self.log.append({"type": "usage.added", **used})
        return completion

    async def call(self, method: str, /, **params: Any) -> Any:
        feature, found = self.loader.find("methods", method, self.workspace.features)
        scope = self._session.scope(feature).within(self.workspace, self._own_caller)
        return await found.handler(scope, {"session": self.session, **params})

    def progress(self, text: str) -> None:
        self.log.broadcast({"type": "tool.output", "call": self.call_id, "text": text})

    async def ask(self, question: Question) -> str | None:
        if self.headless or self._session.state == "idle":
            return None
        modes = {option: mode for option, mode in (question.modes or {}).items() if option in question.options}
        if unknown := set(modes.values()).difference(MODES):
            raise ValueError(f"{min(unknown)!r} is not a permission mode")
        fields: dict[str, Any] = {"kind": "question", "call": self.call_id, "text": question.text}
        fields["options"] = list(question.options)
        optional = {"detail": question.detail, "modes": modes, "settings": question.settings}
        fields |= {key: value for key, value in optional.items() if value}
        answer = await self._session.requests.ask(fields)
        if answer.get("choice") == "deny":
            return None
        if mode := modes.get(answer["text"]):
            self._session.configure({"permissionMode": mode})
        return str(answer["text"])

    async def authorise(self, effects: Effects, *, is_approved: bool = False) -> None:
        if (approval := current_approval.get()) is None:
            raise RuntimeError("only a running tool can ask for more")
        await approval.extend(effects, is_approved=is_approved)

    async def use_tool(self, name: str, arguments: Mapping[str, Any]) -> Used:
        from mendcode.daemon.nested_calls import NestedCalls

        if (approval := current_approval.get()) is None:
            raise RuntimeError("only a running tool can use another")
        approval.nested = approval.nested or NestedCalls()
        return await approval.nested.use(self._session, approval, name, arguments)

    def written_by(self, effects: Effects) -> Collection[Path] | None:
        return written_by(effects, self.workspace)

    def may_read(self, path: Path) -> bool:
        return may_read_unasked(path, self.workspace, self._session.rules)

    def tools(self) -> list[ToolSpec[Any]]:
        loader, on = self.loader, self.workspace.features
        mode = self.workspace.settings["permissionMode"]
        return [
            loader.find("tools", name, on)[1]
            for name, entry in loader.tool_entries(on, self.workspace.bounds).items()
            if entry.get("mode", mode) == mode
        ]

    async def sourced_tools(self) -> list[Found]:
        sources = self.loader.sources(self.workspace.features)
        found = [await source.search(self._session.scope(feature)) for feature, source in sources]
        admits = self.workspace.bounds.admits
        return [each._replace(tools=[tool for tool in each.tools if admits(tool.name)]) for each in found]

    async def judge(self, call: ToolCall, checkout: Path | None = None) -> ToolDecision:
        from mendcode.daemon.outside_calls import judged

        here = there = self.workspace
        if checkout and checkout != here.project:
            there = in_worktree(here, self._services.workspace(checkout, self.caller, self._session.options)[0])
        return await judged(self._session, call, here, there)

    def denies(self, tool: str, effects: Effects) -> bool:
        return bool(self._session.rules.deny.covering(tool, effects))

    def asking_rule(self, tool: str, effects: Effects) -> str | None:
        return self._session.rules.ask.covering(tool, effects)
