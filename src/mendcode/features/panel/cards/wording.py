"""What several cards say in the same way."""

import time
from collections.abc import Sequence

from mendcode.api.ui.slots import CardItem, Level, PanelCard

MOST_ITEMS = 10
_WEEKDAY_SECONDS = 6 * 86_400  # further off, a weekday would be taken for this week's


def listing(card: PanelCard, items: Sequence[CardItem], if_none: str, total: int = 0) -> PanelCard:
    """`total` counts the items that were not even made."""
    more = max(total, len(items)) - MOST_ITEMS
    return card._replace(items=items[:MOST_ITEMS], remark=f"and {more:,} more" * (more > 0) if items else if_none)


def fullness(share: float) -> Level:
    return "error" if share >= 0.95 else "warning" if share >= 0.8 else "info"


def clock(milliseconds: float) -> str:
    """A time of day, which unlike a countdown needs no timer to stay true."""
    moment = time.localtime(milliseconds / 1000)
    if abs(milliseconds / 1000 - time.time()) > _WEEKDAY_SECONDS:
        return time.strftime("%b %d", moment)
    return time.strftime("%H:%M" if moment[:3] == time.localtime()[:3] else "%a %H:%M", moment)
