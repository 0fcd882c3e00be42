"""Dialogs as data, so that the full screen and the plain mode can both put them to the user."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from mendcode.api.ui.rows import Row
from mendcode.api.ui.slots import Check, Choice, Room


class Picker(NamedTuple):
    title: str
    choices: Sequence[Choice]
    about: str = ""
    start: Any = None  # the value to begin on
    query: str | None = ""  # None: no search line, and a digit picks
    keys: Mapping[str, str] = {}  # further keys that end the dialog, each with what it does
    more: Callable[[str], Awaitable[Sequence[Choice]]] | None = None  # further choices for a query
    on_move: Callable[[Choice], None] | None = None
    preview: Callable[[Choice, Room], Sequence[Row]] | None = None
    empty: str = "Nothing matches."


class Picked(NamedTuple):
    value: Any
    key: str = "enter"
    query: str = ""


class Input(NamedTuple):
    title: str
    about: str = ""
    text: str = ""
    is_hidden: bool = False
    is_multiline: bool = False
    takes_key: bool = False  # the answer is the name of the next key or chord


class Page(NamedTuple):
    title: str
    draw: Callable[[Room], Sequence[Row]]


class Report(NamedTuple):
    title: str
    checks: Sequence[Check]
