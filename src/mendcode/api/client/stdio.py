"""The host's two pipes. A thread reads, since Windows cannot wait on a pipe and a socket together."""

import contextlib
import os
import selectors
import socket
import threading
import time
from collections.abc import Iterable
from typing import Any

from mendcode.api.client import Channel
from mendcode.protocol.framing import MAX_LINE_BYTES, LineSplitter, encode
from mendcode.system.pipes import wait_until_unread

_CHUNK = 1 << 16
_STALL_SECONDS = 5


class Stdio:
    def __init__(self) -> None:
        self._splitter = LineSplitter()
        # Reading ahead lets a host write many requests before it reads any answer.
        self._ahead = bytearray()
        self._has_room = threading.Condition()
        self._has_ended = self._is_unread = False
        self._write_started: float | None = None
        self._alarm, self._bell = socket.socketpair()
        self._bell.setblocking(False)
        for work in (self._read, self._watch_output):
            threading.Thread(target=work, daemon=True).start()

    def is_over(self) -> bool:
        return self._is_unread or (self._has_ended and not self._ahead)

    def lines(self) -> list[bytes | None]:
        """Some of the lines that have come. None stands for one that was too long."""
        lines: list[bytes | None] = []
        with self._has_room:
            while self._ahead and not lines:
                lines = self._splitter.feed(bytes(self._ahead[:_CHUNK]))
                del self._ahead[:_CHUNK]
            self._has_room.notify()
        return lines

    def send(self, messages: Iterable[dict[str, Any]]) -> None:
        """It blocks while the host does not read, so events wait in the daemon's log and not in memory."""
        data = memoryview(b"".join(map(encode, messages)))
        while data:
            self._write_started = time.monotonic()
            data = data[os.write(1, data[:_CHUNK]) :]
        self._write_started = None

    def wait(self, channel: Channel | None, seconds: float | None) -> None:
        """Until the host or the daemon has something new."""
        with selectors.DefaultSelector() as selector:
            selector.register(self._alarm, selectors.EVENT_READ)
            if channel:
                selector.register(channel.fileno(), selectors.EVENT_READ)
            if any(key.fd == self._alarm.fileno() for key, _ in selector.select(seconds)):
                self._alarm.recv(_CHUNK)

    def _wake(self) -> None:
        with contextlib.suppress(BlockingIOError):  # it is ringing already
            self._bell.send(b"!")

    def _read(self) -> None:
        with contextlib.suppress(OSError):
            while data := os.read(0, _CHUNK):
                self._keep(data)
        self._keep(b"\n")
        self._has_ended = True
        self._wake()
        # A host that neither writes nor reads has gone, and the loop is stuck in a write that will never end.
        while not (started := self._write_started) or time.monotonic() - started < _STALL_SECONDS:
            time.sleep(0.2)
        os._exit(1)

    def _keep(self, data: bytes) -> None:
        with self._has_room:
            self._has_room.wait_for(lambda: len(self._ahead) < MAX_LINE_BYTES)
            self._ahead += data
        self._wake()

    def _watch_output(self) -> None:
        self._is_unread = wait_until_unread(1)
        self._wake()
