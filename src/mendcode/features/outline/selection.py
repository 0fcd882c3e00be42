"""Which messages get the room that there is."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from mendcode.system.text import counted

_OVERHEAD_BYTES = 80  # a message's label, and the notes of what was cut from it and before it
_STEM = 6  # letters, so that "migrate" finds "migration"


def chosen(texts: Sequence[str], focus: str, most_bytes: int, each_bytes: int) -> list[int]:
    """The first, which usually states the task; the newest, for half the room; then those nearest to the focus."""
    sizes = [min(len(text[:each_bytes].encode()), each_bytes) + _OVERHEAD_BYTES for text in texts]
    newest, taken, used = range(len(texts) - 1, -1, -1), set[int](), 0
    for at in [0, *newest] if texts else ():
        if len(taken) > 1 and used + sizes[at] > most_bytes // 2:
            break
        used += sizes[at] * (at not in taken)
        taken.add(at)
    nearness = _nearness(texts, focus, each_bytes)
    for at in sorted(newest, key=lambda at: -nearness[at]):
        if at not in taken and used + sizes[at] <= most_bytes:
            used += sizes[at]
            taken.add(at)
    return sorted(taken)


def with_gaps(places: Sequence[int], write: Callable[[int], str]) -> str:
    parts = []
    for before, at in zip([-1, *places], places, strict=False):
        parts += [f"({counted(at - before - 1, 'message')} left out)"] * (at - before > 1) + [write(at)]
    return "\n\n".join(parts)


def _nearness(texts: Sequence[str], focus: str, each_bytes: int) -> list[float]:
    """A word counts for less the more messages have it, so no language needs a list of its common words."""
    wanted = _stems(focus)
    shared = [wanted and wanted & _stems(text[:each_bytes]) for text in texts]
    spread = Counter(stem for stems in shared for stem in stems)
    return [sum(1 / spread[stem] for stem in stems) for stems in shared]


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in re.findall(r"\w{3,}", text.lower())}
