"""What features have to say in the footer. A manifest's note is `(Terminal) -> AsyncIterator[str]`."""

from __future__ import annotations

import asyncio
import contextlib
from typing import TYPE_CHECKING

from mendcode.client.link import unless_stopped
from mendcode.client.tasks import Running
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.client.workbench import Workbench

_SETTLE_SECONDS = 1  # the first frames and keys come before any note's imports


class FooterNotes:
    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench
        self._texts: dict[str, str] = {}
        self._running = Running(workbench, self._show)

    def start(self) -> None:
        self._workbench.preferences.listeners.append(self._follow_switches)
        self._follow_switches()

    def shown(self, *, are_segments: bool) -> list[str]:
        """A segment, which /footer switches, is there all the time, so it is drawn more quietly than news."""
        catalog = self._workbench.preferences.catalog
        return [
            self._texts[name]
            for name, note in catalog.terminal["notes"].items()
            if self._texts.get(name) and are_segments == ("segment" in catalog.features[note["feature"]])
        ]

    def _follow_switches(self) -> None:
        preferences = self._workbench.preferences
        notes = preferences.catalog.terminal["notes"].items()
        wanted = {name: note["entry"] for name, note in notes if preferences.states[note["feature"]].on}
        self._running.keep(wanted)
        self._texts = {name: text for name, text in self._texts.items() if name in wanted}

    async def _show(self, name: str) -> None:
        await asyncio.sleep(_SETTLE_SECONDS)
        entry = self._workbench.preferences.catalog.terminal["notes"][name]["entry"]
        while True:
            # Nobody asked for a note, so it neither starts a stopped daemon nor reports a deleted session.
            with unless_stopped(), contextlib.suppress(UserError, OSError):
                async for text in self._workbench.entry(entry)(self._workbench):
                    self._put(name, text)
                return
            self._put(name, "")
            await self._workbench.chat.next_change("turn.started")

    def _put(self, name: str, text: str) -> None:
        if text != self._texts.get(name, ""):
            self._texts[name] = text
            self._workbench.screen.changed()
