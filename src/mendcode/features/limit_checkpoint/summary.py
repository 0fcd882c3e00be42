"""Enough for a person or another agent to take the work over. All of it comes from the log, and so is masked."""

import textwrap

from mendcode.api.daemon import Context
from mendcode.api.daemon.digest import latest_steps
from mendcode.protocol.events import is_request
from mendcode.system.text import clip, counted

_LATEST_REQUESTS = 8
_REQUEST_BYTES = 2000
_STEPS_BYTES = 6000
_MOST_LABELS = 50


async def summarise(context: Context, occasion: str) -> str:
    parts = [f"# Checkpoint of session {context.session}", f"{occasion} The work is in {context.workspace.directory}."]
    parts += ["## What the user asked", *await _requests(context)]
    for title, items in await context.model.keepsakes():
        parts += [f"## {title}", "\n".join(f"- {label}" for label in list(items)[:_MOST_LABELS])]
    if steps := await latest_steps(context.log, _STEPS_BYTES):
        parts += ["## Latest steps", steps]
    return "\n\n".join(parts)


async def _requests(context: Context) -> list[str]:
    """The first, which usually states the task, and the latest."""
    events = await context.log.read(types=["user.message", "context.expanded"])
    texts = [event["text"] for event in events if is_request(event)]
    first, later = texts[:1], texts[1:]
    quotes = [
        textwrap.indent(clip(context.mask(text), _REQUEST_BYTES), "> ", lambda _line: True)
        for text in (*first, *later[-_LATEST_REQUESTS:])
    ]
    if len(later) > _LATEST_REQUESTS:
        quotes.insert(1, f"({counted(len(later) - _LATEST_REQUESTS, 'message')} left out)")
    return quotes
