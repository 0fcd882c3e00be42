"""The daemon's half: a method that stores an event, and a hook that tells the model."""

from mendcode.api.daemon import Context, Method, Registry, hooks
from mendcode.protocol.methods import InSession


class Pin(InSession):
    note: str


async def set_note(context: Context, params: Pin) -> None:
    note = params["note"]
    context.log.append({"type": "pins.changed", "note": note, "text": f"Pinned: {note}" if note else "Unpinned."})


async def fragments(context: Context) -> list[hooks.Fragment]:
    event = await anext(context.log.newest("pins.changed"), None)
    return [hooks.Fragment("pinned note", event["note"], is_portable=True)] if event and event["note"] else []


def register(registry: Registry) -> None:
    registry.method(Method("pins.set", Pin, set_note, mutates=True))
    registry.hook(hooks.CONTEXT, fragments)
