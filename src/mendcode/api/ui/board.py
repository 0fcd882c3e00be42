"""Long work at a glance, as data: its state, steps and spend, a list with one item described, and a log.

All text is outside text. `board_rows` draws a board, and `api.client.board_page` gives it keys.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from mendcode.api.ui.rows import Span
from mendcode.api.ui.slots import Hints
from mendcode.api.ui.words import amount, dollars, duration
from mendcode.system.budgets import described


class State(NamedTuple):
    sign: str
    word: str
    colour: str

    @property
    def is_trouble(self) -> bool:
        return self.colour in ("red", "yellow")


class Passage(NamedTuple):
    text: str
    style: str = ""
    kind: Literal["prose", "code", "markdown"] = "prose"
    sign: Span = Span("")  # its text hangs behind this


GAP = Passage("")


class Step(NamedTuple):
    name: str
    state: State
    is_current: bool = False


class Gauge(NamedTuple):
    text: str
    share: float | None  # None without a limit


class Item(NamedTuple):
    key: str
    label: str
    state: State | None  # None for a heading, which cannot be chosen
    note: str = ""
    figures: Sequence[str] = ()  # in columns at the right. The first gives way first
    describe: Callable[[], Sequence[Passage]] = tuple  # called only for the chosen one
    offers: Hints = ()
    prompt_in: str = ""  # a session whose prompt follows the description
    work_in: str = ""  # a session whose latest steps do


class Board(NamedTuple):
    kind: str
    name: str = ""
    state: State | None = None
    aside: str = ""  # at the right of the top bar
    about: str = ""
    steps: Sequence[Step] = ()
    gauges: Sequence[Gauge] = ()
    notices: Sequence[Passage] = ()  # what the user has to know or do
    heading: str = ""  # of the list
    items: Sequence[Item] = ()
    focus: str = ""  # the item that is chosen until the user chooses
    empty: str = ""
    log: Sequence[tuple[float, str]] = ()  # each line's Unix time and text
    offers: Hints = ()
    is_live: bool = False  # it changes from one second to the next


def gauges(
    units: Sequence[str], budget: Mapping[str, float], spent: Mapping[str, float], *, is_unpriced: bool = False
) -> list[Gauge]:
    """Of the units that have a limit, or of which something is spent."""
    made = []
    for unit in units:
        used, limit = spent.get(unit, 0), budget.get(unit)
        text = described(unit, used, limit)
        if unit == "tokens":
            text = f"{' of '.join(amount(each) for each in ([used, limit] if limit else [used]))} tokens"
        elif unit == "minutes":
            text = duration(used * 60) + (f" of {limit:,g} min" if limit else " of work")
        elif unit == "usd" and is_unpriced:
            text = f"≥{text}"
        if limit or used:
            made.append(Gauge(text, used / limit if limit else None))
    return made


def section(title: str, text: str, kind: Literal["prose", "code", "markdown"] = "prose") -> list[Passage]:
    return [GAP, Passage(title, "muted"), Passage(text, kind=kind)] if text else []


def facts(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def signed(state: State, text: str, style: str = "") -> Passage:
    return Passage(text, style, sign=Span(f"{state.sign} ", state.colour))


def spoken(passages: Sequence[Passage]) -> str:
    """For the plain mode and the clipboard."""
    return "\n".join(each.sign.text + each.text for each in passages).strip("\n")


def spend(tokens: int, usd: float) -> tuple[str, str]:
    """Two of an item's figures."""
    return f"{amount(tokens)} tok" * bool(tokens), dollars(usd) * bool(usd)
