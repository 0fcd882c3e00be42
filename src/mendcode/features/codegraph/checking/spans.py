"""The lines of one symbol."""

from mendcode.features.codegraph.languages import language_of
from mendcode.features.codegraph.names import within
from mendcode.features.codegraph.reading.extraction import extract
from mendcode.system.errors import UserError, suggestion

_COMMENTS = (b"//", b"/*", b"*", b"#", b"@", b"[")  # and attributes


def span_of(file: str, source: bytes, wanted: str) -> tuple[int, int]:
    """From the comment above it to its end. Overloads are read together."""
    first, _, last = wanted.partition("-")
    if first.isdecimal() and last.isdecimal() and len(wanted) < 20 and 0 < int(first) <= int(last):
        return int(first), int(last)
    language = language_of(file)
    assert language
    symbols = extract(language, file, source).symbols
    if not (found := within(symbols, wanted, file)):
        known = [name for each in symbols for name in (each.name, each.qualified)]
        raise UserError(f"{file} has no symbol {wanted[:200]}.{suggestion(wanted, known)}")
    if len({each.key for each in found}) > 1:
        listed = ", ".join(f"{each.qualified} at line {each.line}" for each in found[:10])
        raise UserError(f"{file} has several: {listed}. Give one's whole name, or its line.")
    start, lines = min(each.first for each in found), source.split(b"\n")
    while start > 1 and lines[start - 2].lstrip().startswith(_COMMENTS):
        start -= 1
    return start, max(each.last for each in found)
