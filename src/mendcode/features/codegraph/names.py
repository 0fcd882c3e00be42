"""Which symbols a written name means."""

import re
from collections.abc import Callable
from typing import Protocol, TypeVar

SEPARATOR = re.compile(r"::|->|[\\/.]|(?<=\w)#")
_LINES = re.compile(r"(\d{1,9})(?:[-:]\d+)?")
_FOLDER_FILES = ("__init__", "index", "mod")


class Named(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def qualified(self) -> str: ...
    @property
    def kind(self) -> str: ...
    @property
    def line(self) -> int: ...
    @property
    def first(self) -> int: ...
    @property
    def last(self) -> int: ...


S = TypeVar("S", bound=Named)


def within(symbols: list[S], wanted: str, path: str) -> list[S]:
    """Those of one file that a line or a name means."""
    if not (lines := _LINES.fullmatch(wanted)):
        name = SEPARATOR.split(wanted)[-1].lower()
        exact = [each for each in symbols if each.qualified == wanted]
        return exact or qualified_by([each for each in symbols if each.name.lower() == name], wanted, lambda _: path)
    line = int(lines[1])
    around = [each for each in symbols if each.first <= line <= each.last]
    on_it = [each for each in around if each.line == line]
    callable_ones = [each for each in on_it if each.kind in ("function", "method")]
    return callable_ones or on_it or sorted(around, key=lambda each: each.last - each.first)[:1]


def qualified_by(symbols: list[S], written: str, path_of: Callable[[S], str]) -> list[S]:
    """Of those with the last name. The same letter case fits best, then qualifiers that leave nothing out."""
    *qualifiers, name = SEPARATOR.split(written)
    exact = [each for each in symbols if each.name == name]
    return _fitting(exact, qualifiers, path_of) or _fitting(symbols, qualifiers, path_of)


def _fitting(symbols: list[S], qualifiers: list[str], path_of: Callable[[S], str]) -> list[S]:
    if not (wanted := [each.lower() for each in qualifiers if each]):
        return symbols
    owned, adjacent, apart = [], [], []
    for symbol in symbols:
        *folders, stem = path_of(symbol).rpartition(".")[0].lower().split("/")
        owners = [each.partition("#")[0] for each in symbol.key.lower().split(".")[:-1] if each[:1] != "/"]
        is_by_folder = stem in _FOLDER_FILES or symbol.key[0] == "/"
        rest = iter(chain := [*folders, stem, *owners])
        if f".{symbol.qualified}".endswith(f".{'.'.join([*qualifiers, symbol.name])}"):
            owned.append(symbol)
        elif wanted in (chain[-len(wanted) :], is_by_folder and [*folders, *owners][-len(wanted) :]):
            adjacent.append(symbol)
        elif all(each in rest for each in wanted):
            apart.append(symbol)
    return owned or adjacent or apart
