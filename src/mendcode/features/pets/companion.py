"""Keeping the pet beside the prompt, in the pose that suits the session."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Iterator

from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.rows import under
from mendcode.features.pets.drawing import Film, films
from mendcode.features.pets.shelter import Shelter, chosen_name
from mendcode.protocol.events import is_quiet_end
from mendcode.system.errors import UserError

_ORNAMENT = "pet"
_EVENTS = ("turn.started", "turn.finished", "request.opened", "request.closed")
_AFTER = {"completed": "done", "failed": "failed", "paused": "waiting"}
_FRAME_SECONDS = 0.375  # three of the working bar's
# How many frames a pose moves for. Only work goes on moving, so a terminal that is left alone has no timer.
_FRAMES = {"idle": 0, "waiting": 8, "failed": 8, "done": 16}
_NEWS_SECONDS = 60


def shelter_of(terminal: Terminal) -> Shelter:
    return Shelter(terminal.settings.file.parent, terminal.settings.packages)


async def accompany(terminal: Terminal) -> None:
    if terminal.screen.is_plain:
        return
    companion = _Companion(terminal)
    try:
        while True:
            await companion.until_settings_change()
    finally:
        terminal.screen.decorate(_ORNAMENT)


class _Companion:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._films: list[Film] = []
        self._problem = ""
        self._pose = "idle"
        self._steps: Iterator[int] = iter(())
        self._step = 0
        self._last_end: object = None

    async def until_settings_change(self) -> None:
        with _awaited(self._terminal.settings.next_change()) as settings:
            self._load()
            while not settings.done():
                with _awaited(self._terminal.chat.next_change(*_EVENTS)) as change:
                    if self._films:
                        self._take(await self._fitting_pose())
                    while not (settings.done() or change.done()):
                        self._show()
                        is_moving = self._advance()
                        timeout = _FRAME_SECONDS if is_moving else None
                        await asyncio.wait([settings, change], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)

    def _load(self) -> None:
        terminal, problem = self._terminal, ""
        try:
            name = chosen_name(terminal.settings.values.get("pet"))
            self._films = films(shelter_of(terminal).find(name).read(), terminal) if name else []
        except UserError as error:
            self._films, problem = [], f"{error} /pet chooses another."
        if problem not in ("", self._problem):
            terminal.screen.notify(problem, "warning")
        self._problem = problem
        self._show()

    async def _fitting_pose(self) -> str:
        chat = self._terminal.chat
        if chat.is_waiting or chat.is_busy:
            return "waiting" if chat.is_waiting else "working"
        with self._terminal.unasked(), contextlib.suppress(UserError):
            for end in await chat.newest(1, "turn.finished"):
                pose = "idle" if is_quiet_end(end) else _AFTER.get(end["status"], "idle")
                last, self._last_end = self._last_end, (chat.id, end["seq"])
                if pose != "done":
                    return pose
                is_news = time.time() - end["at"] / 1000 < _NEWS_SECONDS
                if self._pose == "done" if last == self._last_end else is_news:
                    return pose
        return "idle"

    def _take(self, pose: str) -> None:
        if pose != self._pose:
            self._pose, self._step = pose, 0
            self._steps = itertools.count(1) if pose == "working" else iter(range(1, _FRAMES[pose] + 1))

    def _advance(self) -> bool:
        """Whether there is a next frame to show."""
        is_animated = self._terminal.settings.values["petAnimation"]
        if not self._films or not (is_animated or self._pose == "done"):
            return False
        if step := next(self._steps, 0):
            self._step = step * is_animated
        elif self._pose == "done":
            self._take("idle")
            return True
        return bool(step)

    def _show(self) -> None:
        frames = (film[self._pose][self._step % len(film[self._pose])] for film in self._films)
        sizes = ([under("", row, ("command", "/pet")) for row in frame] for frame in frames)
        self._terminal.screen.decorate(_ORNAMENT, *sizes)


@contextlib.contextmanager
def _awaited(change: asyncio.Future[None]) -> Iterator[asyncio.Future[None]]:
    try:
        yield change
    finally:
        change.cancel()
