"""The line that says what the keys do."""

from collections.abc import Iterable, Sequence

from mendcode.api.ui.rows import Row, Span, clip, line, width_of
from mendcode.api.ui.slots import Hints

_DOT = Span(" · ", "muted")


def joined(parts: Iterable[Sequence[Span]]) -> Row:
    row: list[Span] = []
    for part in filter(None, parts):
        row += [_DOT, *part] if row else part
    return tuple(row)


def hints(pairs: Hints, width: int) -> Row:
    """As many as fit. The last says how to leave, so it goes last."""
    parts = [(line(key), line(f" {does}" if does else "", "muted")) for key, does in pairs]
    while len(parts) > 1 and width_of(joined(parts)) > width:
        del parts[-2]
    return clip(joined(parts), width)
