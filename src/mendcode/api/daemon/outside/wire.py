"""A child process that speaks one JSON object a line."""

import asyncio
import contextlib
import itertools
import json
import logging
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import anyio

from mendcode.api.daemon.models import ModelError
from mendcode.api.daemon.outside.signals import Ended, Json, Response, Signal
from mendcode.api.daemon.outside.soundness import MISSHAPEN, is_sound
from mendcode.api.daemon.place import Place
from mendcode.protocol.framing import LineSplitter
from mendcode.system.errors import UserError, explain
from mendcode.system.process_table import MARK
from mendcode.system.text import byte_size, from_json, one_line

_MAX_LINE_BYTES = 128 << 20
_NEWS_SECONDS = 5  # older words on stderr have nothing to do with its end
_KEPT_ERROR_BYTES = 16 << 10
_LEAVING_SECONDS = 2
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_logger = logging.getLogger(__name__)


class RefusedError(UserError):
    """The program answered a request with an error."""

    def __init__(self, label: str, reason: str) -> None:
        super().__init__(f"{label} says: {reason}")
        self.reason = reason


class Wire:
    def __init__(
        self,
        place: Place,
        label: str,
        argv: Sequence[str],
        variables: Mapping[str, str | None],
        read: Callable[[Json], Iterable[Signal]],
        on_signal: Callable[[Signal], None],
    ) -> None:
        self._label, self._read, self._on_signal, self._mask = label, read, on_signal, place.mask
        self._patience = place.workspace.settings["engines"]["startSeconds"]
        self._splitter, self._errors, self._unsent = LineSplitter(_MAX_LINE_BYTES), b"", bytearray()
        self._errors_at = 0.0
        self._numbers = itertools.count(1)
        self._waiting: dict[object, asyncio.Future[Response]] = {}
        self._retry: asyncio.TimerHandle | None = None
        self.on_activity: Callable[[], None] = lambda: None
        self.failure: ModelError | None = None  # once it is of no more use
        variables = {**variables, MARK: ""}  # its commands get none of our pipes
        try:
            self._child = place.spawn(argv, self._take, variables=variables, takes_input=True, on_errors=self._note)
        except OSError as error:
            raise UserError(f"{label} could not be started. {explain(error)}") from None
        self._watching = asyncio.create_task(self._watch())

    def send(self, message: Json) -> None:
        """It never waits, and keeps the order."""
        self._unsent += json.dumps(message, separators=(",", ":")).encode() + b"\n"
        if not self._retry:
            self._write()

    async def request(self, message: Callable[[int], Json]) -> Any:
        """The message is made from a number, which comes back as the key of a `Response`."""
        if self.failure:
            raise self.failure
        answer = self._waiting[key := next(self._numbers)] = asyncio.get_running_loop().create_future()
        try:
            self.send(message(key))
            with anyio.move_on_after(self._patience):
                await asyncio.wait([answer])
        finally:
            del self._waiting[key]
        if not answer.done():
            self.give_up(f"did not answer within {self._patience:g} s (`engines.startSeconds`), and was stopped")
        if self.failure:
            raise self.failure
        if (error := answer.result().error) is not None:
            raise RefusedError(self._label, one_line(self._mask(str(error)), 600))
        return answer.result().result

    def receive(self, message: Json) -> None:
        """Also for a message that has come another way."""
        self.on_activity()
        try:
            signals = list(self._read(message))
        except MISSHAPEN:
            _logger.exception("%s sent a message of an unexpected shape", self._label)
            return
        for signal in signals:
            if not is_sound(signal):
                _logger.warning("%s sent a %s with a value of an unexpected type", self._label, type(signal).__name__)
            elif not isinstance(signal, Response):
                self._on_signal(signal)
            elif isinstance(signal.key, int) and (answer := self._waiting.get(signal.key)) and not answer.done():
                answer.set_result(signal)

    def give_up(self, what: str) -> None:
        if self.failure:
            return
        lines = _COLOURS.sub("", self._mask(self._recent_errors().decode(errors="replace"))).strip().splitlines()[-4:]
        said = "".join(f"\n  {one_line(line, 300)}" for line in lines if line.strip())
        text = f"{self._label} {what}. Nothing is lost: another message starts it again, and /engine changes engine."
        self.failure = ModelError("unreachable", text + (said and f"\nIts last words:{said}"))
        for answer in self._waiting.values():
            if not answer.done():
                answer.set_result(Response(None, None))
        self._on_signal(Ended(self.failure))

    async def close(self) -> None:
        """The end of its input lets it save its session. One that has failed, or is still at work, gets no time."""
        with anyio.CancelScope(shield=True):
            is_well, self.failure = not self.failure, ModelError("unreachable", f"{self._label} was stopped.")
            self._child.close_input()
            if is_well:
                await asyncio.wait([self._watching], timeout=_LEAVING_SECONDS)
            await self._child.stop()
            self._watching.cancel()

    def _write(self) -> None:
        self._retry = None
        try:
            while self._unsent and (count := self._child.write(bytes(self._unsent[: 1 << 16]))):
                del self._unsent[:count]
        except OSError:  # its exit tells why
            self._unsent.clear()
        if self._unsent:
            self._retry = asyncio.get_running_loop().call_later(0.001, self._write)

    def _take(self, data: bytes) -> None:
        for line in self._splitter.feed(data):
            if line is None:
                self.give_up(f"sent a line of over {byte_size(_MAX_LINE_BYTES)}, and was stopped")
                continue
            message = None
            with contextlib.suppress(ValueError, RecursionError):  # a banner, or a library's warning
                message = from_json(line.decode(errors="replace"))
            if isinstance(message, dict) and not self.failure:
                self.receive(message)

    def _note(self, data: bytes) -> None:
        self._errors, self._errors_at = (self._recent_errors() + data)[-_KEPT_ERROR_BYTES:], time.monotonic()

    def _recent_errors(self) -> bytes:
        return self._errors if time.monotonic() - self._errors_at < _NEWS_SECONDS else b""

    async def _watch(self) -> None:
        status = await self._child.wait()
        self.give_up(f"was ended by signal {-status}" if status < 0 else f"exited with status {status}")
