"""Keeps a terminal in step with the files of its extensions and views, and tells of each failure once."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import os
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from mendcode.api.client.own_code import Kind, Piece
from mendcode.api.ui.slots import View
from mendcode.client import crash
from mendcode.client.own_code import entries
from mendcode.client.own_code.rows import checked_rows
from mendcode.client.own_code.views import OwnViews
from mendcode.loader.homes import why_no_code
from mendcode.loader.own_code import extensions, failures, sources
from mendcode.loader.own_code.guards import Guard
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.client.workbench import Workbench

_LOOK_SECONDS = 0.5
_TRUST_ENDED = "The project is not trusted as it is now, so its extensions and views are off. /trust shows why."


class Keeper:
    def __init__(self, workbench: Workbench, built_in: Mapping[str, View]) -> None:
        self._workbench, self._preferences, self._built_in = workbench, workbench.preferences, built_in
        self._views = OwnViews(built_in, self._report_soon)
        self._told: set[str] = set()
        self._openers: WeakKeyDictionary[object, sources.Source] = WeakKeyDictionary()
        self._seen: object = None
        self._trusted: set[Path] = set()
        self._watching: asyncio.Task[None] | None = None

    def follow(self) -> None:
        """Call it whenever the settings have been read."""
        preferences, workbench = self._preferences, self._workbench
        self._seen = self._seen or self._stamps()
        self._views.load(preferences.data, preferences.homes, why_no_code(preferences.values))
        workbench.views = {**self._built_in, **self._views.loaded}
        trusted, self._trusted = self._trusted, {home.folder for home in preferences.homes if home.is_trusted}
        if workbench.is_ready.is_set():
            self._report()
            if any(home.folder in trusted and not home.is_trusted for home in preferences.homes):
                workbench.screen.notify(_TRUST_ENDED, "warning")
            if not self._watching or self._watching.done():
                self._watching = workbench.spawn(self._watch())

    def warnings(self) -> list[str]:
        return self._views.warnings()

    def pieces(self, kind: Kind) -> list[Piece]:
        return entries.pieces(self._preferences) if kind == "extensions" else self._views.pieces()

    async def reload(self) -> None:
        failures.forget(self._preferences.data)
        self._views.loaded.clear()
        for told in self._told:
            self._workbench.screen.withdraw(told)
        self._told.clear()
        await self._workbench.settings.reload()
        catalog = self._preferences.catalog
        for name in (name for name in catalog.running if self._preferences.states[name].on):
            for entry, _ in entries.declared(catalog, name):
                with contextlib.suppress(UserError), self._guard(catalog.running[name]).loading():
                    catalog.entry(entry)
        self._preferences.reload()  # the daemon has tried its halves by now

    async def scaffold(self, kind: Kind, name: str) -> Path:
        from mendcode.client.own_code import scaffolds

        path = scaffolds.write(kind, name, self._preferences.data, self._preferences.catalog, self._built_in)
        await self._workbench.settings.reload()
        return path

    async def notice_changes(self) -> None:
        if (now := self._stamps()) != self._seen:
            self._seen = now
            with self._workbench.unasked():
                await self._workbench.settings.reload()

    def entry(self, name: str) -> entries.Function:
        catalog = self._preferences.catalog
        for feature, found in catalog.running.items():
            if part := dict(entries.declared(catalog, feature)).get(name):
                return entries.guarded(name, part, self._guard(found))
        raise UserError("That extension has just been changed or switched off. Try again.")

    def drawing(self, draw: entries.Function) -> entries.Function:
        for found in self._preferences.catalog.extensions:
            if found.module == draw.__module__.partition(".")[0]:
                return self._guard(found).plain(draw, checked_rows)
        return draw

    def note_opener(self, dialog: object) -> None:
        if source := failures.innermost(reversed(list(traceback.walk_stack(None)))):
            self._openers[dialog] = source

    def blame(self, error: Exception, dialog: object) -> bool:
        """For what an extension handed to the screen, such as a page. Returns whether the error was one's."""
        if isinstance(error, failures.Failed):
            return True
        source = failures.culprit(error) or (self._openers.get(dialog) if dialog else None)
        for found in self._preferences.catalog.extensions:
            if source and found.module == source.module:
                self._fail(found, error)
                return True
        return False

    def _guard(self, found: extensions.Found) -> Guard:
        return Guard(functools.partial(self._fail, found))

    def _fail(self, found: extensions.Found, error: BaseException) -> UserError:
        assert found.source
        mask = crash.secrets_of(self._preferences).mask
        failed = failures.record(self._preferences.data, found.name, found.source, error, mask)
        self._workbench.spawn(self.notice_changes())
        return failed

    def _report_soon(self) -> None:
        """Not in the middle of a frame."""
        if self._workbench.is_ready.is_set():
            asyncio.get_running_loop().call_soon(self._report)

    def _report(self) -> None:
        problems = [*extensions.warnings(self._preferences.catalog), *self._views.warnings()]
        for problem in (each for each in problems if each not in self._told):
            self._workbench.screen.notify(problem, "error")
        for mended in self._told.difference(problems):
            self._workbench.screen.withdraw(mended)
        self._told = set(problems)

    def start(self) -> list[str]:
        """Returns the warnings that it has told of itself."""
        self.follow()
        return [*self._told]

    async def _watch(self) -> None:
        while any(home.is_trusted for home in self._preferences.homes) and not why_no_code(self._preferences.values):
            await asyncio.sleep(_LOOK_SECONDS)
            with contextlib.suppress(UserError):  # a settings file that is being edited; the next command reports it
                await self.notice_changes()

    def _stamps(self) -> list[object]:
        stamps: list[object] = [failures.read(self._preferences.data)]
        for home in (home for home in self._preferences.homes if home.is_trusted):
            for path in sources.entries(home.folder):
                with contextlib.suppress(OSError, UserError):
                    stamps += [os.fspath(path), sources.stamp(path)]
        return stamps
