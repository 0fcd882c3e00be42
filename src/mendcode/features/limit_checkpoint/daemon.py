import time
from collections.abc import Sequence

from mendcode.api.daemon import Context, Registry, hooks
from mendcode.api.daemon.limits import LimitWindow
from mendcode.features.limit_checkpoint.contract import EVENT
from mendcode.system.clock import local_time

_NEARLY_USED = 0.9
_UNKNOWN_WINDOW_SECONDS = 24 * 3600


class _Watch:
    def __init__(self) -> None:
        self.provider = ""  # of the latest request, which a fallback may have sent elsewhere
        self.before: dict[str, float] = {}  # how much of each window was used just before that request
        self.began = 0.0  # the turn; in an older figure, other sessions' use would be taken for the size of a step


def register(registry: Registry) -> None:
    registry.hook(hooks.REQUEST, _note_request, order=100)
    registry.hook(hooks.BEFORE_STEP, _before_step)
    registry.hook(hooks.BEFORE_FINISH, _look)
    registry.hook(hooks.AFTER_FAILURE, _after_failure, order=-100)  # it decides nothing, so it must come first


async def _note_request(context: Context, choice: hooks.ModelChoice) -> None:
    watch = context.state(_Watch)
    watch.provider = choice.model.partition("/")[0]
    watch.before = {each.name: each.used for each in context.limits.of(watch.provider) if each.seen_at >= watch.began}


async def _before_step(context: Context, step: int) -> None:
    if step:
        await _look(context)
    else:
        context.state(_Watch).began = time.time()


async def _after_failure(context: Context, _failures: Sequence[hooks.ModelFailure]) -> None:
    await _look(context)


async def _look(context: Context) -> None:
    watch = context.state(_Watch)
    for window in context.limits.of(watch.provider):
        last_step = max(0, window.used - watch.before.get(window.name, window.used))
        is_near = window.used >= _NEARLY_USED or window.used + last_step >= 1
        if window.is_allowance and is_near and not await _has_checkpoint(context, watch.provider, window):
            await _save(context, watch.provider, window)


async def _has_checkpoint(context: Context, provider: str, window: LimitWindow) -> bool:
    """The reset times are not compared, since one given as a duration differs a little in every response."""
    async for event in context.log.newest(EVENT):
        if (event["provider"], event["window"]) == (provider, window.name):
            return bool(event["until"] > time.time())
    return False


async def _save(context: Context, provider: str, window: LimitWindow) -> None:
    from mendcode.features.limit_checkpoint.summary import summarise

    reset = f", and resets at {local_time(window.resets_at)}" if window.resets_at else ""
    state = f"The {window.name} window of {provider} is {window.used:.0%} used{reset}."
    until = window.resets_at or time.time() + _UNKNOWN_WINDOW_SECONDS
    facts = {"provider": provider, "window": window.name, "used": window.used, "until": until}
    context.log.append({"type": EVENT, **facts, "summary": await summarise(context, state)})
    way = f"`mendcode session checkpoint {context.session}`" if context.headless else "/checkpoint"
    context.log.notify("warning", f"{state} A summary of the work so far is saved: {way} shows it.")
