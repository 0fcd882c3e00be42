"""What has been drawn already: finished blocks by their content, and growing texts by their start."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

from mendcode.api.ui.rows import Row

Value = TypeVar("Value")
_MAX_BYTES = 3 << 20
_ENTRY_BYTES, _ROW_BYTES, _SPAN_BYTES = 500, 60, 130


class RowCache:
    """Rows by key, up to an estimated size. The least recently used go first. Callers must not change the lists."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[list[Row], int]] = OrderedDict()
        self._size = 0

    def get(self, key: Hashable) -> list[Row] | None:
        if (entry := self._entries.get(key)) is None:
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: Hashable, rows: list[Row], characters: int) -> list[Row]:
        size = _ENTRY_BYTES + characters * 2 + len(rows) * _ROW_BYTES + sum(map(len, rows)) * _SPAN_BYTES
        if size <= _MAX_BYTES // 4:  # one huge block must not push out all the rest
            self._entries[key] = rows, size
            self._size += size
            while self._size > _MAX_BYTES:
                self._size -= self._entries.popitem(last=False)[1][1]
        return rows

    def clear(self) -> None:
        self._entries.clear()
        self._size = 0


class Prefixes(Generic[Value]):
    """The work done on the start of a few texts that are still growing."""

    def __init__(self, capacity: int) -> None:
        self._entries: list[tuple[Hashable, str, Value]] = []
        self._capacity = capacity
        self.is_keeping = True  # off while a finished text is drawn, which must not push out a growing one

    def __len__(self) -> int:
        return len(self._entries)

    def take(self, key: Hashable, text: str) -> tuple[int, Value] | None:
        """Remove the longest start of this text that is known, and return its length and value."""
        found = [at for at, (other, prefix, _) in enumerate(self._entries) if other == key and text.startswith(prefix)]
        if not found:
            return None
        _, prefix, value = self._entries.pop(max(found, key=lambda at: len(self._entries[at][1])))
        return len(prefix), value

    def keep(self, key: Hashable, prefix: str, value: Value) -> None:
        if self.is_keeping:
            self._entries = [(key, prefix, value), *self._entries[: self._capacity - 1]]

    def clear(self) -> None:
        self._entries.clear()


drawn = RowCache()
growing: Prefixes[list[Row]] = Prefixes(4)


def piecewise(
    key: Hashable,
    text: str,
    split: Callable[[str, int], Iterable[tuple[int, str]]],
    draw: Callable[[int, str], list[Row]],
) -> list[Row]:
    """The rows of every piece of a text, where only the last piece can change as the text grows."""
    start, rows = growing.take(key, text) or (0, [])
    last: list[Row] = []
    for start, piece in split(text, start):  # noqa: B020 - it ends as the start of the last piece
        rows += last
        last = draw(start, piece)
    if start:
        growing.keep(key, text[:start], rows)
    return rows + last
