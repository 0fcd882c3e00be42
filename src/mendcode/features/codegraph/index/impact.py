"""What a change can reach, by following edges backwards."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mendcode.features.codegraph.index.calls import Calls, Listing
from mendcode.features.codegraph.index.store import Edge
from mendcode.features.codegraph.index.symbols import Definition, Row
from mendcode.features.codegraph.reading import facts as f

_TYPES = ("class", "struct", "enum", "module", "interface", "trait", "object", "namespace")
_TEST_NAME = re.compile(r"(?i)test|benchmark[A-Z_]|fuzz[A-Z_]")
_MOST_DEPTH = 12
_RELATIONS = (f.INHERITS, f.CALLS, f.IMPORTS)  # a user is listed once, by the first of these


class Step(NamedTuple):
    symbol: Definition
    line: int
    depth: int
    relation: str
    is_certain: bool
    through: Definition


class Walk:
    """Breadth first, until `most` symbols are reached."""

    def __init__(self, calls: Calls, starts: list[Definition], depth: int, most: int) -> None:
        self._calls, self._symbols = calls, calls.symbols
        self.steps: list[Step] = []
        self.is_cut = False
        self.ends: set[Definition] = set()  # which nothing is known to use
        self._seen: set[tuple[int, str]] = set()
        level, started = [(each, True) for each in starts], {each.id for each in starts}
        for distance in range(1, depth + 1):
            first = len(self.steps)
            for symbol, is_certain in level:
                for step in self._users(symbol, distance, is_certain):
                    if len(self.steps) == most:
                        self.is_cut = True
                        return
                    self.steps.append(step)
            # That a file imports something says nothing of the files that import it in turn.
            level = [
                (s.symbol, s.is_certain) for s in self.steps[first:] if s.symbol.key and s.symbol.id not in started
            ]

    def _users(self, symbol: Definition, depth: int, is_certain: bool) -> Iterator[Step]:
        edges = self._edges(symbol, is_start=depth == 1)
        if not edges:
            self.ends.add(symbol)
        edges.sort(
            key=lambda each: (_RELATIONS.index(each.relation), not each.certainty, self._symbols.place_order(each.file))
        )
        for edge in edges:
            for line, key in edge.sites:
                is_inside = edge.file == symbol.file and f"{key}.".startswith(f"{symbol.key}.")
                if is_inside or (edge.file, key) in self._seen:
                    continue
                self._seen.add((edge.file, key))
                user = self._symbols.outermost(self._symbols.keyed(edge.file, key))
                if user.key == key or (user.file, user.key) not in self._seen:
                    self._seen.add((user.file, user.key))
                    is_part = edge.target_file == symbol.file and edge.target != symbol.key and symbol.kind != "method"
                    used = self._symbols.keyed(symbol.file, edge.target) if is_part else symbol
                    yield Step(user, line, depth, edge.relation, is_certain and bool(edge.certainty), used)

    def _edges(self, symbol: Definition, *, is_start: bool) -> list[Edge]:
        calls, store = self._calls, self._symbols.store
        if not is_start and is_test(symbol, self._symbols.is_in_tests(symbol.file)):
            return []
        edges = calls.resolved_to(symbol)
        if is_start and symbol.kind in _TYPES:
            edges += store.edges(
                "target_file = ? AND target > ? AND target < ?", symbol.file, f"{symbol.key}.", f"{symbol.key}/"
            )
        if symbol.key and calls.is_rare(symbol):
            edges += calls.guessed_for(symbol)
        return [each for each in edges if is_start or each.relation != f.IMPORTS]


def is_test(symbol: Definition, is_in_tests: bool) -> bool:
    return symbol.kind == "test" or (is_in_tests and bool(_TEST_NAME.match(symbol.name)))


def _row(calls: Calls, step: Step) -> Row:
    through = calls.symbols.place(step.through) | ({} if step.through.key else {"symbol": ""})
    facts = {"depth": step.depth, "relation": step.relation, "through": through, "certain": step.is_certain}
    return calls.symbols.place(step.symbol) | {"line": step.line} | facts


def _notes(calls: Calls, starts: list[Definition], walk: Walk, what: str) -> tuple[str, ...]:
    notes = [f"The search stopped after {len(walk.steps):,} symbols, so there may be more {what}."] * walk.is_cut
    common = next((each for each in starts[:3] if each.key and not calls.is_rare(each)), None)
    if common and (count := sum(edge.size for edge in calls.guessed_for(common))):
        notes.append(
            f"Unresolved calls named {common.name} ({count:,}) were not followed, since many symbols have that name."
        )
    return tuple(notes)


def impact(calls: Calls, starts: list[Definition], depth: int, limit: int) -> Listing:
    walk = Walk(calls, starts, depth, limit)
    return Listing([_row(calls, each) for each in walk.steps], len(walk.steps), _notes(calls, starts, walk, "users"))


def tests(calls: Calls, starts: list[Definition], most: int) -> Listing:
    """A fixture or a helper that nothing is seen to call stands for the tests of its file."""
    symbols, walk = calls.symbols, Walk(calls, starts, _MOST_DEPTH, most)
    own = [Step(each, each.line, 0, "is", True, each) for each in starts if not each.key or is_test(each, True)]
    steps = [
        each
        for each in (*own, *walk.steps)
        if is_test(each.symbol, in_tests := symbols.is_in_tests(each.symbol.file))
        or (in_tests and (not each.symbol.key or each.symbol in walk.ends or walk.is_cut))
    ]
    steps = list({each.symbol: each for each in reversed(steps)}.values())[::-1]
    named = {each.symbol.file for each in steps if each.symbol.key}
    steps = [each for each in steps if each.symbol.key or each.symbol.file not in named or not each.depth]
    rows = [_row(calls, each) | ({"line": each.symbol.line} if each.symbol.key else {}) for each in steps]
    return Listing(rows, len(rows), _notes(calls, starts, walk, "tests"))
