"""One feature's capabilities in one session: the kernel's side of `api.daemon.Context`."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import anyio

from mendcode.api.daemon import Child, Log, Question, ToolSpec, Workspace
from mendcode.daemon.inbox import Input
from mendcode.daemon.permissions import MODES
from mendcode.daemon.rules import Rules

if TYPE_CHECKING:
    from mendcode.daemon.session import Session
    from mendcode.system.http import Http

T = TypeVar("T")
current_call: ContextVar[str | None] = ContextVar("current_call", default=None)
_mode_at_start: ContextVar[str] = ContextVar("mode_at_start", default="full")
_logger = logging.getLogger(__name__)


class Work(NamedTuple):
    label: str
    standing: bool
    cancel_scope: anyio.CancelScope


class Scope:
    def __init__(self, session: Session, feature: str) -> None:
        self._session = session
        self._services = session.services
        self._feature = feature
        self._states: dict[object, object] = {}
        self.work: dict[asyncio.Task[None], Work] = {}
        self.session = session.id
        self.log: Log = session.feed

    @property
    def workspace(self) -> Workspace:
        return self._session.workspace

    @property
    def http(self) -> Http:
        return self._services.http

    @property
    def headless(self) -> bool:
        return self._session.caller.headless

    def scratch(self) -> Path:
        self._session.scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self._session.scratch

    def state(self, kind: Callable[[], T]) -> T:
        if kind not in self._states:
            self._states[kind] = kind()
        return cast(T, self._states[kind])

    def spawn(
        self,
        argv: Sequence[str],
        on_output: Callable[[bytes], None],
        *,
        directory: Path | None = None,
        variables: Mapping[str, str] | None = None,
        takes_input: bool = False,
        pass_fds: Sequence[int] = (),
    ) -> Child:
        workspace = self.workspace
        withheld = workspace.credential_names.difference(workspace.settings["shell"]["passEnv"])
        directory = directory or workspace.directory
        environment = {name: value for name, value in workspace.environment.items() if name not in withheld}
        environment |= {"PWD": str(directory), **(variables or {})}
        watchdog = self._services.watchdog
        return Child(
            watchdog,
            argv,
            directory,
            environment,
            on_output,
            takes_input=takes_input,
            pass_fds=pass_fds,
            umask=workspace.umask,
        )

    def background(self, label: str, work: Callable[[], Awaitable[None]], *, standing: bool = False) -> None:
        cancel_scope, mode = anyio.CancelScope(), self._session.mode

        async def run() -> None:
            _mode_at_start.set(mode)
            try:
                with cancel_scope:
                    await work()
            except Exception:
                _logger.exception("background work of %s failed", self._feature)
            finally:
                del self.work[task]
                self._session.on_change()

        task = asyncio.create_task(run())
        self.work[task] = Work(label, standing, cancel_scope)

    def wake(self, text: str) -> None:
        # Nobody is watching a turn that starts by itself, so it gains nothing from a mode given since the work began.
        caller, mode = self._session.caller, min(self._session.mode, _mode_at_start.get(), key=MODES.index)
        caller = caller._replace(flags={**caller.flags, "permissionMode": mode})
        self._session.submit(Input(text, caller, steers=True, source=self._feature))

    def progress(self, text: str) -> None:
        self.log.broadcast({"type": "tool.output", "call": current_call.get(), "text": text})

    async def ask(self, question: Question) -> str | None:
        if self.headless or self._session.state == "idle":
            return None
        fields = {"kind": "question", "call": current_call.get(), "text": question.text}
        answer = await self._session.requests.ask(fields | {"options": list(question.options)})
        return None if answer.get("choice") == "deny" else str(answer["text"])

    def may_read(self, path: Path) -> bool:
        rules = self._session.rules
        return not (rules.deny.covering_path("read", path) or self._must_ask(rules, path))

    def _must_ask(self, rules: Rules, path: Path) -> bool:
        """A walk cannot stop to ask about each file, so it leaves out those that would need it."""
        return self.workspace.settings["permissionMode"] != "full" and bool(rules.ask.covering_path("read", path))

    def tools(self) -> list[ToolSpec[Any]]:
        loader, on = self._services.loader, self.workspace.features
        return [loader.find("tools", name, on)[1] for name in loader.names("tools", on)]

    async def close(self) -> None:
        for work in self.work.values():
            work.cancel_scope.cancel()
        if self.work:
            await asyncio.wait(list(self.work))
