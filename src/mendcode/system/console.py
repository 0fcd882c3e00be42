"""Signals and standard input, for a command that waits on a socket."""

import contextlib
import os
import select
import signal
import socket
import sys
from collections.abc import Iterator

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Interrupts:
    """Turns Ctrl+C, SIGTERM and a hangup into something to wait on, so that none lands in the middle of a message."""

    def __init__(self, receiver: socket.socket) -> None:
        self._receiver = receiver

    def wait(self, other: socket.socket) -> bool:
        """Block until `other` can be read (False) or a signal has come (True)."""
        if self._receiver not in select.select([self._receiver, other], [], [])[0]:
            return False
        self._receiver.recv(64)
        return True


@contextlib.contextmanager
def interrupts() -> Iterator[Interrupts]:
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    previous = {number: signal.signal(number, lambda *_: None) for number in stop_signals()}
    signal.set_wakeup_fd(sender.fileno(), warn_on_full_buffer=False)
    try:
        yield Interrupts(receiver)
    finally:
        signal.set_wakeup_fd(-1)
        for number, handler in previous.items():
            signal.signal(number, handler)
        receiver.close()
        sender.close()


def stop_signals() -> list[signal.Signals]:
    """The signals that ask us to stop. Under nohup a hangup is not one."""
    return [n for n in STOP_SIGNALS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]


def read_input(limit: int, first_wait: float | None, later_wait: float | None) -> tuple[bytes, bool]:
    """Standard input, up to just past `limit`, and whether it ended before a wait ran out."""
    data = bytearray()
    while len(data) <= limit:
        if not select.select([0], [], [], later_wait if data else first_wait)[0]:
            return bytes(data), False
        if not (chunk := os.read(0, 1 << 16)):
            break
        data += chunk
    return bytes(data), True


def open_standard_streams() -> None:
    """A caller may have closed some. Their numbers must not go to the next socket or file that we open."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        if descriptor:
            setattr(sys, "stdout" if descriptor == 1 else "stderr", os.fdopen(descriptor, "w"))
    os.close(descriptor)
