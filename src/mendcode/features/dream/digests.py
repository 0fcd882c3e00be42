"""What the user has said in an area's recent sessions. Nothing that a model, a file or a tool said is read."""

import re
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import anyio.lowlevel

from mendcode.api.daemon import Place
from mendcode.protocol.events import Event
from mendcode.system.areas import area_of
from mendcode.system.errors import NotFoundError
from mendcode.system.paths import main_checkout, project_root
from mendcode.system.stated_secrets import without_stated
from mendcode.system.text import printable

RECENT_SECONDS = 14 * 24 * 3600
_MESSAGE_CHARACTERS = 800
_LOOKED_AT_CHARACTERS = 50_000  # of one message
_SAID = "user.message"
_PASTED = re.compile(r"(?s)```.*?(?:```|\Z)")


class Digest(NamedTuple):
    session: str
    project: str
    last_seq: int
    messages: list[str]  # oldest first


async def unread(place: Place, read: Mapping[str, int]) -> AsyncIterator[Digest]:
    """Newest first. `read` has the `seq` up to which each session was read before."""
    workspace, since = place.workspace, time.time() - RECENT_SECONDS
    home, seen = workspace.environment.get("HOME"), set[tuple[int, int]]()  # a fork repeats what its parent holds
    for name, last in read.items():
        seen |= {_key(event) for event in await _events(place, name, _SAID) if event["seq"] <= last}
    for session in place.sessions(since):
        await anyio.lowlevel.checkpoint()
        if session.child_of:  # its messages are a model's words
            continue
        if area_of(session.directory, workspace.settings["areas"], workspace.data, home) != workspace.area:
            continue
        if _areas_in(await _events(place, session.id, "session.configured", "turn.finished")) - {workspace.area}:
            continue  # its folder was another area's when some of it was said
        messages = []
        for event in (said := await _events(place, session.id, _SAID)):
            if event["at"] >= since * 1000 and _key(event) not in seen:
                seen.add(_key(event))
                messages.append(_redacted(place, event["text"]))
                await anyio.lowlevel.checkpoint()
        if messages := list(filter(None, messages)):
            yield Digest(session.id, _project(session.directory, home), said[-1]["seq"], messages)


async def _events(place: Place, session: str, *types: str) -> list[Event]:
    await anyio.lowlevel.checkpoint()
    try:
        return await place.events_of(session, types)
    except NotFoundError:  # deleted meanwhile
        return []


def _key(message: Event) -> tuple[int, int]:
    return message["at"], message["seq"]


def _areas_in(course: Sequence[Event]) -> set[str]:
    areas, latest = set[str](), set[str]()
    for event in course:
        if event["type"] == "turn.finished":
            areas |= latest
        elif area := event["options"].get("area"):
            latest = {area}
    return areas | latest


def _project(directory: Path, home: str | None) -> str:
    return str(main_checkout(project_root(directory, home)))


def _redacted(place: Place, text: str) -> str:
    """Masked before it is cut, since half a key has no shape. A fenced block is taken for a paste."""
    masked = place.secrets.mask(place.mask(text[:_LOOKED_AT_CHARACTERS]))
    start = printable(_PASTED.sub(" [pasted text] ", masked)).strip()[: 2 * _MESSAGE_CHARACTERS]
    words = " ".join(without_stated(start).split())
    return words if len(words) <= _MESSAGE_CHARACTERS else words[:_MESSAGE_CHARACTERS] + "…"
