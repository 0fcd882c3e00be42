"""Which path, and which line of it, a click or an argument may mean. The daemon says which of them exist."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from mendcode.api.ui.rows import Span, text_of

_REACH = 300  # characters either side of a click
_MOST_STARTS, _MOST_ENDS = 8, 12
_STARTS = re.compile(r"(?:^|(?<=[^\w./\\~+%$-]))(?=\S)|(?<=[^\x00-\x7f])(?=[\w./])(?=[!-~])")
_ENDS = re.compile(r"(?<=\S)(?:$|(?=[^\w./\\~+%$-])|(?=\.+(?!\w)))|(?<=[!-~])(?=[^\x00-\x7f])")
# As compilers, tracebacks, GitHub and people write it.
_LINE = re.compile(
    r"""(?::|#L|["'`]?,? \(?(?:at |on )?lines? |\((?=\d+(?:, ?\d+)?\)))(\d{1,10})(?:[:,-]L?\d+)*\)?""", re.IGNORECASE
)
_ADDRESS = re.compile(r"\b(?!file:)[a-z]{2,10}://\S+")


class Guess(NamedTuple):
    name: str
    line: int = 0


def of_argument(text: str) -> list[Guess]:
    """A name may itself end in `:12`, or start with `@`, so it is first taken as it stands."""
    bare = text.removeprefix("@")
    place = next((found for found in _LINE.finditer(bare) if found.end() == len(bare) and found.start()), None)
    name, line = (bare[: place.start()], int(place[1])) if place else (bare, 0)
    return [Guess(text), *(Guess(each, line) for each in _spellings(name.strip("\"'`")))]


def of_click(spans: Sequence[Span], offset: int) -> list[Guess]:
    """Every stretch around the click that could be a name, longest first, since a name may hold spaces or brackets."""
    text, offset = text_of(spans), _link_target(spans, offset)
    text, offset = text[max(0, offset - _REACH) : offset + _REACH], min(offset, _REACH)
    if any(found.start() <= offset < found.end() for found in _ADDRESS.finditer(text)):
        return []
    # A click on the `12` of `a.py:12` is one on the name.
    offset = next(
        (each.start() - 1 for each in _LINE.finditer(text) if 0 < each.start() <= offset < each.end()), offset
    )
    starts = [found.start() for found in _STARTS.finditer(text) if found.start() <= offset + (text[offset] == "@")]
    ends = [found.start() for found in _ENDS.finditer(text) if found.start() > offset]
    stretches = [(start, end) for start in starts[-_MOST_STARTS:] for end in ends[:_MOST_ENDS]]
    return [
        Guess(name, int(place[1]) if (place := _LINE.match(text, end)) else 0)
        for start, end in sorted(stretches, key=lambda stretch: stretch[0] - stretch[1])
        for name in _spellings(text[start:end])
        if re.search(r"\w", name)
    ]


def _spellings(name: str) -> list[str]:
    return list(dict.fromkeys([name, unquote(re.sub(r"^file://(/(?=[A-Za-z]:))?", "", name))]))


def _link_target(spans: Sequence[Span], offset: int) -> int:
    """A link is drawn as `label (target)`, and a click on the label means the target."""
    at, is_in_label = 0, False
    for span in spans:
        words = span.style.split()
        if at <= offset < at + len(span.text):
            is_in_label = "underline" in words
        elif is_in_label and "linkTarget" in words and span.text.startswith("("):
            return at + 1
        elif span.text.strip() and "underline" not in words:
            is_in_label = False
        at += len(span.text)
    return offset
