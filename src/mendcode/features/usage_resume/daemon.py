import math
from collections.abc import Sequence

from mendcode.api.daemon import Context, Registry, UserError, hooks
from mendcode.features.usage_resume.actions import METHODS
from mendcode.features.usage_resume.pause import Pause
from mendcode.features.usage_resume.waiting import Waiting, ask, due_time
from mendcode.system.clock import local_time

_MOST_FRUITLESS = 3
_HEADLESS = "it was started without a terminal"


def register(registry: Registry) -> None:
    registry.hook(hooks.AFTER_FAILURE, _pause, order=100)  # whatever can go on at once comes first
    registry.hook(hooks.AFTER_TURN, lambda context, _end: context.state(Waiting).note_turn_end())
    registry.hook(hooks.AFTER_RESTART, _take_up)
    for method in METHODS:
        registry.method(method)


async def _pause(context: Context, failures: Sequence[hooks.ModelFailure]) -> hooks.Recovery | None:
    # A child fails instead, so that its parent hears of it.
    if context.role or not (limited := [failure for failure in failures if failure.kind == "usage_limit"]):
        return None
    first = min(limited, key=lambda failure: failure.resets_at or math.inf)
    facts, started = context.model.facts(), await anext(context.log.newest("turn.started"))
    if started.get("compacts"):  # it has no task to go on with
        return None
    since = (await anext(context.log.newest("turn.started", "user.message", "assistant.message")))["seq"]
    fruitless, was_wanted = await _carried_over(context)
    pause = Pause("asking", context.session, started["seq"], since, facts.name, facts.address, first.resets_at)
    pause = pause._replace(fruitless=fruitless)

    waiting = context.state(Waiting)
    waiting.call_off()
    if first.resets_at is None:
        pause = pause._replace(reason="no reset time is known")
    elif fruitless >= _MOST_FRUITLESS:
        pause = pause._replace(reason=f"{fruitless} resumes in a row met the limit again")
    elif context.headless and not was_wanted:  # a script's caller has moved on by then, and so may its files
        pause = pause._replace(reason=_HEADLESS)
    else:
        pause = pause._replace(state="waiting", due_at=due_time(context, first.resets_at, fruitless))
        waiting.start(context, pause)
    pause.save(context)
    causes = " ".join(dict.fromkeys([first.text, failures[-1].text]))
    return hooks.Recovery(pause=f"{causes}\n{_outlook(context, pause)}", kind=first.kind)


async def _carried_over(context: Context) -> tuple[int, bool]:
    """From the pause before, if this is the same work: its fruitless resumes, and whether it was to go on."""
    earlier = await Pause.latest(context)
    if not earlier or earlier.state not in ("waiting", "resumed") or await earlier.has_been_typed_over(context):
        return 0, False
    return 0 if await earlier.has_gone_on(context) else earlier.fruitless + (earlier.state == "resumed"), True


def _outlook(context: Context, pause: Pause) -> str:
    has_fallback = bool(context.workspace.settings.get("fallbackModels"))
    if context.headless:
        command = f"`mendcode session limit {context.session} {{}}`".format
        other = f"`mendcode run --session {context.session} --model PROVIDER/ID continue` uses another model"
        other += ", or with --engine another engine"
        other += "." if has_fallback else "; the setting `fallbackModels` does that unasked."
    else:
        command, other = (
            "/limit {}".format,
            "To go on with another engine: /engine. With another model: /model, then /limit now.",
        )
        other += "" if has_fallback else " /fallback does that unasked at later limits."
    if pause.due_at:
        return f"The turn goes on by itself at {local_time(pause.due_at)}; {command('cancel')} stops that. {other}"
    way = f"{command('now')} tries again"
    if pause.reason == _HEADLESS:
        way = f"{command('resume')} leaves a daemon to continue it at the reset"
    return f"The turn does not go on by itself: {pause.reason}. {way}. {other}"


async def _take_up(context: Context) -> None:
    pause = await Pause.latest(context)
    if not pause or pause.state != "waiting":
        return
    try:
        context.model.facts()
    except UserError as error:  # said now, not hours later when the user counts on it
        lack = "the restarted daemon cannot use its model, and keys from a terminal's environment are never stored"
        ask(context, pause, f"{lack} ({str(error).rstrip('.')})")
    else:
        context.state(Waiting).start(context, pause)
        mode = context.workspace.settings["permissionMode"]  # a flag that loosened it has lapsed
        context.log.notify("info", f"The daemon has restarted. The paused turn will go on in permission mode {mode}.")
