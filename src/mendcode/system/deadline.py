"""Breaking into Python code that does not return. Only a main thread can be, and not on Windows."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator


class Overrun(BaseException):
    """No `Exception`, which the code might catch and carry on."""


def _interrupt(_number: int, _frame: object) -> None:
    raise Overrun("it did not return")


@contextlib.contextmanager
def deadline(seconds: float) -> Iterator[None]:
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGALRM, _interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
