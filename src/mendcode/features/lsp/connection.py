"""JSON-RPC with a server's process."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anyio

from mendcode.api.daemon import Context, UserError
from mendcode.features.lsp.known import Recipe
from mendcode.features.lsp.wire import Frames, framed
from mendcode.system.errors import explain
from mendcode.system.text import one_line, printable

_METHOD_NOT_FOUND = -32601
_WORTH_REPEATING = (-32801, -32802)  # the content changed, or the server called the request off
_REPEAT_SECONDS = 0.1
_FULL_PIPE_SECONDS = 0.002
_GOODBYE_SECONDS = 0.5
_KEPT_ERROR_BYTES = 16 << 10
_SHOWN_ERROR_CHARACTERS = 600


class Connection:
    def __init__(self, context: Context, recipe: Recipe, root: Path, on_notice: Callable[[str, Any], None]) -> None:
        self._context, self._name, self._on_notice = context, recipe.name, on_notice
        self.folders = [{"uri": root.as_uri(), "name": root.name}]
        self.failure: str | None = None  # why it has ended
        self._ended, self._has_mail, self._news = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._frames, self._outbox, self._errors = Frames(), bytearray(), b""
        self._numbers = itertools.count(1)
        self._replies: dict[object, dict[str, Any] | None] = {}
        try:
            self._child = context.spawn(
                recipe.command, self._receive, directory=root, takes_input=True, on_errors=self._keep_errors
            )
        except OSError as error:
            raise UserError(f"The language server {recipe.name} could not start. {explain(error)}") from None

    async def run(self) -> None:
        """Until it ends or is cancelled. Either way the process is gone afterwards."""
        tasks = [asyncio.create_task(work) for work in (self._write(), self._notice_exit())]
        try:
            await self._ended.wait()
        finally:
            self.end("was stopped.")
            with anyio.move_on_after(_GOODBYE_SECONDS, shield=True):
                await self._say_goodbye(tasks[1])
            for task in tasks:
                task.cancel()
            await self._child.stop()

    def end(self, what: str) -> None:
        self.failure = self.failure or f"The language server {self._name} {what}"
        self._ended.set()
        self._news.set()

    async def until(self, condition: Callable[[], object]) -> None:
        """It is tried after each message. Raises `UserError` if the server ends first."""
        while not condition():
            if self.failure:
                raise UserError(self.failure)
            self._news.clear()
            await self._news.wait()

    def notify(self, method: str, params: Any) -> None:
        self._send({"method": method, "params": params})

    async def request(self, method: str, params: Any) -> Any:
        while error := (reply := await self._exchange(method, params)).get("error"):
            if error["code"] not in _WORTH_REPEATING:
                said = one_line(self._context.mask(str(error["message"])), _SHOWN_ERROR_CHARACTERS)
                raise UserError(f"The language server {self._name} refused {method}: {said}")
            await anyio.sleep(_REPEAT_SECONDS)
        return reply.get("result")

    async def _exchange(self, method: str, params: Any) -> dict[str, Any]:
        self._replies[number := next(self._numbers)] = None
        self._send({"id": number, "method": method, "params": params})
        try:
            await self.until(lambda: self._replies[number])
            return self._replies[number] or {}
        finally:
            if not self._replies.pop(number) and method != "initialize":
                self.notify("$/cancelRequest", {"id": number})

    async def _say_goodbye(self, exit_noticed: asyncio.Task[None]) -> None:
        self._replies["last"] = None
        self._send({"id": "last", "method": "shutdown"})
        while not (self._replies["last"] or exit_noticed.done()):
            await anyio.sleep(0.005)
        self._send({"method": "exit"})
        await asyncio.wait([exit_noticed])

    def _send(self, message: dict[str, Any]) -> None:
        self._outbox += framed(message)
        self._has_mail.set()

    async def _write(self) -> None:
        with contextlib.suppress(OSError):  # it has exited, which says more than the broken pipe
            while await self._has_mail.wait():
                del self._outbox[: self._child.write(bytes(self._outbox[: 1 << 16]))]
                if self._outbox:
                    await anyio.sleep(_FULL_PIPE_SECONDS)
                else:
                    self._has_mail.clear()

    async def _notice_exit(self) -> None:
        status = await self._child.wait()
        said = self._context.mask(printable(self._errors.decode(errors="replace"))).strip()
        how = f"exited with code {status}" if status >= 0 else f"was killed by signal {-status}"
        last_words = f" Its last output:\n{said[-_SHOWN_ERROR_CHARACTERS:]}" if said else ""
        self.end(f"{how}. The next call starts it again.{last_words}")

    def _keep_errors(self, data: bytes) -> None:
        self._errors = (self._errors + data)[-_KEPT_ERROR_BYTES:]

    def _receive(self, data: bytes) -> None:
        try:
            for message in self._frames.feed(data):
                self._take(message)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            self._frames = Frames()
            self.end(f"broke the protocol ({error}), and was stopped. Check that its command serves on stdio.")
        self._news.set()

    def _take(self, message: dict[str, Any]) -> None:
        if "method" not in message:
            if message.get("id") in self._replies:
                self._replies[message["id"]] = message
        elif "id" in message:
            self._send({"id": message["id"], **self._answer(message["method"], message.get("params"))})
        else:
            self._on_notice(message["method"], message.get("params"))

    def _answer(self, method: str, params: Any) -> dict[str, Any]:
        """A server may wait for ever on a request that is left unanswered."""
        match method:
            case "workspace/configuration":
                return {"result": [None] * len(params["items"])}
            case "workspace/workspaceFolders":
                return {"result": self.folders}
            case "workspace/applyEdit":
                return {"result": {"applied": False}}
            case (
                "client/registerCapability"
                | "client/unregisterCapability"
                | "window/workDoneProgress/create"
                | "window/showMessageRequest"
            ):
                return {"result": None}
        return {"error": {"code": _METHOD_NOT_FOUND, "message": f"{method} is not supported"}}
