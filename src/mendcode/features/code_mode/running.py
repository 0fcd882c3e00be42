"""Running a program, and making the calls that it asks for."""

import asyncio
import os
import time
from pathlib import Path

import anyio

from mendcode.api.daemon import Context, ToolResult
from mendcode.api.daemon.tools import Used
from mendcode.features.code_mode.account import LOG_BYTES, LOG_LINES, Account, Call
from mendcode.protocol.events import INTERRUPTED_CALL
from mendcode.system.scripts.host import Host, Message, Script, ScriptError, Step, compiled

_API = Path(__file__).with_name("api.js").read_text()
_BUSY_SHARE = 1 / 6  # of its time, for computing between two waits
_TICK_SECONDS = 0.1


async def run(context: Context, source: str) -> ToolResult:
    seconds, account = context.workspace.settings["codeModeSeconds"], Account(source)
    given = {"logLines": LOG_LINES, "logCharacters": LOG_BYTES + 1}
    script = Script(source, _API, given, os.urandom(8).hex(), _now(), round(seconds * _BUSY_SHARE, 1))
    try:
        async with compiled(context, script) as host:
            await _Run(context, host, account).finish(seconds)
    except ScriptError as error:
        account.fail(str(error))
    except ExceptionGroup as errors:  # only the store's errors get this far
        raise errors.exceptions[0] from None
    except anyio.get_cancelled_exc_class():
        # The turn's scope stays cancelled, so it ends at its next await; the model first learns what was done.
        account.problem = INTERRUPTED_CALL
    return account.result(context.mask)


class _Run:
    def __init__(self, context: Context, host: Host, account: Account) -> None:
        self._context, self._host, self._account = context, host, account
        self._tasks = anyio.create_task_group()
        self._finished: asyncio.Queue[tuple[int, Call, Used]] = asyncio.Queue()
        self._open = 0

    async def finish(self, seconds: float) -> None:
        """However the program ends, the calls that it has made are seen through, as those of one reply are."""
        async with self._tasks:
            self._tasks.start_soon(self._stop_after, seconds)
            try:
                self._take(await self._host.run())
                while self._open:
                    self._take(await self._deliver(*await self._next()))
            except ScriptError as error:
                self._account.fail(str(error))
            while self._open:
                await self._next()
            self._tasks.cancel_scope.cancel()

    async def _stop_after(self, seconds: float) -> None:
        left = seconds
        while left > 0:
            before = anyio.current_time()
            await anyio.sleep(min(left, _TICK_SECONDS))
            left -= 0 if self._context.is_waiting else anyio.current_time() - before
        self._account.fail(f"The program was stopped after {seconds:g} s. Make slow calls directly.")
        self._tasks.cancel_scope.cancel()

    def _take(self, step: Step) -> None:
        account, most = self._account, self._context.workspace.settings["codeModeCalls"]
        account.logged += [str(each.data) for each in step.messages if each.id is None]
        if step.error:
            raise step.error
        wanted = [(each.id, _call_in(each), each.line) for each in step.messages if each.id is not None]
        if len(wanted) > (room := most - len(account.calls)):
            reason = f"A program may make {most} calls, and this one wants {len(account.calls) + len(wanted)} or more."
            raise ScriptError(f"{reason} Split the work.", wanted[room][2])
        for request, call, _ in wanted:
            account.calls.append(call)
            self._open += 1
            self._tasks.start_soon(self._make, request, call)
        if step.has_returned:
            account.note_return(step.value)

    async def _make(self, request: int, call: Call) -> None:
        used = await self._context.use_tool(call.name, call.arguments)
        call.note(used)
        self._finished.put_nowait((request, call, used))

    async def _next(self) -> tuple[int, Call, Used]:
        finished = await self._finished.get()
        self._open -= 1
        return finished

    async def _deliver(self, request: int, call: Call, used: Used) -> Step:
        call.is_awaited = self._account.returned is None
        if used.is_error:
            return await self._host.reject(request, _now(), used.text)
        return await self._host.deliver(request, _now(), used.text)


def _call_in(message: Message) -> Call:
    match message.data:
        case {"name": str(name), "arguments": dict(arguments)}:
            return Call(name, arguments)
    raise ScriptError('A tool takes one object of arguments, as in tools.read({path: "a.txt"}).', message.line)


def _now() -> int:
    return int(time.time() * 1000)
