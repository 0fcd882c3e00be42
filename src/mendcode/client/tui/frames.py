"""The few bytes that turn one frame into the next, which matters most over ssh."""

import functools
import re
from collections import Counter
from collections.abc import Sequence

from rich.style import Style
from textual.strip import Strip

_ATTRIBUTES = {"bold": "1", "dim": "2", "italic": "3", "underline": "4", "reverse": "7", "strike": "9"}
_MIN_SCROLLED_ROWS = 3
_MAX_PENS = 4096
_UNSURE_WIDTH = re.compile("[\u200d\ufe0f\U0001f000-\U0001faff]")
_Pen = tuple[str, str, str]  # the codes of the attributes, the foreground and the background
_RESET: _Pen = ("", "39", "49")


class Frames:
    def __init__(self, *, erases_in_colour: bool) -> None:
        self._erases_in_colour = erases_in_colour
        # Both by id, since Rich hashes slowly. The object is kept, so that no other gets its id.
        self._pens: dict[int, tuple[Style | None, _Pen]] = {}
        self._lines: dict[int, tuple[Strip, str]] = {}
        self._shown: list[str] = []

    def forget(self) -> None:
        """The terminal may show anything now."""
        self._shown, self._pens = [], {}

    def change_to(self, strips: Sequence[Strip]) -> str:
        if len(self._pens) > _MAX_PENS:
            self._pens = {}
        self._lines = {id(strip): self._lines.get(id(strip)) or (strip, self._line(strip)) for strip in strips}
        lines = [self._lines[id(strip)][1] for strip in strips]
        shown, self._shown = self._shown if len(self._shown) == len(lines) else [""] * len(lines), lines
        scroll = _scroll(shown, lines)
        rows = "".join([f"\x1b[{y + 1}H{line}" for y, line in enumerate(lines) if line != shown[y]])
        return f"{scroll}{rows}\x1b[m" if rows else ""

    def _line(self, strip: Strip) -> str:
        parts: list[str] = []
        held: _Pen | None = None
        for text, style, _ in strip:
            _, pen = self._pens.get(id(style)) or self._pens.setdefault(id(style), (style, _pen(style)))
            is_blank = held and not pen[0] and pen[::2] == held[::2] and text.isspace()
            if pen != held and not is_blank:
                parts.append(_change(held, pen))
                held = pen
            parts.append(text)
        if self._erases_in_colour and held and not held[0] and parts[-1].endswith("    "):
            parts[-1] = parts[-1].rstrip(" ") + "\x1b[K"
        line = "".join(parts)
        # A terminal may draw an emoji narrower than we measure it, and old cells would show at the row's end.
        return f"{parts[0]}\x1b[K{line}" if _UNSURE_WIDTH.search(line) else line


def _pen(style: Style | None) -> _Pen:
    style = style or Style()
    return (
        ";".join(code for name, code in _ATTRIBUTES.items() if getattr(style, name)),
        ";".join(style.color.get_ansi_codes()) if style.color else "39",
        ";".join(style.bgcolor.get_ansi_codes(foreground=False)) if style.bgcolor else "49",
    )


@functools.lru_cache(1024)
def _change(old: _Pen | None, new: _Pen) -> str:
    codes = []
    if old is None or old[0] not in ("", new[0]):
        codes, old = ["0"], _RESET
    return f"\x1b[{';'.join(codes + [code for code, was in zip(new, old, strict=True) if code != was])}m"


def _scroll(shown: list[str], lines: Sequence[str]) -> str:
    """Have the terminal move the rows that have only moved, and move them in `shown` too."""
    places, counts = {line: y for y, line in enumerate(shown)}, Counter(shown)
    # Only a row that is shown once says where it came from.
    moved = [(y, places[line] - y) for y, line in enumerate(lines) if counts.get(line) == 1 and line != shown[y]]
    [(up, votes)] = Counter(by for _, by in moved).most_common(1) or [(0, 0)]
    if votes < _MIN_SCROLLED_ROWS:
        return ""
    rows = [y for y, by in moved if by == up]
    top, bottom = min(rows[0], rows[0] + up), max(rows[-1], rows[-1] + up) + 1
    gap = [""] * abs(up)
    shown[top:bottom] = shown[top + up : bottom] + gap if up > 0 else gap + shown[top : bottom + up]
    return f"\x1b[{top + 1};{bottom}r\x1b[{top + 1}H\x1b[{abs(up)}{'M' if up > 0 else 'L'}\x1b[r"
