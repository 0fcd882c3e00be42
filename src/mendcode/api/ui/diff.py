"""Unified diffs as rows. Approvals show them, so nothing in a line is cut, dropped or left invisible."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, islice
from typing import NamedTuple

from mendcode.api.ui import code
from mendcode.api.ui.rows import BLANK, Row, Span, fold, pad, text_of, under

_HUNK = re.compile(r"@@ -(\d{1,12})(?:,(\d{1,12}))? \+(\d{1,12})(?:,(\d{1,12}))? @@")
_FILE = re.compile(r"--- (.*)\n\+\+\+ (.*)(?:\n|\Z)")
_AFTER_FILE = re.compile(r"@@ -|Binary file|--- |\Z")
_CLIPPED = re.compile(r"\[[\d,]+ bytes left out\]")
_UNUSUAL = re.compile(r"[^ -~]")
# Unicode counts these as printable, but they draw nothing: fillers and variation selectors other than the emoji one.
_BLANK_LOOKING = re.compile(r"[\u034f\u115f\u1160\u3164\uffa0\ufe00-\ufe0e\U000e0100-\U000e01ef]")
_WORDS = re.compile(r"\\[tr]|\w+| +|.")
_MAX_HIGHLIGHTED = 60_000  # characters
_MAX_WORDS = 200  # comparing two lines is quadratic in their words
_MAX_COMPARED = 1000  # pairs of lines in one hunk
_MIN_LIKENESS = 0.3  # below it the line was rewritten, and emphasis would only be noise
_ESCAPE_STYLE = "yellow reverse"

_Range = tuple[int, int, str]  # start, end and the style to lay over them


class _Side(NamedTuple):
    background: str
    gutter: str
    emphasis: str


_SIDES = {
    "+": _Side("on:addedBackground", "green", "green bold underline"),
    "-": _Side("on:removedBackground", "red", "red bold underline"),
    " ": _Side("", "muted", ""),
}


class Line(NamedTuple):
    kind: str  # a sign, or file, hunk or note
    text: str = ""
    number: int | None = None


def render(unified: str, width: int, *, limit: int | None = None) -> list[Row]:
    """The rows of one or more files' diffs: all of them, or the first `limit`."""
    limit = None if limit is None else max(0, limit)
    return list(islice(_rows(unified, width, limit), limit))


def counts(unified: str) -> tuple[int, int]:
    """The numbers of lines added and removed."""
    kinds = Counter(line.kind for line in _read(unified))
    return kinds["+"], kinds["-"]


def _read(unified: str) -> Iterator[Line]:
    """A line of content may look like a header, so a hunk lasts for as many lines as it says."""
    at = old = new = old_left = new_left = 0
    is_lost = is_fragment = False  # after a clip the counts no longer hold, and the first line has no start
    while at < len(unified):
        is_inside = old_left > 0 or new_left > 0
        file = None if is_inside or is_fragment else _FILE.match(unified, at)
        if file and (not is_lost or _AFTER_FILE.match(unified, file.end())):
            yield Line("file", (file[1] if file[2] == "/dev/null" else file[2]).removesuffix("\r"))
            at, is_lost = file.end(), False
            continue
        end = unified.find("\n", at)
        text = unified[at : end if end >= 0 else None]
        at, sign = at + len(text) + 1, text[:1] or " "
        if is_fragment:
            is_fragment = False
            yield Line("note", f"…{text}")
        elif sign in _SIDES and (is_inside or text):
            yield Line(sign, text[1:], (old if sign == "-" else new) if is_inside else None)
            old, old_left = old + (sign != "+"), old_left - (sign != "+")
            new, new_left = new + (sign != "-"), new_left - (sign != "-")
        elif hunk := _HUNK.match(text):
            old, old_left, new, new_left = map(int, hunk.groups("1"))
            is_lost = False
            yield Line("hunk")
        elif text:
            if _CLIPPED.fullmatch(text):
                old_left, new_left, is_lost, is_fragment = 0, 0, True, True
            yield Line("note", text.removeprefix("\\ "))


def _rows(unified: str, width: int, limit: int | None) -> Iterator[Row]:
    files = (line for line in _read(unified) if line.kind == "file")
    has_several = "\n--- " in unified and len(list(islice(files, 2))) > 1
    hunks = (map(int, hunk.groups("1")) for hunk in _HUNK.finditer(unified))
    digits = len(str(max((max(old + gone, new + come) - 1 for old, gone, new, come in hunks), default=0)))
    digits = digits + 1 if width >= digits + 12 else 0
    language, previous, budget = "", "", _MAX_HIGHLIGHTED
    for is_header, lines in groupby(_read(unified), lambda line: line.kind in ("file", "hunk")):
        if not is_header:
            hunk = list(islice(lines, limit))
            if limit is not None:
                hunk = [line._replace(text=line.text[: (limit + 1) * width * 4]) for line in hunk]
            yield from _hunk(hunk, language, budget, width, digits)
            previous, budget = "content", budget - sum(len(line.text) for line in hunk)
            continue
        for line in lines:
            if line.kind == "hunk" and previous == "content":
                yield (Span("⋮".rjust(digits), "gutter muted"),)
            elif line.kind == "file":
                language = code.language_of(line.text.partition("\t")[0])
                if has_several:
                    yield from [BLANK] if previous else []
                    yield from fold([Span(_visible(line.text)[0], "text bold")], width)
            previous = line.kind


def styled(lines: Sequence[Line], language: str, budget: int = _MAX_HIGHLIGHTED) -> list[Row]:
    """The text of each line of a hunk, highlighted and with its changed words marked, but not wrapped."""
    shown = [_visible(line.text.removesuffix("\r").replace("\t", "    ")) for line in lines]
    for old, new in islice(_pairs(lines), _MAX_COMPARED):
        if shown[old][0] == shown[new][0]:  # only tabs or the line end changed, so spell them out
            shown[old], shown[new] = _visible(lines[old].text), _visible(lines[new].text)
        for at, changes in zip((old, new), _changes(shown[old][0], shown[new][0]), strict=True):
            shown[at][1][:0] = [(start, end, _SIDES[lines[at].kind].emphasis) for start, end in changes]
    coloured = _highlighted(lines, [text for text, _ in shown], language, budget)
    return [
        _overlay(coloured.get(at) or (Span(text, "muted italic" if line.kind == "note" else "codeText"),), ranges)
        for at, (line, (text, ranges)) in enumerate(zip(lines, shown, strict=True))
    ]


def line_rows(line: Line, spans: Row, width: int, digits: int) -> Iterator[Row]:
    """One `styled` line behind its number and sign. With no `digits`, behind its sign alone."""
    background, colour, _ = _SIDES.get(line.kind, _SIDES[" "])
    for index, row in enumerate(fold(spans, width - digits - (3 if digits else 1))):
        number = "" if index or line.number is None else line.number
        sign = line.kind if line.kind in _SIDES else " "
        gutter = Span(f"{number:>{digits}} {sign} " if digits else sign, f"gutter {colour}")
        yield pad(under(background, (gutter, *row)), width, background) if background else (gutter, *row)


def _hunk(lines: Sequence[Line], language: str, budget: int, width: int, digits: int) -> Iterator[Row]:
    for line, spans in zip(lines, styled(lines, language, budget), strict=True):
        yield from line_rows(line, spans, width, digits)


def _highlighted(lines: Sequence[Line], texts: list[str], language: str, budget: int) -> dict[int, Row]:
    """Each side is lexed as the code that it is, so that strings and comments of several lines come out right."""
    affordable = lines[: bisect(list(accumulate(map(len, texts))), budget)]
    rows: dict[int, Row] = {}
    for sign in "-+" if any(line.kind == "-" for line in affordable) else "+":
        side = [at for at, line in enumerate(affordable) if line.kind in (" ", sign)]
        rows.update(zip(side, code.highlight("".join(f"{texts[at]}\n" for at in side), language), strict=False))
    return rows


def _pairs(lines: Sequence[Line]) -> Iterator[tuple[int, int]]:
    """Each removed line with the added line in the same place of the run that replaces it."""
    for _, run in groupby(range(len(lines)), lambda at: lines[at].kind == " "):
        places = list(run)
        yield from zip(*([at for at in places if lines[at].kind == sign] for sign in "-+"), strict=False)


def _changes(old: str, new: str) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """The stretches of each line that the other lacks."""
    from difflib import SequenceMatcher

    before, after = _WORDS.findall(old), _WORDS.findall(new)
    if max(len(before), len(after)) > _MAX_WORDS:
        return [], []
    old_at, new_at = ([0, *accumulate(map(len, words))] for words in (before, after))
    removed: list[tuple[int, int]] = []
    added: list[tuple[int, int]] = []
    same = 0
    for operation, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        kept = old[old_at[old_start] : old_at[old_end]] if operation == "equal" else ""
        same += len(kept.strip())
        # One space between two changed words belongs to the change.
        if not kept or (kept == " " and 0 < old_start < len(before) - 1):
            removed.append((old_at[old_start], old_at[old_end]))
            added.append((new_at[new_start], new_at[new_end]))
    return (removed, added) if same >= _MIN_LIKENESS * min(len(old.strip()), len(new.strip())) else ([], [])


def _visible(text: str) -> tuple[str, list[_Range]]:
    """The text with an escape for each character that a terminal would obey or not show, and where those are."""
    if text.isprintable() and (text.isascii() or not _BLANK_LOOKING.search(text)):
        return text, []
    ranges: list[_Range] = []
    growth = 0

    def escape(match: re.Match[str]) -> str:
        nonlocal growth
        if match[0].isprintable() and not _BLANK_LOOKING.match(match[0]):
            return match[0]
        escaped, start = match[0].encode("unicode_escape").decode(), match.start() + growth
        ranges.append((start, start + len(escaped), _ESCAPE_STYLE))
        growth += len(escaped) - 1
        return escaped

    return _UNUSUAL.sub(escape, text), ranges


def _overlay(row: Row, ranges: Iterable[_Range]) -> Row:
    if not (ranges := list(ranges)):
        return row
    text = text_of(row)
    styles = [span.style for span in row for _ in span.text]
    for start, end, style in ranges:
        styles[start:end] = [style] * (end - start)
    spans, at = [], 0
    for style, run in groupby(styles):
        size = len(list(run))
        spans.append(Span(text[at : at + size], style))
        at += size
    return tuple(spans)
