"""The words by which `code_search` finds a symbol."""

import re
import string

from mendcode.features.codegraph.reading.facts import LOCAL, Symbol

_LETTERS = (string.ascii_letters + string.digits).encode()
_ONLY_LETTERS = bytes(byte if byte in _LETTERS or byte > 127 else 32 for byte in range(256))
_HUMP = re.compile(r"[A-Z](?:(?<=[a-z\d][A-Z])|(?<=[A-Z][A-Z])(?=[a-z]))")
_COMMENT_BYTES = 600
_MAX_BYTES = 20_000


def split(text: bytes) -> str:
    """Each word once, with snake_case and camelCase names taken apart."""
    words = b" ".join(dict.fromkeys(text.translate(_ONLY_LETTERS).split())).decode(errors="replace")
    return _HUMP.sub(_spaced, words)


def _spaced(match: re.Match[str]) -> str:
    return " " + match[0]


def words_of(source: bytes, symbols: list[Symbol], spans: list[tuple[int, int]]) -> list[str]:
    """A symbol's text includes the comment above it, and ends where its first member begins."""
    words = [""] * len(symbols)
    order = sorted((index for index, symbol in enumerate(symbols) if symbol.reach != LOCAL), key=spans.__getitem__)
    taken = 0
    for place, index in enumerate(order, 1):
        start, end = spans[index]
        above = source[max(taken, start - _COMMENT_BYTES) : start].replace(b"\r", b"").rpartition(b"\n\n")[2]
        following = spans[order[place]][0] if place < len(order) else end
        words[index] = split(above + b" " + source[start : min(end, following, start + _MAX_BYTES)])
        taken = end if end <= following else source.find(b"\n", start) + 1
    return words
