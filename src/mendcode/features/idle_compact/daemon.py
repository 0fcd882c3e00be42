import contextlib
import time
from collections.abc import Callable

from mendcode.api.daemon import Context, Registry, UserError, hooks
from mendcode.protocol.events import SIZED, context_tokens

_LEAD_SECONDS, _LEAD_SHARE = 60, 0.2
_ACTIVITY = ("turn.started", "turn.finished", "session.rewound")


class _Timer:
    def __init__(self) -> None:
        self.call_off: Callable[[], None] = lambda: None


def register(registry: Registry) -> None:
    registry.hook(hooks.AFTER_TURN, _after_turn)


def _after_turn(context: Context, end: hooks.TurnEnd) -> None:
    context.state(_Timer).call_off()
    # Nobody comes back to a headless run or a child, and a pause or a failure is the user's to sort out.
    is_attended = not (context.headless or context.role)
    if end.status in ("completed", "interrupted") and not end.only_compacted and is_attended:
        context.quietly(lambda: _set_timer(context))


async def _set_timer(context: Context) -> None:
    reply, end = await anext(context.log.newest(*SIZED), None), await anext(context.log.newest(*_ACTIVITY))
    if not reply or "cacheUntil" not in reply or end["type"] != "turn.finished":
        return
    if context_tokens(reply) < context.workspace.settings["idleCompactAtTokens"]:
        return
    lapses = reply["cacheUntil"] / 1000

    async def compact() -> None:
        is_untouched = await anext(context.log.newest(*_ACTIVITY)) == end
        with contextlib.suppress(UserError):
            # After a sleep, or with another model, the summary would be made at the full price.
            if is_untouched and time.time() < lapses and context.model.facts().name == reply["model"]:
                context.model.compact("idle")

    lead = min(_LEAD_SECONDS, (lapses - reply["at"] / 1000) * _LEAD_SHARE)
    context.state(_Timer).call_off = context.later(lapses - lead, compact)
