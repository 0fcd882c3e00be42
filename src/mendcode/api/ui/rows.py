"""A row is one line of the screen, as spans of literal text. Styles are names, so rows outlive a change of theme."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len, split_graphemes

from mendcode.system.text import printable, scrub

Action = tuple[str, str]  # what a click does: ("copy", text), ("open", url), ("command", "/help"), ("key", "enter")
_TAB = " " * 4
_WORDS = re.compile(r" +|[^ ]+")


class Span(NamedTuple):
    """`style` is words: colours of the theme, `on:COLOUR`, bold, dim, italic, underline, strike, reverse.

    The word `gutter` marks decoration, which a selection does not copy. Later words win.
    """

    text: str
    style: str = ""
    action: Action | None = None


Row = tuple[Span, ...]
BLANK: Row = ()
# A row that holds one of these goes on in the next, so a selection joins the two with a space or with nothing.
WRAPPED_AT_SPACE = Span("", "wrapped-at-space")
WRAPPED_IN_WORD = Span("", "wrapped-in-word")


def literal(text: str) -> str:
    """Outside text as it may be measured and drawn: no escapes, controls or tabs. Line feeds stay."""
    if text.isprintable():
        return text
    return printable(scrub(text)).replace("\t", _TAB).replace("\u2028", "\n").replace("\u2029", "\n")


def cells(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def width_of(row: Iterable[Span]) -> int:
    return sum(cells(span.text) for span in row)


def text_of(row: Iterable[Span]) -> str:
    return "".join(span.text for span in row)


def head(text: str, width: int) -> str:
    """The longest start of the text that fits, without splitting a character from its marks."""
    if (start := text[: max(0, width) + 1]).isascii():
        return start[: max(0, width)]
    end = used = 0
    for _, stop, size in split_graphemes(text[: max(0, width) * 8 + 16])[0]:
        if (used := used + size) > width:
            break
        end = stop
    return text[:end]


def clip(row: Sequence[Span], width: int, ellipsis: str = "…") -> Row:
    if width_of(row) <= width:
        return tuple(row)
    kept, room = [], width - len(ellipsis)
    for span in row:
        text = head(span.text, room)
        if text != span.text:
            kept.append(span._replace(text=text + ellipsis[: max(0, width)]))
            break
        kept.append(span)
        room -= cells(text)
    return tuple(kept)


def pad(row: Sequence[Span], width: int, style: str = "") -> Row:
    """Exactly `width` cells."""
    row = clip(row, width)
    return (*row, Span(" " * gap, f"gutter {style}")) if (gap := width - width_of(row)) > 0 else row


def spread(left: Sequence[Span], right: Sequence[Span], width: int) -> Row:
    """One part at each end. The left gives way first, down to half of the width."""
    right = clip(right, width - min(width_of(left) + 1, width // 2))
    return (*pad(clip(left, width - width_of(right) - bool(right)), width - width_of(right)), *right)


def under(style: str, row: Iterable[Span], action: Action | None = None) -> Row:
    """The row with a style, and an action, beneath its own."""
    return tuple(Span(s.text, f"{style} {s.style}", s.action or action) if s.text else s for s in row)


def line(text: str, style: str = "", action: Action | None = None) -> Span:
    """Outside text as one span that cannot break the row."""
    return Span(literal(text[:2000]).replace("\n", " "), style, action)


def hang(first: Span, rows: Iterable[Row]) -> list[Row]:
    """The rows behind a marker, with the later ones indented to match."""
    indent = Span(" " * cells(first.text), "gutter")
    return [(indent if index else first, *row) for index, row in enumerate(rows)]


def paragraphs(text: str, width: int, style: str = "", *, by_word: bool = True) -> list[Row]:
    """Outside text, wrapped."""
    return [row for each in literal(text).split("\n") for row in wrap([Span(each, style)], width, by_word=by_word)]


def wrap(spans: Sequence[Span], width: int, *, by_word: bool = True) -> list[Row]:
    """One line of literal text as rows. Without `by_word`, as for code, every cell is used and every space kept."""
    width = max(2, width)
    if width_of(spans) <= width:
        return [tuple(spans)]
    rows: list[Row] = []
    row: list[Span] = []
    used = 0
    for word in _words(spans) if by_word else [spans]:
        size, is_space = width_of(word), by_word and word[0].text[0] == " "
        if by_word and used and used + size > width and (is_space or size <= width):
            if not is_space and row[-1].text.endswith(" "):
                row[-1] = row[-1]._replace(text=row[-1].text.rstrip(" "))
            rows.append((*row, WRAPPED_AT_SPACE))
            row, used = [], 0
            if is_space:
                continue
        if used + size <= width:
            for span in word:
                _extend(row, span)
            used += size
            continue
        for span in word:
            at = 0
            while at < len(span.text):
                if piece := head(span.text[at : at + width * 8 + 16], width - used) or ("" if used else span.text[at]):
                    _extend(row, span._replace(text=piece))
                    at, used = at + len(piece), used + cells(piece)
                else:
                    rows.append((*row, WRAPPED_IN_WORD))
                    row, used = [], 0
    return [*rows, tuple(row)] if row or not rows else [*rows[:-1], rows[-1][:-1]]


def _extend(row: list[Span], span: Span) -> None:
    if row and row[-1].style == span.style and row[-1].action == span.action:
        row[-1] = Span(row[-1].text + span.text, span.style, span.action)
    else:
        row.append(span)


def _words(spans: Iterable[Span]) -> Iterator[list[Span]]:
    """Words and runs of spaces. A word may cross spans, as in **bold**ly."""
    word: list[Span] = []
    for text, style, action in spans:
        for piece in _WORDS.findall(text):
            if word and (piece[0] == " ") != (word[-1].text[0] == " "):
                yield word
                word = []
            word.append(Span(piece, style, action))
    if word:
        yield word
