"""Matching two versions of a text's lines in time that grows with their length."""

import bisect
import difflib
from collections import Counter
from collections.abc import Iterator, Sequence

_MOST_PAIRS = 250_000  # difflib compares every pair of lines at worst


class LineMatcher(difflib.SequenceMatcher[str]):
    """Lines that stand once in each version are matched first; difflib sees only the small gaps between them."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, (), ())
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[difflib.Match]:
        blocks: list[difflib.Match] = []
        for old_at, new_at in self._pairs():
            if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) == (old_at, new_at):
                blocks[-1] = blocks[-1]._replace(size=blocks[-1].size + 1)
            else:
                blocks.append(difflib.Match(old_at, new_at, 1))
        return [*blocks, difflib.Match(len(self._old), len(self._new), 0)]

    def _pairs(self) -> Iterator[tuple[int, int]]:
        old_at = new_at = 0
        for old_end, new_end in [*_anchors(self._old, self._new), (len(self._old), len(self._new))]:
            gap = _gap_pairs(self._old[old_at:old_end], self._new[new_at:new_end])
            yield from ((old_at + a, new_at + b) for a, b in gap)
            if old_end < len(self._old):
                yield old_end, new_end
            old_at, new_at = old_end + 1, new_end + 1


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest run of unique lines that keep their order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if in_new[line] == 1 == in_old[line]}
    pairs = [(at, places[line]) for at, line in enumerate(old) if line in places]
    ends: list[int] = []  # for each length, the pair that ends the best run of that length
    previous: list[int | None] = []
    for index, (_, new_at) in enumerate(pairs):
        length = bisect.bisect_left(ends, new_at, key=lambda end: pairs[end][1])
        previous.append(ends[length - 1] if length else None)
        ends[length : length + 1] = [index]
    run, last = [], ends[-1] if ends else None
    while last is not None:
        run.append(pairs[last])
        last = previous[last]
    return run[::-1]


def _gap_pairs(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    shortest = min(len(old), len(new))
    start = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    end = next((at for at in range(shortest - start) if old[-1 - at] != new[-1 - at]), shortest - start)
    yield from ((at, at) for at in range(start))
    old_rest, new_rest = old[start : len(old) - end], new[start : len(new) - end]
    if 1 < len(old_rest) * len(new_rest) <= _MOST_PAIRS:
        for a, b, size in difflib.SequenceMatcher(None, old_rest, new_rest).get_matching_blocks():
            yield from ((start + a + at, start + b + at) for at in range(size))
    elif len(old_rest) == len(new_rest):
        yield from ((start + at, start + at) for at, line in enumerate(old_rest) if line == new_rest[at])
    yield from ((len(old) - at, len(new) - at) for at in range(end, 0, -1))
