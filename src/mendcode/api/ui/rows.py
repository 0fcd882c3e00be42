"""A row is one line of the screen, as spans of literal text. Styles are names, so rows outlive a change of theme."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len, split_graphemes

from mendcode.system.text import printable, scrub

Action = tuple[str, str]  # what a click does: ("copy", text), ("open", url), ("command", "/help"), ("key", "enter")
# From a text, the start of a row, where the row is full and its width: where the row ends and the next one starts.
_Break = Callable[[str, int, int, int], tuple[int, int]]
_TAB = " " * 4
_SPACES = re.compile(" *")
# Anything but Latin, Greek, Cyrillic, common punctuation, arrows, box drawing and braille, which take one cell each.
_NEEDS_MEASURING = re.compile(
    r"[^ -~\xa0-\xac\xae-\u02ff\u0370-\u0482\u2010-\u2027\u2190-\u21ff\u2500-\u25fc\u2800-\u28ff]"
)
_JOINER, _NON_JOINER = "\u200d", "\u200c"
_NEVER_FIRST = "、。，．：；！？）」』】》〉ー"  # Chinese and Japanese rows do not start with these


class Span(NamedTuple):
    """`style` is words: colours of the theme or `#rrggbb`, `on:COLOUR`, bold, dim, italic, underline, strike, reverse.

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
    return len(text) if text.isascii() or not _NEEDS_MEASURING.search(text) else cell_len(text)


def width_of(row: Iterable[Span]) -> int:
    return sum([len(text) if text.isascii() else cells(text) for text, _, _ in row])


def text_of(row: Iterable[Span]) -> str:
    return "".join([span.text for span in row])


def head(text: str, width: int) -> str:
    """The longest start of the text that fits, without splitting a character from its marks."""
    return text[: _reach(text, 0, max(0, width))]


def _reach(text: str, start: int, width: int) -> int:
    """Where `width` cells from `start` end. It looks no further than it must, so wrapping stays linear."""
    size = width + 1
    if (ahead := text[start : start + size]).isascii() or not _NEEDS_MEASURING.search(ahead):
        return min(start + width, len(text))
    while True:
        used = 0
        for at, _, grapheme_width in split_graphemes(text[start : start + size + 1])[0]:
            if (used := used + grapheme_width) > width:
                return start + at
        if start + size >= len(text):
            return len(text)
        size *= 2


def clip(row: Sequence[Span], width: int, ellipsis: str = "…") -> Row:
    if width_of(row) <= width:
        return tuple(row)
    ellipsis = head(ellipsis, width)
    kept, room = [], width - cells(ellipsis)
    for span in row:
        text = head(span.text, room)
        if text != span.text:
            kept.append(span._replace(text=text.rstrip(_JOINER) + ellipsis))
            break
        kept.append(span)
        room -= cells(text)
    return tuple(kept)


def pad(row: Sequence[Span], width: int, style: str = "") -> Row:
    """Exactly `width` cells."""
    if (gap := width - width_of(row)) < 0:
        row = clip(row, width)
        gap = width - width_of(row)
    return (*row, Span(" " * gap, f"gutter {style}")) if gap > 0 else tuple(row)


def spread(left: Sequence[Span], right: Sequence[Span], width: int) -> Row:
    """One part at each end. The left gives way first, down to half of the width."""
    right = clip(right, width - min(width_of(left) + 1, width // 2))
    return (*pad(clip(left, width - width_of(right) - bool(right)), width - width_of(right)), *right)


def under(style: str, row: Iterable[Span], action: Action | None = None) -> Row:
    """The row with a style, and an action, beneath its own."""
    return tuple([Span(s.text, f"{style} {s.style}", s.action or action) if s.text else s for s in row])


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
    return _cut(spans, width, _word_break if by_word else _any_break)


def fold(spans: Sequence[Span], width: int) -> list[Row]:
    """One line of code as rows. Every space is kept, but a row ends early where that saves splitting a word."""
    return _cut(spans, width, _code_break)


def _cut(spans: Sequence[Span], width: int, choose: _Break) -> list[Row]:
    width = max(2, width)
    if width_of(spans) <= width:
        return [tuple(spans)]
    # A joiner at the end of a span joins nothing, and must not hide the width of the next span's first character.
    text = "".join([each[:-1] + _NON_JOINER if each.endswith(_JOINER) else each for each, _, _ in spans])
    rows: list[Row] = []
    index = offset = 0  # the span that is being cut, and where it starts in the text
    for start, end, marker in _breaks(text, width, choose):
        row = []
        while index < len(spans):
            whole, style, action = span = spans[index]
            if piece := whole[max(0, start - offset) : max(0, end - offset)]:
                row.append(span if piece == whole else Span(piece, style, action))
            elif not whole:
                row.append(span)
            if marker and offset + len(whole) > end:
                break
            index, offset = index + 1, offset + len(whole)
        rows.append((*row, marker) if marker else tuple(row))
    return rows


def _breaks(text: str, width: int, choose: _Break) -> Iterator[tuple[int, int, Span | None]]:
    """The start and end of each row, and how it goes on. The last has no marker."""
    start = 0
    while True:
        end = following = max(_reach(text, start, width), start + 1)
        if end < len(text):
            end, following = choose(text, start, end, width)
        if following >= len(text):
            yield start, end, None
            return
        yield start, end, WRAPPED_AT_SPACE if following > end else WRAPPED_IN_WORD
        start = following


def _any_break(text: str, start: int, limit: int, width: int) -> tuple[int, int]:
    return limit, limit


def _code_break(text: str, start: int, limit: int, width: int) -> tuple[int, int]:
    end = max(text.rfind(mark, (start + limit) // 2, limit) for mark in " ,(") + 1 or limit
    return end, end


def _word_break(text: str, start: int, limit: int, width: int) -> tuple[int, int]:
    if text[limit] >= "\u2e80" and text[limit - 1] >= "\u2e80" and not "\uac00" <= text[limit] <= "\ud7a3":
        # Chinese and Japanese have no spaces, and break between any two characters. Korean has them.
        limit -= text[limit] in _NEVER_FIRST and limit - 1 > start
        return limit, limit
    space = text.rfind(" ", start, limit + 1)
    end = start + len(text[start : max(start, space)].rstrip(" "))
    if space < limit:
        reach = _reach(text, space + 1, width) if end > start else 0
        # A word that no row can hold may as well start on this one.
        if end == start or (space + 1 < limit and reach < len(text) and text.find(" ", limit, reach + 1) < 0):
            return limit, limit
    spaces = _SPACES.match(text, space)
    return end, spaces.end() if spaces else space
