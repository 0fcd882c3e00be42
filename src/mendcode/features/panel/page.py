"""The open panel: its place on the screen, its keys, and when it is drawn afresh."""

import asyncio
import math
import time
from collections.abc import Sequence

from mendcode.api.client.page import Click, LivePage
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.hints import hints
from mendcode.api.ui.rows import BLANK, Action, Row, Span, pad, spread, under
from mendcode.api.ui.slots import CLOSE, Hints, Orbit, PanelCard, Room
from mendcode.features.panel.actions import as_source, run
from mendcode.features.panel.column import Column, Key
from mendcode.features.panel.deck import Deck

_FROM_COLUMNS, _NARROWEST, _WIDEST, _WIDEST_GALAXY = 80, 32, 40, 100
_FADE_SECONDS = 0.3
_FAR = 10**6
_STEPS = {"up": -1, "k": -1, "down": 1, "j": 1}
_PAGES = {"pageup": -1, "b": -1, "pagedown": 1, " ": 1, "home": -_FAR, "g": -_FAR, "end": _FAR, "G": _FAR}
_TURN = math.tau / 36
# How each key changes the turn, the tilt and the zoom.
_MOVES: dict[str, tuple[float, float, float]] = {"left": (-_TURN, 0, 1), "right": (_TURN, 0, 1)}
_MOVES |= {"[": (0, -0.1, 1), "]": (0, 0.1, 1), "+": (0, 0, 1.5), "=": (0, 0, 1.5), "-": (0, 0, 1 / 1.5)}


async def keep_open(terminal: Terminal) -> None:
    """Runs for as long as the setting names a preset."""
    if terminal.screen.is_plain:
        return
    page = PanelPage(terminal, terminal.settings.values["panel"])
    try:
        await terminal.screen.show_beside(page)
        await page.closed.wait()
    finally:
        page.close()


class PanelPage(LivePage):
    is_lasting, name = True, "the panel"

    def __init__(self, terminal: Terminal, preset: str) -> None:
        super().__init__()
        self._terminal, self._preset = terminal, preset
        self._deck, self._column = Deck(terminal, preset), Column()
        self._values = terminal.settings.values
        self._needs_other_sources = asyncio.Event()
        self._top = self._height = self._fades = 0
        self._fading: asyncio.TimerHandle | None = None
        self._orbit = Orbit()
        self._selected: Key | None = None
        self._cards: list[PanelCard] = []
        self._rows: list[Row] = []
        self._made_from = self._arranged_for = self._drawn_for = object()

    def columns(self, width: int) -> int:
        if width < _FROM_COLUMNS:
            return 0
        return (
            min(width // 2, _WIDEST_GALAXY) if self._preset == "galaxy" else max(_NARROWEST, min(width // 3, _WIDEST))
        )

    def draw(self, room: Room) -> Sequence[Row]:
        """Three stages, each skipped while what it depends on is the same: the data, the cards' rows, those in view."""
        self._make_cards()
        self._height = max(1, room.height - 2)
        view, selected = self._terminal.view("panel.widget"), self._selected if self.has_keys else None
        if (arrangement := (self._cards, view, room, self._orbit, selected)) != self._arranged_for:
            self._arranged_for = arrangement
            self._column.arrange(self._cards, view, room._replace(height=self._height), self._orbit, selected)
            self._scroll(0)
        if (drawing := (arrangement, self._top, self.has_keys, self.focus_key)) != self._drawn_for:
            self._drawn_for, body = drawing, self._column.rows[self._top : self._top + self._height]
            foot = under("on:surface", pad([Span(" "), *hints(self._hints(), room.width - 2)], room.width))
            self._rows = [self._title(room.width), *body, *[BLANK] * (self._height - len(body)), foot]
        return self._rows

    async def key(self, name: str) -> None:
        if name in _STEPS:
            self._step(_STEPS[name])
        elif name in _PAGES:
            self._scroll(_PAGES[name] * max(1, self._height - 1))
        elif name in _MOVES:
            self._move(*_MOVES[name])
        elif name == "0":
            self._orbit = Orbit()
        elif name == "enter" and self._selected in self._in_view():
            await self._act(self._selected and self._selected[2])
        elif name == "o" and self._selected in self._in_view():
            await self._act(self._selected and as_source(self._selected[2]))
        elif name == "q":
            await self._act(CLOSE)

    async def click(self, click: Click) -> None:
        if click.action and not click.is_double:
            self._selected = next((key for key in self._in_view() if key[2] == click.action), self._selected)
            await self._act(click.action)

    def wheel(self, x: int, y: int, lines: int) -> None:
        if self._preset == "galaxy" and len(self._column.rows) <= self._height:
            self._move(math.copysign(_TURN, lines), 0, 1)
        else:
            self._scroll(lines)

    async def follow(self) -> None:
        while True:
            self._needs_other_sources.clear()
            async with asyncio.TaskGroup() as group:
                reading = group.create_task(self._deck.facts.follow(self._deck.sources))
                await self._needs_other_sources.wait()
                reading.cancel()

    def _make_cards(self) -> None:
        chat, values = self._terminal.chat, self._terminal.settings.values
        if values is not self._values:
            self._values = values
            if self._deck.follow_settings():
                self._needs_other_sources.set()
                self._made_from, self._top = None, 0
        state = chat.state
        seconds = state.started and int(time.time() - state.started)
        live = (state.started, seconds, bool(state.text), list(state.calls), state.tokens, bool(state.requests))
        lists = (state.queued, state.background, state.children)
        inputs = (self._deck.facts.version, self._fades, chat.id, chat.directory, chat.title, chat.setup, live, lists)
        if inputs != self._made_from:
            self._made_from, self._cards = inputs, [self._deck.card(name) for name in self._deck.names]
            if not self._fading and any(0 < item.glow < 1 for card in self._cards for item in card.items):
                self._fading = asyncio.get_running_loop().call_later(_FADE_SECONDS, self._fade)

    def _fade(self) -> None:
        """The only timer that draws, and only while a star fades."""
        self._fading, self._fades = None, self._fades + 1
        self._terminal.screen.redraw()

    def _in_view(self) -> list[Key]:
        return [key for key, y in self._column.targets if 0 <= y - self._top < self._height]

    def _step(self, direction: int) -> None:
        """To the next item in view, or else a line further."""
        keys = self._in_view()[::direction]
        if following := keys[keys.index(self._selected) + 1 :] if self._selected in keys else keys:
            self._selected = following[0]
        else:
            self._scroll(direction)

    def _scroll(self, lines: int) -> None:
        self._top = max(0, min(self._top + lines, len(self._column.rows) - self._height))

    def _move(self, turn: float, tilt: float, zoom: float) -> None:
        now = self._orbit
        tilt, zoom = round(now.tilt + tilt, 1), round(now.zoom * zoom, 3)
        self._orbit = Orbit((now.turn + turn) % math.tau, min(1, max(0.2, tilt)), min(3.375, max(1, zoom)))

    async def _act(self, action: Action | None) -> None:
        if action == CLOSE:
            await self._terminal.settings.save(["panel"], "off")
        elif action and action[0] == "command":
            await run(self._terminal, action[1])

    def _title(self, width: int) -> Row:
        total, last = len(self._column.rows), self._top + self._height
        place = f"{self._top + 1}–{min(last, total)} of {total}" * (total > self._height)
        mark = Span(" ◆ ", "gutter accent") if self.has_keys else Span(" ◇ ", "gutter muted")
        left = [mark, Span("Panel", "bold" if self.has_keys else "muted"), Span(f" · {self._preset}", "muted")]
        return under(
            "on:surface", spread(left, [Span(place, "gutter muted"), Span(" ✕ ", "gutter muted", CLOSE)], width)
        )

    def _hints(self) -> Hints:
        if not self.has_keys:
            return [(self.focus_key, "to the panel")]
        has_galaxy, keys = any(card.orbit for card in self._cards), self._in_view()
        action = self._selected[2] if self._selected and self._selected in keys else None
        offered = {
            ("↑↓", "select" if keys else "scroll"): not action,
            ("enter", "open" if action == as_source(action) else "diff"): bool(action),
            ("o", "source"): action != as_source(action),
            ("←→", "turn"): has_galaxy,
            ("+ -", "zoom"): has_galaxy,
            ("[ ]", "tilt"): has_galaxy,
            ("q", "close"): True,
            ("esc", "prompt"): True,
        }
        return [hint for hint, applies in offered.items() if applies]
