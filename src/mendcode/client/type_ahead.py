"""What is typed after a dialog closes waits for the command's next move.

Otherwise an answer meant for its next dialog, which may be an API key, would be sent as a message.
"""

import asyncio
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")
_PATIENCE_SECONDS = 1.0  # a command that works on for longer gives the prompt back


class TypeAhead(Generic[T]):
    def __init__(self, deliver: Callable[[T], None], changed: Callable[[], None]) -> None:
        self._deliver, self._changed = deliver, changed
        self._held: list[T] = []
        self._asker: asyncio.Task[Any] | None = None
        self._timer: asyncio.TimerHandle | None = None

    @property
    def is_holding(self) -> bool:
        return self._timer is not None

    def asked(self) -> None:
        """The running task has opened a dialog, which gets what waited."""
        held = self._stop()
        self._asker = asyncio.current_task()
        self._pass_on(held)

    def answered(self) -> None:
        if self._asker and not self._asker.done() and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._release)
            self._asker.add_done_callback(self._release)

    def wait_for(self, task: asyncio.Task[Any]) -> None:
        """It handles a page's key, and may open a dialog for what is typed next."""
        held = self._stop()
        self._asker = task
        self.answered()
        self._held = held

    def holds(self, given: T) -> bool:
        if self.is_holding:
            self._held.append(given)
        return self.is_holding

    def _release(self, ended: asyncio.Task[Any] | None = None) -> None:
        if ended in (None, self._asker):
            self._pass_on(self._stop())
            self._changed()

    def _stop(self) -> list[T]:
        if self._timer and self._asker:
            self._timer.cancel()
            self._asker.remove_done_callback(self._release)
        held, self._held, self._timer = self._held, [], None
        return held

    def _pass_on(self, held: list[T]) -> None:
        """One of them may close the new dialog, and then the rest are held again."""
        for given in held:
            self._deliver(given)
