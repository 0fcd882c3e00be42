"""The daemon's side of a running script."""

import asyncio
import contextlib
import json
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import anyio
import anyio.to_thread

from mendcode.system.errors import UserError
from mendcode.system.scripts import confinement
from mendcode.system.spawning import Spawn
from mendcode.system.text import byte_size, clip, one_line, printable

MAX_SOURCE_BYTES = 256 << 10
MAX_MEMORY = 128 << 20
NO_TIMERS = "A script has no timers."
_MAX_STEP_BYTES = 16 << 20
_WATCHDOG_SECONDS = 20  # for what the engine cannot interrupt
_OUTSIDE = re.compile(
    r"(require|process|fetch|std|os|Deno|Bun|XMLHttpRequest|WebSocket|Worker|module|exports|__dirname) is not defined"
    r"|could not load module.*"
)


class ScriptError(UserError):
    """The script has ended badly. `tags` are those of the delivered errors that it did not catch."""

    def __init__(self, reason: str, line: int = 0, tags: Sequence[Any] = ()) -> None:
        super().__init__(f"Line {line}: {reason}" if line else reason)
        self.reason, self.line, self.tags = reason, line, tags


class Script(NamedTuple):
    source: str  # the body of an async function
    # An expression for a function of `host` (see runtime.js) and `given`, which returns the script's globals.
    api: str
    given: Mapping[str, Any]
    seed: str  # of Math.random
    at: int  # the script's clock, in Unix milliseconds. It stands still between deliveries
    busy_seconds: float = 5  # of processor time, between two waits


class Message(NamedTuple):
    """From `host.request`, or with no id from `host.tell`. A script can forge these, so check the kind and the data."""

    id: int | None
    kind: str
    data: Any
    line: int


class Step(NamedTuple):
    """What the script did until it had to wait. If it has failed, it may have sent some messages before."""

    messages: list[Message]
    has_returned: bool = False
    value: Any = None
    error: ScriptError | None = None


class Spawner(Protocol):
    @property
    def workspace(self) -> confinement.Whereabouts: ...

    def variables(self) -> dict[str, str]: ...

    @property
    def spawn(self) -> Spawn: ...


@contextlib.asynccontextmanager
async def compiled(place: Spawner, script: Script) -> AsyncIterator["Host"]:
    """Nothing has run yet. Raises `ScriptError` for bad syntax, and `UserError` if there is no sandbox."""
    if len(script.source.encode()) > MAX_SOURCE_BYTES:
        raise ScriptError(f"A script may have {byte_size(MAX_SOURCE_BYTES)} at most.")
    if (nul := script.source.find("\0")) >= 0:
        raise ScriptError("It holds a NUL character. Save it as UTF-8.", script.source.count("\n", 0, nul) + 1)
    program = await confinement.require(place.workspace)
    argv = await anyio.to_thread.run_sync(confinement.command, program, place.workspace)
    host = Host(place, argv, script)
    try:
        await host._compile(script)
        yield host
    finally:
        await host._close()


class Host:
    """Any method raises `ScriptError` once the process is stuck or gone."""

    def __init__(self, place: Spawner, argv: Sequence[str], script: Script) -> None:
        self._last_line, self._open = script.source.rstrip().count("\n") + 1, set[int]()
        self._seconds = script.busy_seconds
        self._received, self._errors, self._turn = bytearray(), bytearray(), anyio.Lock(fast_acquire=True)
        self._has_line, self._is_lost, self._unread = asyncio.Event(), False, 0
        variables = {**dict.fromkeys(place.variables()), "TZ": "UTC"}
        self._child = place.spawn(
            argv, self._receive, directory=Path("/"), variables=variables, takes_input=True, on_errors=self._complain
        )
        self._exit = asyncio.create_task(self._child.wait())
        self._exit.add_done_callback(lambda _: self._has_line.set())

    async def run(self) -> Step:
        return await self._step({})

    async def deliver(self, request: int, at: int, value: Any) -> Step:
        self._open.remove(request)
        return await self._step({"deliver": {"id": request, "at": at, "value": value}})

    async def reject(self, request: int, at: int, message: str, tag: Any = None) -> Step:
        self._open.remove(request)
        return await self._step({"deliver": {"id": request, "at": at, "error": message, "tag": tag}})

    async def mismatches(self, schema: Mapping[str, Any], *value: Any) -> list[str]:
        """How a value differs from a JSON Schema. Raises `ValueError` for a bad schema, which needs no value."""
        answer = await self._exchange({"schema": schema} | ({"value": value[0]} if value else {}))
        if "problem" in answer:
            raise ValueError(answer["problem"])
        return list(answer["mismatches"])

    async def _compile(self, script: Script) -> None:
        start = {name: getattr(script, name) for name in ("api", "given", "seed", "at")}
        runtime = Path(__file__).with_name("runtime.js").read_text()
        await self._send(start | {"runtime": runtime, "seconds": self._seconds, "memory": MAX_MEMORY})
        # Only at the very start of a program is that a comment.
        source = re.sub(r"\A#!", "//", script.source)
        if end := (await self._exchange({"compile": source}))["end"]:
            raise self._explained(end["error"])

    async def _step(self, request: Mapping[str, Any]) -> Step:
        answer = await self._exchange(request)
        try:
            messages = [Message(m["id"], str(m["kind"]), m.get("data"), int(m["line"])) for m in answer["sent"]]
            self._open.update(each.id for each in messages if each.id is not None)
            if (end := answer["end"]) and "error" in end:
                return Step(messages, error=self._explained(end["error"]))
            if end:
                return Step(messages, True, end["value"])
        except (LookupError, TypeError, ValueError):
            raise ScriptError("The script changed built-in objects that its host relies on.") from None
        if self._open:
            return Step(messages)
        if (await self._exchange({"isNearlyFull": True}))["isNearlyFull"]:  # the error was lost for want of room
            return Step(messages, error=self._explained({"name": "InternalError", "message": "out of memory"}))
        return Step(messages, error=ScriptError("The script waits for a promise that never settles."))

    def _explained(self, error: Mapping[str, Any]) -> ScriptError:
        name, message = one_line(error["name"], 60), clip(printable(error["message"]), 2000)
        reason = f"{name}: {message}" if name not in ("", "Error") else message or "The script threw an empty error."
        if name == "InternalError" and message == "interrupted":
            reason = f"The script was stopped after {self._seconds:g} s without a wait. Is a loop endless?"
        elif name == "InternalError" and message in ("out of memory", "string too long"):
            reason = f"The script ran out of memory. Its limit is {byte_size(MAX_MEMORY)}."
        elif name == "SyntaxError" and error.get("line", 0) > self._last_line:
            reason = "SyntaxError: the script ends too early. Is a bracket left open?"
        elif name == "ReferenceError" and _OUTSIDE.fullmatch(message):
            reason += ". A script has no files, network, modules or processes: only the functions that it is given."
        elif name == "ReferenceError" and re.match("set(Timeout|Interval) ", message):
            reason += f". {NO_TIMERS}"
        tags = error.get("tags")
        return ScriptError(reason, min(error.get("line", 0), self._last_line), tags if isinstance(tags, list) else ())

    async def _exchange(self, request: Mapping[str, Any]) -> dict[str, Any]:
        async with self._turn:
            with anyio.move_on_after(patience := _WATCHDOG_SECONDS + 2 * self._seconds):
                await self._send(request)
                self._unread += 1
                while self._unread:  # also the answers to those who were cancelled
                    line = await self._next_line()
                    self._unread -= 1
                return dict(json.loads(line))
            self._is_lost = True
            raise ScriptError(f"The script did not answer for {patience:g} s, and was stopped.")

    async def _send(self, request: Mapping[str, Any]) -> None:
        if self._is_lost:
            raise ScriptError("The script has been stopped.")
        self._is_lost, data, sent = True, json.dumps(request).encode() + b"\n", 0  # half a line cannot be taken back
        with contextlib.suppress(BrokenPipeError):  # its exit says why
            while (sent := sent + self._child.write(data[sent : sent + (1 << 16)])) < len(data):
                await anyio.sleep(0.001)
        self._is_lost = False

    async def _next_line(self) -> bytearray:
        while (end := self._received.find(b"\n", 0, _MAX_STEP_BYTES)) < 0:
            if len(self._received) >= _MAX_STEP_BYTES:
                self._is_lost = True
                raise ScriptError(f"The script sent over {byte_size(_MAX_STEP_BYTES)} at once.")
            if self._exit.done():
                said = one_line(self._errors.decode(errors="replace").strip().rpartition("\n")[2], 300)
                raise ScriptError(f"The script's process ended with status {self._exit.result()}. {said}".rstrip())
            self._has_line.clear()
            await self._has_line.wait()
        line, self._received = self._received[:end], self._received[end + 1 :]
        return line

    def _receive(self, data: bytes) -> None:
        if len(self._received) < _MAX_STEP_BYTES:
            self._received += data
        if b"\n" in data or len(self._received) >= _MAX_STEP_BYTES:
            self._has_line.set()

    def _complain(self, data: bytes) -> None:
        self._errors = (self._errors + data)[-2000:]

    async def _close(self) -> None:
        self._exit.cancel()
        await self._child.stop()
