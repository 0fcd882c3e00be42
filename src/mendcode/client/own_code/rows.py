"""Checking the rows that the user's code drew, so that a slip is its failure and not the screen's."""

from collections.abc import Iterable
from typing import Any

from mendcode.api.ui.rows import Row, Span

_SHAPE = "must give a list of rows, each a tuple of Spans, as in [(Span('text', 'bold'),)]"


def checked_rows(drawn: Any) -> list[Row]:
    if isinstance(drawn, str) or not isinstance(drawn, Iterable):
        raise TypeError(f"{_SHAPE}, not {type(drawn).__name__}")
    rows = [*drawn]
    for at, row in enumerate(rows):
        if type(row) is list:
            rows[at] = row = tuple(row)
        if type(row) is not tuple:
            raise TypeError(f"{_SHAPE}, but a row is {type(row).__name__}")
        for span in row:
            if type(span) is not Span:
                raise TypeError(f"{_SHAPE}, but a row holds {type(span).__name__}")
            text, style, action = span
            if not (isinstance(text, str) and isinstance(style, str) and (action is None or _is_action(action))):
                raise TypeError("must give Spans whose text and style are text, and whose action is a pair of texts")
    return rows


def _is_action(action: Any) -> bool:
    is_pair = type(action) is tuple and len(action) == 2 and all(isinstance(each, str) for each in action)
    return is_pair and (action[0] != "choose" or action[1].isdecimal())
