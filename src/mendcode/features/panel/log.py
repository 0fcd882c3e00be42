"""Reading a session's log once, and after that only what is new."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from mendcode.api.client.terminal import Daemon
from mendcode.protocol.events import Event

T = TypeVar("T")
REWOUND = "session.rewound"
_PAGE_EVENTS = 100  # a page is decoded between two frames


class Stretch(NamedTuple, Generic[T]):
    items: list[T]  # oldest first
    last: int  # the event to go on from
    is_afresh: bool = False  # whatever was read before no longer counts
    is_cut: bool = False  # there are older ones


async def read(
    daemon: Daemon, session: str, types: Sequence[str], after: int | None, most: int, essence: Callable[[Event], T]
) -> Stretch[T]:
    """The events that follow `after`. Without it, or if the conversation was rewound since, the newest `most`."""
    items: list[T] = []
    while after is not None:
        wanted = {"types": [*types, REWOUND], "after": after, "undone": True}
        page = await daemon.call("session.events", session=session, limit=_PAGE_EVENTS, **wanted)
        if any(event["type"] == REWOUND for event in page["events"]):
            break
        items += map(essence, page["events"])
        after = page["events"][-1]["seq"] if page["events"] else page["lastSeq"]
        if after >= page["lastSeq"]:
            return Stretch(items, after)
    items, last, where = [], 0, dict[str, int]()
    while len(items) < most:
        page = await daemon.call("session.events", session=session, limit=_PAGE_EVENTS, types=list(types), **where)
        last = last or page["lastSeq"]
        if not page["events"]:
            break
        items += map(essence, reversed(page["events"]))
        where = {"before": page["events"][0]["seq"]}
    return Stretch(items[::-1], last, is_afresh=True, is_cut=len(items) >= most)
