"""Finding the text that the model means when it is not quite what the file has.

Normalising serves only to find the place. What is written is the model's new text and the file's own bytes.
"""

import difflib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from mendcode.system.line_matcher import LineMatcher

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("‐‑‒–—−", "-")
    | dict.fromkeys("\u00a0\u2009\u202f", " ")
    | dict.fromkeys(map(chr, range(0xDC80, 0xDD00)), "\ufffd")
)
_TAB_WIDTHS = (4, 2, 8, 3)
_MOST_COMPARED = 20_000
_MOST_SHOWN = 12


def plain(text: str) -> str:
    """Typographic characters as their ASCII look-alikes, one for one."""
    return text if text.isascii() else text.translate(_PLAIN)


def occurrences(text: str, wanted: str, *, overlapping: bool = True) -> Iterator[int]:
    at = text.find(wanted)
    while at >= 0:
        yield at
        at = text.find(wanted, at + (1 if overlapping else len(wanted)))


def loosely(line: str) -> str:
    return plain(line).strip(" \t")


def find_lines(
    lines: Sequence[str], wanted: Sequence[str], key: Callable[[str], str] = str, most: int = 20
) -> list[int]:
    """The indexes at which the wanted lines stand, compared by `key`."""
    text, needle = ("\n" + "\n".join(map(key, each)) + "\n" for each in (lines, wanted))
    found, line, counted_to = [], 0, 0
    for at in itertools.islice(occurrences(text, needle), most):
        line, counted_to = line + text.count("\n", counted_to, at), at
        found.append(line)
    return found


def fitted(actual: Sequence[str], old: Sequence[str], new: Sequence[str], whole: Sequence[str]) -> list[str] | None:
    """The new lines for a loose match of `old` to `actual`; None unless the indentation differs consistently."""
    if (reindent := _indent_rule(actual, old, new, whole)) is None:
        return None
    lines: list[str] = []
    for operation, old_start, old_end, new_start, new_end in LineMatcher(old, new).get_opcodes():
        for line in actual[old_start:old_end] if operation == "equal" else map(reindent, new[new_start:new_end]):
            if line is None:
                return None
            lines.append(line)
    return lines


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent_rule(
    actual: Sequence[str], old: Sequence[str], new: Sequence[str], whole: Sequence[str]
) -> Callable[[str], str | None] | None:
    pairs = [(_indent(given), _indent(real)) for given, real in zip(old, actual, strict=True) if given.strip()]
    if all(given == real for given, real in pairs):
        return str
    sample = [real for _, real in pairs if real] or [_indent(line) for line in whole if _indent(line)]
    uses_tabs = sum("\t" in indent for indent in sample) * 2 > len(sample)
    # The size of one level, where the spaces on either side show it, is the best guess at a tab's width.
    spaced = [*old, *new] if uses_tabs else actual
    levels = {len(_indent(line)) for line in spaced if line.strip() and "\t" not in _indent(line)}
    step = math.gcd(*(level - min(levels) for level in levels))
    fits = []
    for tab in _TAB_WIDTHS:
        shifts = {len(real.expandtabs(tab)) - len(given.expandtabs(tab)) for given, real in pairs}
        if len(shifts) == 1:
            fits.append((tab, shifts.pop()))
    if not fits:
        return None
    tab, shift = min(fits, key=lambda fit: (fit[0] != step, fit[1] != 0))

    def reindent(line: str) -> str | None:
        if not line.strip():
            return line
        if (width := len(_indent(line).expandtabs(tab)) + shift) < 0:
            return None
        return ("\t" * (width // tab) + " " * (width % tab) if uses_tabs else " " * width) + line.lstrip(" \t")

    return reindent


def nearest(lines: Sequence[str], wanted: Sequence[str]) -> str:
    """The file's lines that look most like the wanted ones, with their whitespace made visible."""
    offset, probe = max(enumerate(loosely(line)[:200] for line in wanted), key=lambda each: len(each[1]))
    keys = [loosely(line)[:200] for line in lines]
    close = [probe] if probe in keys else difflib.get_close_matches(probe, set(keys[:_MOST_COMPARED]), 1, 0.5)
    if not probe or not close:
        return "Nothing in the file is like it; read the file again."
    start = max(0, keys.index(close[0]) - min(offset, _MOST_SHOWN // 2))
    shown = lines[start : start + min(len(wanted) + 1, _MOST_SHOWN)]
    rows = [f"{number}: {_visible(line[:300])}" for number, line in enumerate(shown, start + 1)]
    return "\n".join(["The nearest lines are (→ is a tab, · a leading or trailing space):", *rows])


def _visible(line: str) -> str:
    body = line.strip(" \t")
    before, after = _indent(line), line[len(line.rstrip(" \t")) :] if body else ""
    return (before.replace(" ", "·") + body + after.replace(" ", "·")).replace("\t", "→")
