import contextlib

import anyio

from mendcode.api.daemon import Context, Registry, UserError, hooks
from mendcode.protocol.events import Event
from mendcode.system import titles
from mendcode.system.text import clip

_MESSAGE_BYTES = 2000
_SECONDS = 60


def register(registry: Registry) -> None:
    registry.hook(hooks.AFTER_TURN, _after_turn)


def _after_turn(context: Context, end: hooks.TurnEnd) -> None:
    settings = context.workspace.settings
    if settings["engine"] != "native" and "title" not in settings["modelRoles"]:  # not worth another of its processes
        return
    # After a failure the model would most likely fail again.
    if end.is_first and end.status != "failed" and not (context.headless or context.role):
        context.quietly(lambda: _name_session(context))


async def _name_session(context: Context) -> None:
    with contextlib.suppress(UserError), anyio.move_on_after(_SECONDS):
        events = await context.log.read()
        message = next((event["text"].strip() for event in events if event["type"] == "user.message"), "")
        if _is_named(events) or len(message) <= titles.WIDTH:  # a message that fits is its own title
            return
        answer = await context.complete(*titles.request(clip(message, _MESSAGE_BYTES)), role="title")
        if (title := titles.cleaned(answer.text)) and not _is_named(await context.log.read(events[-1]["seq"])):
            context.log.append({"type": "session.renamed", "title": title, "automatic": True})


def _is_named(events: list[Event]) -> bool:
    return any(event["type"] == "session.renamed" for event in events)
