"""The user's views. One that raises, or is slow again and again, gives way to the built-in."""

import importlib
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from mendcode.api.client.own_code import Piece
from mendcode.api.ui.rows import Row
from mendcode.api.ui.slots import SLOTS, Overlay, PromptFrame, Request, Room, View
from mendcode.client.own_code.rows import checked_rows
from mendcode.loader.homes import Home
from mendcode.loader.own_code import failures, importing, sources
from mendcode.loader.own_code.sources import Source
from mendcode.system.deadline import Overrun, deadline
from mendcode.system.errors import UserError, explain, suggestion

SLOW_SECONDS, SLOW_FACTOR = 0.016, 3
STRIKES, REMEMBERED_DRAWS = 3, 10
STUCK_SECONDS = 3
_TAKE_KEYS = (Request, Overlay, PromptFrame)
_FAULTS = (Exception, SystemExit, Overrun)


class OwnView:
    def __init__(self, source: Source, built_in: View, on_failure: Callable[[], None]) -> None:
        self.source, self._built_in, self._on_failure = source, built_in, on_failure
        self.problem = ""
        self._strikes: deque[bool] = deque(maxlen=REMEMBERED_DRAWS)
        self._draws_to_compare = 0
        importing.offer(source)
        try:
            with deadline(STUCK_SECONDS):
                if not callable(view := getattr(importlib.import_module(source.module), "view", None)):
                    raise UserError("it must define `view(data, room)`")
            self._view: View = view
        except _FAULTS as error:
            self.problem = failures.described(source, error, str)

    def __call__(self, data: Any, room: Room) -> Sequence[Row]:
        if not self.problem:
            try:
                return self._timed(data, room)
            except _FAULTS as error:
                self.problem = failures.described(self.source, error, str)
                self._on_failure()
        return self._built_in(data, room)

    def _timed(self, data: Any, room: Room) -> list[Row]:
        """After a slow draw the built-in is timed too. It goes first, so that it is the one to fill shared caches."""
        usual, started = None, time.perf_counter()
        if self._draws_to_compare:
            self._draws_to_compare -= 1
            self._built_in(data, room)
            usual, started = time.perf_counter() - started, time.perf_counter()
        with deadline(STUCK_SECONDS):
            rows = checked_rows(self._view(data, room))
        if isinstance(data, _TAKE_KEYS) and not any(rows):
            raise UserError("it drew nothing, although keys go there")
        if is_slow := (taken := time.perf_counter() - started) > SLOW_SECONDS:
            self._draws_to_compare = REMEMBERED_DRAWS
        self._strikes.append(is_slow and usual is not None and taken > SLOW_FACTOR * usual)
        if sum(self._strikes) >= STRIKES:
            raise UserError(f"it is too slow, at {taken * 1000:.0f} ms a draw; a frame has {SLOW_SECONDS * 1000:.0f}")
        return rows


class OwnViews:
    def __init__(self, built_in: Mapping[str, View], on_failure: Callable[[], None] = lambda: None) -> None:
        self._built_in, self._on_failure = built_in, on_failure
        self._found: list[Piece] = []
        self.loaded: dict[str, OwnView] = {}  # by slot

    def load(self, data: Path, homes: Iterable[Home], off: str) -> None:
        """Those that have not changed stay as they are, failed ones too."""
        paths = [(home, path) for home in homes if home.kind == "views" for path in sources.entries(home.folder)]
        before, self.loaded, self._found = self.loaded, {}, []
        for home, path in reversed([(home, path) for home, path in paths if not path.is_dir()]):
            piece = Piece(slot := sources.name_of(path), home.layer, path, "off")
            if reason := off or self._why_not(slot, home):
                piece = piece._replace(reason=reason)
            elif slot not in SLOTS:
                hint = suggestion(slot, list(SLOTS)) or " `mendcode view list` names them."
                piece = piece._replace(state="failed", reason=f"{path}: there is no slot {slot}.{hint}")
            else:
                piece = self._load(data, home, piece, before.get(slot))
            self._found.insert(0, piece)

    def _why_not(self, slot: str, home: Home) -> str:
        if not home.is_trusted:
            return sources.UNTRUSTED
        return f"{self.loaded[slot].source.path} takes its place" if slot in self.loaded else ""

    def _load(self, data: Path, home: Home, piece: Piece, known: OwnView | None) -> Piece:
        try:
            source = sources.read(piece.path)
        except (UserError, OSError) as error:
            return piece._replace(
                state="failed", reason=f"{explain(error)}." if isinstance(error, OSError) else str(error)
            )
        if not sources.is_vouched_for(data, home, source):
            return piece._replace(reason=sources.UNTRUSTED)
        is_same = known and known.source.module == source.module
        view = known if known and is_same else OwnView(source, self._built_in[piece.name], self._on_failure)
        self.loaded[piece.name] = view
        return piece._replace(state="on")

    def pieces(self) -> list[Piece]:
        return [
            each._replace(state="failed", reason=problem)
            if each.state == "on" and (problem := self.loaded[each.name].problem)
            else each
            for each in self._found
        ]

    def warnings(self) -> list[str]:
        failed = (each for each in self.pieces() if each.state == "failed")
        return [f"Your view {each.name} gave way to the built-in one. {each.reason}" for each in failed]
