"""Choosing what to show of output that is too long even without its noise: failures first, then the two ends."""

import itertools
from collections.abc import Iterable, Iterator

from mendcode.features.output_filters.failures import is_alarm, is_verdict
from mendcode.system.text import clip, counted

_LINE_BYTES = 2000
_GAP_BYTES = len("[1,000,000 lines left out]\n")
_CONTEXT_LINES = 30


def size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


class _Choice:
    def __init__(self, lines: list[str], room: int) -> None:
        self._lines = lines
        self._room = room - _GAP_BYTES
        self._chosen: dict[int, str] = {}

    def take(self, numbers: Iterable[int], most: int) -> None:
        """In the order given, until one does not fit."""
        floor = max(0, self._room - most)
        for number in numbers:
            if number in self._chosen or not 0 <= number < len(self._lines):
                continue
            line = clip(self._lines[number], _LINE_BYTES)
            is_alone = number - 1 not in self._chosen and number + 1 not in self._chosen
            if (left := self._room - size(line) - 1 - _GAP_BYTES * is_alone) < floor:
                return
            self._chosen[number], self._room = line, left

    def __iter__(self) -> Iterator[str]:
        for before, number in itertools.pairwise([-1, *sorted(self._chosen), len(self._lines)]):
            if gap := number - before - 1:
                yield f"[{counted(gap, 'line')} left out]"
            if number in self._chosen:
                yield self._chosen[number]


def fit(lines: list[str], room: int) -> list[str]:
    """At most `room` bytes, with the line feeds."""
    choice, numbers = _Choice(lines, room), range(len(lines))
    # Each kind has its share, so that a log full of errors cannot crowd out a verdict, nor either of them the summary.
    for is_sign, share in (is_verdict, room // 2), (is_alarm, room // 6):
        signs = itertools.compress(numbers, map(is_sign, lines))
        choice.take(_widening(list(itertools.islice(signs, room))), share)
    choice.take(numbers, room // 10)
    choice.take(reversed(numbers), room)
    return list(choice)


def _widening(centres: list[int]) -> Iterator[int]:
    yield from centres
    for distance in range(1, _CONTEXT_LINES + 1):
        for centre in centres:
            yield from (centre + distance, centre - distance)
