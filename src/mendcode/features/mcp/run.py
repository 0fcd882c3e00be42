"""One life of one server, from its start to its end."""

import asyncio
import contextlib
import itertools
import math
import os
from collections.abc import Awaitable, Mapping
from contextvars import Context as Variables
from contextvars import copy_context
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import anyio

from mendcode.api.daemon import Child, Context, Place, UserError, Workspace
from mendcode.features.mcp import forms
from mendcode.features.mcp.launch import Launch
from mendcode.features.mcp.link import Link
from mendcode.features.mcp.pipes import Outbox, wind_down
from mendcode.features.mcp.results import masker
from mendcode.features.mcp.untrusted import revocation
from mendcode.features.mcp.wire import FLOODED, LOST, MAX_MESSAGE_BYTES, Lines, failure
from mendcode.system.paths import find_program, without_project
from mendcode.system.text import byte_size, one_line

TIMED_OUT = "timed_out"
LOG_LINES = 200
_LOG_WIDTH = 2000
_HOST_SECONDS, _CLOSE_SECONDS, _PING_SECONDS = 60, 3, 2
_MOST_EXTENSIONS = 10  # progress puts a call's timeout off, but not for ever


class Owner(Protocol):
    name: str

    def note(self, line: str) -> None: ...

    def learn(self, listing: dict[str, Any]) -> None: ...


@dataclass
class _Call:
    context: Context | None
    timeout: anyio.CancelScope
    seconds: float
    last_moment: float
    variables: Variables = field(default_factory=copy_context)  # by which a question finds its tool call
    questions: set[asyncio.Task[Any]] = field(default_factory=set)

    def extend(self) -> None:
        if not self.questions:
            self.timeout.deadline = min(anyio.current_time() + self.seconds, self.last_moment)


class Run:
    def __init__(self, owner: Owner, place: Place, link: Link, launch: Launch, start_seconds: float) -> None:
        self._owner, self._link = owner, link
        self._calls: dict[int, _Call] = {}
        self._numbers = itertools.count(1)
        self._life = anyio.CancelScope()
        self._last_words: list[str] = []
        self._errors = Lines(self._note, _LOG_WIDTH)
        self.is_up = False
        self.is_settled = asyncio.Event()  # it is up, or never will be
        self.is_ending = False
        self.error: UserError | None = None  # None when it was stopped on purpose
        self._child = self._spawn(place, launch) if launch.argv else None
        self._outbox = Outbox(self._child) if self._child else None
        self._number = link.join(self)
        opening = {"remote": None if launch.argv else remote_of(launch, place.workspace)}
        # Even the user's own server may be running the project's code, from its `.venv` or `node_modules`.
        self._trusted = place.workspace if self._child and place.workspace.is_trusted else None
        self.task = asyncio.create_task(self._live(opening, start_seconds))

    def end(self, error: UserError | None = None) -> None:
        if not self.is_ending:
            self.is_ending, self.error = True, error
            self._life.cancel()

    async def request(self, method: str, params: Mapping[str, Any], seconds: float, context: Context | None) -> Any:
        now, number = anyio.current_time(), next(self._numbers)
        with anyio.CancelScope(deadline=now + seconds) as timeout:
            call = self._calls[number] = _Call(context, timeout, seconds, now + _MOST_EXTENSIONS * seconds)
            try:
                if not self.is_ending:
                    return await self._ask("request", method=method, params=params, call=number)
            except UserError as error:
                if error.kind != LOST:
                    raise
                self.end(error)
            finally:
                del self._calls[number]
                for question in call.questions:
                    question.cancel()
        if self.is_ending:
            raise self.error or UserError("it was stopped")
        late = f"it did not answer in {seconds:g} s"
        if not self._calls and not await self._is_responsive():
            self.end(UserError(late := f"{late} and had hung, so it was stopped"))
        raise UserError(f"{late}. The setting `mcp.callSeconds` gives it longer")

    def hear(self, kind: str, value: Any) -> None:
        if kind == "message" and self._outbox is not None:
            self._outbox.put(value + b"\n")
        elif kind == "log":
            self._owner.note(value[:_LOG_WIDTH])
        elif kind == "listing":
            self._owner.learn(value)
        elif kind == "ended":
            self.end(UserError(value))
        elif kind == "progress" and (call := self._calls.get(value["call"])):
            call.extend()
            if call.context:
                call.variables.run(call.context.progress, f"{one_line(masker(call.context)(value['text']), 200)}\n")

    async def elicit(self, form: Mapping[str, Any]) -> dict[str, Any]:
        """A server does not say which call its question is for, so with two sessions' calls open nobody is asked."""
        calls = [(call, call.context) for call in self._calls.values() if call.context]
        if len({context.session for _, context in calls}) != 1:
            return {"action": "cancel"}
        call, context = calls[-1]
        question = asyncio.create_task(forms.fill(context, self._owner.name, form), context=call.variables.copy())
        call.questions.add(question)
        call.timeout.deadline = math.inf
        try:
            await asyncio.wait([question])
            return {"action": "cancel"} if question.cancelled() else question.result()
        finally:
            question.cancel()
            call.questions.discard(question)
            call.last_moment = anyio.current_time() + _MOST_EXTENSIONS * call.seconds
            call.extend()

    def _ask(self, operation: str, /, **params: Any) -> Awaitable[Any]:
        return self._link.peer.call(operation, connection=self._number, **params)

    async def _is_responsive(self) -> bool:
        with anyio.move_on_after(_PING_SECONDS) as waiting, contextlib.suppress(UserError):
            await self._ask("request", method="ping", params={}, call=0)
        return not waiting.cancelled_caught

    async def _live(self, opening: Mapping[str, Any], seconds: float) -> None:
        try:
            with self._life:
                async with anyio.create_task_group() as group:
                    if self._child:
                        group.start_soon(self._watch, self._child)
                    if self._trusted:
                        group.start_soon(self._watch_trust, self._trusted)
                    await self._open(opening, seconds)
                    await anyio.sleep_forever()
        finally:
            self.end()
            self.is_up = False
            self.is_settled.set()
            for call in self._calls.values():
                call.timeout.cancel()
            await self._finish()

    async def _open(self, opening: Mapping[str, Any], seconds: float) -> None:
        try:
            with anyio.fail_after(_HOST_SECONDS):
                await self._link.peer.call("ready")  # the SDK's import is not the server's time
            with anyio.fail_after(seconds):
                self._owner.learn(await self._ask("open", **opening))
        except TimeoutError:
            advice = "The setting `mcp.startSeconds` gives it longer"
            self.end(failure(TIMED_OUT, f"it did not start in {seconds:g} s{self._said()}. {advice}"))
        except UserError as error:
            self.end(error)
        else:
            self.is_up = True
            self.is_settled.set()

    async def _watch(self, child: Child) -> None:
        status = await child.wait()
        self._errors.finish()
        if self._calls:  # an answer that it wrote last is still on its way through the host
            with anyio.move_on_after(_PING_SECONDS), contextlib.suppress(UserError):
                await self._ask("drain")
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        self.end(UserError(f"it {how}{self._said()}"))

    async def _watch_trust(self, workspace: Workspace) -> None:
        await revocation(workspace)
        self._owner.note("[the project is no longer trusted]")
        self.end()

    async def _finish(self) -> None:
        try:
            if self._child:
                self._link.peer.notify("drop", connection=self._number)
            else:  # it ends the session, and stores tokens that are being refreshed
                with anyio.move_on_after(_CLOSE_SECONDS), contextlib.suppress(UserError):
                    await self._ask("close")
        finally:
            self._link.leave(self._number)
            if self._child:
                await wind_down(self._child)

    def _spawn(self, place: Place, launch: Launch) -> Child:
        if not os.path.isdir(launch.directory):
            raise UserError(f"its folder {launch.directory} does not exist")
        argv = [program_of(launch, place.workspace), *launch.argv[1:]]
        output = Lines(self._receive, MAX_MESSAGE_BYTES)
        variables = {**dict.fromkeys(launch.unset), **launch.env}
        options: dict[str, Any] = {"directory": Path(launch.directory), "variables": variables, "takes_input": True}
        try:
            return place.spawn(argv, output, on_errors=self._errors, **options)
        except (OSError, ValueError) as error:
            raise UserError(f"{launch.argv[0]} could not be run ({getattr(error, 'strerror', error)})") from None

    def _receive(self, lines: list[bytes]) -> None:
        """Servers print banners and debugging there too."""
        self._note([line for line in lines[-LOG_LINES:] if not _is_message(line)])
        for line in () if self.is_ending else filter(_is_message, lines):
            if len(line) > MAX_MESSAGE_BYTES:
                self.end(UserError(f"it sent a message of over {byte_size(MAX_MESSAGE_BYTES)}, so it was stopped"))
            elif self._link.backlog > 2 * MAX_MESSAGE_BYTES:
                self.end(UserError(FLOODED))
            else:
                self._link.peer.relay(self._number, line)

    def _note(self, lines: list[bytes]) -> None:
        for line in lines[-LOG_LINES:]:
            if text := line[:_LOG_WIDTH].decode(errors="replace").rstrip():
                self._owner.note(text := text + "…" * (len(line) > _LOG_WIDTH))
                self._last_words = [*self._last_words[-2:], text]

    def _said(self) -> str:
        return f" (its last words: {' ⏎ '.join(self._last_words)})" if self._last_words else ""


def _is_message(line: bytes) -> bool:
    """A log in JSON must stay out of the host, where a flood of it would hold up every other server."""
    is_object = line[:16].lstrip(b" \t\xef\xbb\xbf").startswith(b"{")
    return is_object and (len(line) > MAX_MESSAGE_BYTES or b'"jsonrpc"' in line)


def remote_of(launch: Launch, workspace: Workspace) -> dict[str, Any]:
    """What the host needs for an HTTP server."""
    mode = workspace.settings["mcp"]["credentialsStore"]
    return {
        "transport": launch.transport,
        "url": launch.url,
        "headers": launch.headers,
        "network": launch.inherited,
        "oauth": launch.oauth._asdict() if launch.oauth else None,
        "store": "file" if mode == "auto" and workspace.settings.get("keyStore") == "file" else mode,
    }


def program_of(launch: Launch, workspace: Workspace) -> str:
    """An activated `.venv` puts the project's own files on PATH, and those count only once it is trusted."""
    name, variables = launch.argv[0], {**workspace.environment, **launch.env}
    if os.path.dirname(name):
        return os.path.normpath(os.path.join(launch.directory, name))
    usable = variables if workspace.is_trusted else without_project(variables, workspace.project)
    if found := _on_path(name, usable):
        return found
    if _on_path(name, variables):
        raise UserError(f"{name} is a program of this project's. Trust the project first, with `mendcode trust`")
    advice = "Put its arguments in `args`" if " " in name else "Install it, or give its whole path"
    raise UserError(f"{name} is not on PATH. {advice}")


def _on_path(name: str, variables: Mapping[str, str]) -> str | None:
    """On Windows, `npx` and its like are batch files."""
    return find_program(name, variables) or find_program(f"{name}.cmd", variables, scripts=True)
