"""Short messages above the prompt, which go away by themselves."""

import asyncio
from collections.abc import Callable
from typing import get_args

from mendcode.api.ui.slots import Level, Notice

_SHOWN = 3
_SECONDS, _ERROR_SECONDS, _CHARACTERS_A_SECOND = 3, 10, 20


class Toasts:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self.shown: list[Notice] = []

    def add(self, text: str, level: Level) -> None:
        """News replaces earlier news. Warnings and errors stay beside it."""
        if level not in get_args(Level) or not isinstance(text, str):  # now, while the traceback shows who asked
            raise ValueError(f"a notice is text, and its level one of {', '.join(get_args(Level))}")
        toast = Notice(text[:4000], level, "toast")
        kept = [old for old in self.shown if old.level in ("warning", "error") and old != toast]
        self.shown = [*kept, toast][-_SHOWN:]
        seconds = (_ERROR_SECONDS if level == "error" else _SECONDS) + len(toast.text) / _CHARACTERS_A_SECOND
        asyncio.get_running_loop().call_later(seconds, self._expire, toast)
        self._on_change()

    def withdraw(self, text: str) -> None:
        self.shown = [old for old in self.shown if old.text != text]
        self._on_change()

    def clear(self) -> None:
        self.shown = []

    def _expire(self, toast: Notice) -> None:
        if len(kept := [old for old in self.shown if old is not toast]) < len(self.shown):
            self.shown = kept
            self._on_change()
