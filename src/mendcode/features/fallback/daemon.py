import time
from collections.abc import Sequence
from typing import NamedTuple

from mendcode.api.daemon import Context, Registry, UserError, hooks
from mendcode.system.clock import local_time

_EVENT = "fallback.changed"
_LEAST_SECONDS = 300  # each change of model costs the cache, so it must not flap
_CAUSES = {
    "usage_limit": "is at its usage limit",
    "quota": "has no credit left",
    "rate_limit": "is limiting the rate of requests",
    "transient": "keeps failing",
    "unreachable": "cannot be reached",
}


class _Detour(NamedTuple):
    own: str  # the session's model
    model: str
    until: float


class _Route:
    """It is logged, so that the next command or daemon does not run into the same limit first."""

    def __init__(self) -> None:
        self.detour: _Detour | None = None
        self.seq: int | None = None

    async def load(self, context: Context) -> "_Route":
        if self.seq is None:
            event = await anext(context.log.newest(_EVENT), None)
            self.seq = event["seq"] if event else 0
            self.detour = _Detour(**event["detour"]) if event and event["detour"] else None
        return self

    def change(self, context: Context, detour: _Detour | None) -> None:
        if detour != self.detour:
            self.seq = context.log.append({"type": _EVENT, "detour": detour and detour._asdict()})["seq"]
            self.detour = detour


def register(registry: Registry) -> None:
    registry.hook(hooks.BEFORE_STEP, _return_if_due)
    registry.hook(hooks.REQUEST, _choose)
    registry.hook(hooks.AFTER_FAILURE, _move_on)


async def _return_if_due(context: Context, step: int) -> None:
    route = await context.fold(_Route).load(context)
    if not (detour := route.detour):
        return
    changes = await context.log.read(route.seq or 0, types=["session.configured"])
    if any("model" in change["options"] for change in changes):  # the user's own choice wins
        route.change(context, None)
    elif time.time() >= detour.until or (step == 0 and detour.model not in _chain(context)[0]):
        route.change(context, None)
        context.log.notify("info", f"Back to {detour.own}.")
    elif step == 0:
        context.log.notify("info", f"Using {detour.model} in place of {detour.own} until {local_time(detour.until)}.")


async def _choose(context: Context, choice: hooks.ModelChoice) -> hooks.ModelChoice | None:
    detour = (await context.fold(_Route).load(context)).detour
    is_left = detour and (detour.own == choice.model or detour.own == context.model.facts(choice.model).name)
    return choice._replace(model=detour.model) if detour and is_left else None


async def _move_on(context: Context, failures: Sequence[hooks.ModelFailure]) -> hooks.Recovery | None:
    """Each model is tried once in a step. When none is left the detour ends, so the next turn starts at the top."""
    route, last, own = await context.fold(_Route).load(context), failures[-1], context.model.facts().name
    # However a stand-in fails, the next may do. The session's own model is left only for what time can mend.
    if last.kind not in _CAUSES and not (route.detour and route.detour.model == last.model):
        return None
    usable, skipped = _chain(context)
    chain = list(dict.fromkeys([own, *usable]))
    detour = route.detour if route.detour and route.detour.own == own else None
    start = chain.index(last.model) if last.model in chain and (detour or last.model == own) else 0
    failed = {failure.model for failure in failures}
    following = next((name for name in chain[start:] + chain[:start] if name not in failed), None)
    cause = f"{last.model} {_CAUSES[last.kind]}." if last.kind in _CAUSES else last.text
    if following in (None, own):
        route.change(context, None)
        outcome = f"Trying {own}." if following else "No fallback model is left."
    else:
        until = detour.until if detour else max(last.resets_at or 0, time.time() + _LEAST_SECONDS)
        route.change(context, _Detour(own, str(following), until))
        outcome = f"Going on with {following} until {local_time(until)}."
    context.log.notify("warning", " ".join([cause, *skipped, outcome]))
    return hooks.Recovery(retry=True) if following else None


def _chain(context: Context) -> tuple[list[str], list[str]]:
    """The fallback models that can be used, and a sentence on each of the others."""
    usable, skipped = [], []
    for name in context.workspace.settings.get("fallbackModels", ()):
        try:
            usable.append(context.model.facts(name).name)
        except UserError as error:
            skipped.append(f"Skipping {name}: {error}")
    return usable, skipped
