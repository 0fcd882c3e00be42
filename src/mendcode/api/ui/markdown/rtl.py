"""Right-to-left text for terminals that draw cells from the left: a small part of the Unicode bidi algorithm."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby

from mendcode.api.ui.markdown.nodes import Node, walk
from mendcode.api.ui.rows import Row, Span, cells, pad, text_of, width_of

_RTL = re.compile(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_LETTER = re.compile(r"[^\W\d_]")
# Left, right and digit. Any other class is neutral, and takes its direction from what is around it.
_CLASSES = {"L": "L", "R": "R", "AL": "R", "EN": "D", "AN": "D", "ET": "%", "CS": ",", "ES": ","}
_NUMBER = re.compile(r"%*+D(?:,?D)*%*")
_NEUTRALS = re.compile(r"[^LRD]+")
_MIRRORED = str.maketrans("()[]{}<>«»‹›", ")(][}{><»«›‹")
_OPENERS = {")": "(", "]": "[", "}": "{"}


def is_in(text: str) -> bool:
    return not text.isascii() and bool(_RTL.search(text))


def leads(node: Node) -> bool:
    """Whether the first letter of a block's prose is written from the right."""
    for each in walk(node):
        if each.kind in ("paragraph", "heading") and (letter := _LETTER.search(each.text)):
            return is_in(letter[0])
    return False


def to_right(row: Row, width: int) -> Row:
    return (Span(" " * gap, "gutter"), *row) if (gap := width - width_of(row)) > 0 else row


def hang(marker: Span, rows: list[Row], width: int) -> list[Row]:
    """Rows of `width` cells with a list's marker at the right of the first."""
    first, *others = rows
    logical = next((span.action[1] for span in first if span.style == "logical" and span.action), text_of(first))
    shown = _visual([marker], True)
    first = (*pad([span for span in first if span.style != "logical"], width), *shown, _logical(marker.text + logical))
    return [first, *(pad(row, width + cells(marker.text)) for row in others)]


def reordered(row: Row, width: int, is_rtl: bool) -> Row:
    """A wrapped row in the order of the screen. `is_rtl` is the direction of its paragraph."""
    text = text_of(row)
    if not is_rtl and not is_in(text):
        return row
    row = (*_visual(row, is_rtl), *(span for span in row if not span.text), _logical(text))
    return to_right(row, width) if is_rtl else row


def _logical(text: str) -> Span:
    return Span("", "logical", ("text", text))


def _visual(row: Iterable[Span], is_rtl: bool) -> list[Span]:
    letters: list[Span] = []  # each with its marks
    classes = ""
    for text, style, action in row:
        is_verbatim = style.startswith(("inlineCode", "linkTarget")) and text.strip() and not is_in(text)
        for index, character in enumerate(text):
            if index and (not cells(character) or text[index - 1] == "\u200d"):
                letters[-1] = Span(letters[-1].text + character, style, action)
            else:
                letters.append(Span(character, style, action))
                classes += "L" if is_verbatim else _CLASSES.get(unicodedata.bidirectional(character), " ")
    levels = _levels([letter.text for letter in letters], classes, "R" if is_rtl else "L")
    placed = [
        (level, letter._replace(text=letter.text.translate(_MIRRORED)) if level == 1 else letter)
        for level, letter in zip(levels, letters, strict=True)
    ]
    for least in (2, 1):
        runs = groupby(placed, lambda each: each[0] >= least)  # noqa: B023 - used up within this pass
        placed = [each for is_reversed, run in runs for each in list(run)[:: -1 if is_reversed else 1]]
    alike = groupby((letter for _, letter in placed), lambda letter: (letter.style, letter.action))
    return [Span(text_of(run), *look) for look, run in alike]


def _levels(letters: list[str], classes: str, base: str) -> list[int]:
    """0 runs from the left, 1 from the right, and 2 from the left within that."""
    kinds = list(_NUMBER.sub(lambda number: "D" * len(number[0]), classes))
    strong = base
    opened: list[tuple[int, str]] = []
    for at, letter in enumerate(letters):
        if kinds[at] in "LR":
            strong = kinds[at]
        elif kinds[at] == "D" and strong == "L":
            kinds[at] = "L"
        elif letter in _OPENERS.values():
            opened.append((at, strong))
        elif opened and letters[opened[-1][0]] == _OPENERS.get(letter):
            # Both brackets of a pair must face the same way.
            start, before = opened.pop()
            inside = {"R" if kind == "D" else kind for kind in kinds[start:at]} & {"L", "R"}
            kinds[start] = kinds[at] = base if base in inside else before
    text = "".join(kinds)
    sides = f"{base}{text.replace('D', 'R')}{base}"

    def resolve(run: re.Match[str]) -> str:
        before, after = sides[run.start()], sides[run.end() + 1]
        return (before if before == after else base) * len(run[0])

    levels = {"L": 2 if base == "R" else 0, "R": 1, "D": 2}
    return [levels[kind] for kind in _NEUTRALS.sub(resolve, text)]
