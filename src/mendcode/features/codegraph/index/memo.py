"""What the resolver has read and worked out, and which entries each answer rests on."""

from collections.abc import Callable, Iterable
from typing import Any

from mendcode.features.codegraph.index.sharing import Need
from mendcode.features.codegraph.index.store import Store
from mendcode.features.codegraph.index.values import Value
from mendcode.features.codegraph.reading.facts import Expression

_MAX_DEPTH = 40
_MAX_STEPS = 5000  # for one reference
_MAX_OUTLINES = 500


class Memo:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._outlines: dict[int, dict[str, Expression]] = {}
        self._known: dict[tuple[Any, ...], tuple[Value, tuple[Need, ...]]] = {}
        self._open: dict[tuple[Any, ...], int] = {}  # being evaluated, each with its depth
        self._cycle = _MAX_DEPTH  # the depth of the outermost open question that an answer lacked
        self.steps = 0
        self.needs: set[Need] = set()

    def forget(self, files: Iterable[int]) -> None:
        self._known = {}
        for file in files:
            self._outlines.pop(file, None)

    def trim(self) -> None:
        if len(self._outlines) > _MAX_OUTLINES:
            self._outlines, self._known = {}, {}

    def outline(self, file: int) -> dict[str, Expression]:
        if (outline := self._outlines.get(file)) is None:
            outline = self._outlines[file] = self._store.outline(file)
        return outline

    def once(self, answer: Callable[..., Value], *question: Any) -> Value:
        """Remembers an answer with what it rests on, unless a cycle or a limit cut it short."""
        key = (answer.__name__, *question)
        if known := self._known.get(key):
            self.needs.update(known[1])
            return known[0]
        self.steps += 1
        depth = len(self._open)
        if key in self._open or depth >= _MAX_DEPTH or self.steps > _MAX_STEPS:
            self._cycle = min(self._cycle, self._open.get(key, -1))
            return ()
        outer_needs, outer_cycle = self.needs, self._cycle
        self.needs, self._cycle, self._open[key] = set(), _MAX_DEPTH, depth
        value = answer(*question)
        del self._open[key]
        if self._cycle >= depth:
            self._known[key] = value, tuple(self.needs)
        outer_needs |= self.needs
        self.needs, self._cycle = outer_needs, min(outer_cycle, self._cycle if self._cycle < depth else _MAX_DEPTH)
        return value
