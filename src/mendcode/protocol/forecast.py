"""How many more turns fit before a compaction."""

from collections.abc import Sequence
from itertools import pairwise

TURNS_LOOKED_AT = 6
_FEWEST_TURNS = 3


def turns_left(sizes: Sequence[int], now: int, point: int) -> int | None:
    """From the context's size at the end of the last turns, oldest first. None while there are too few to go on."""
    growth = [later - earlier for earlier, later in pairwise(sizes) if later > earlier]  # a drop was a compaction
    if len(sizes) < _FEWEST_TURNS or not growth:
        return None
    return max(0, (point - now) * len(growth) // sum(growth))
