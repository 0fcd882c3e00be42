"""An area's runs belong to a session in the area's own folder, so that no project has a say in them."""

import asyncio
import time
from typing import Any, NotRequired

import anyio

from mendcode.api.daemon import Context, Method, Place, PlaceMethod, Registry, UserError, hooks
from mendcode.features.dream.run import leave_report, model_of, run
from mendcode.protocol import methods
from mendcode.system.areas import own_folder
from mendcode.system.clock import local_time
from mendcode.system.paths import real
from mendcode.system.times import next_after, time_of_day

_LOOK_AT_CLOCK_SECONDS = 20  # the loop's own clock stands still while the machine sleeps


class StatusParams(methods.Place, total=False):
    wait: bool  # for the end of a run


class ScheduleParams(methods.InSession):
    daily: NotRequired[str]  # without it, the schedule ends


class _Activity:
    """By area."""

    def __init__(self) -> None:
        self.runs: dict[str, asyncio.Event] = {}  # each set at its end
        self.schedules: dict[str, anyio.CancelScope] = {}

    async def close(self) -> None:
        """The sessions end their own work."""


def register(registry: Registry) -> None:
    registry.method(PlaceMethod("dream.folder", methods.Place, _folder))
    registry.method(PlaceMethod("dream.status", StatusParams, _status))
    registry.method(Method("dream.run", methods.InSession, _start, mutates=True))
    registry.method(Method("dream.schedule", ScheduleParams, _schedule, mutates=True))
    registry.hook(hooks.AFTER_RESTART, _take_up)


async def _folder(place: Place, _params: methods.Place) -> str:
    _require_own_choice(place)
    (folder := own_folder(place.workspace.data, place.workspace.area)).mkdir(mode=0o700, parents=True, exist_ok=True)
    return str(real(folder))


def _require_own_choice(place: Place) -> None:
    """A trusted project's `tierOverrides` can switch a feature on, but this one reads other projects' sessions."""
    own = place.workspace.own_settings
    if "dream" not in place.workspace.features or not own["tierOverrides"].get("dream", own.get("dreamEnabled")):
        raise UserError("Dream is off. Switch it on with /dream on, or `mendcode dream on`.")


def _require_own_session(context: Context) -> None:
    _require_own_choice(context)
    if context.workspace.directory != real(own_folder(context.workspace.data, context.workspace.area)):
        raise UserError("Dream works only in a session in the folder that `dream.folder` names.")


def _stored(place: Place) -> dict[str, Any] | None:
    """The `daily` time, and the moment `since` which no daily run has begun."""
    return next((entry["value"] for entry in place.shelf("schedule", place.workspace.area).list()), None)


async def _status(place: Place, params: StatusParams) -> dict[str, Any]:
    area, activity = place.workspace.area, place.shared(_Activity)
    if params.get("wait") and (end := activity.runs.get(area)):
        await end.wait()
    report = next((entry["value"] for entry in place.shelf("reports", area).list()), None)
    stored, due, plan = _stored(place), None, "Dream runs only on request."
    if stored and area in activity.schedules:
        due = next_after(stored["since"], stored["daily"])
        plan = f"Dream runs daily; next at {local_time(due)}."
    elif stored:
        plan = f"The daily run is not being kept now. `mendcode dream daily {stored['daily']}` starts it again."
    schedule = {"daily": stored and stored["daily"], "nextAt": due and int(due * 1000), "plan": plan}
    return {"area": area, "isRunning": area in activity.runs, **schedule, "report": report}


async def _start(context: Context, _params: methods.InSession) -> dict[str, Any]:
    _require_own_session(context)
    _begin(context)
    return {}


def _begin(context: Context) -> None:
    """Unless a run is on its way."""
    runs, area = context.shared(_Activity).runs, context.workspace.area

    async def work() -> None:
        try:
            await run(context)
        except BaseException as error:
            is_fault = isinstance(error, Exception)
            leave_report(context, f"An internal error: {error!r}." if is_fault else "It was stopped.")
            raise
        finally:
            runs.pop(area).set()

    if area not in runs:
        runs[area] = asyncio.Event()
        context.background("Dream is reading recent sessions", work, kind="dream")


async def _schedule(context: Context, params: ScheduleParams) -> dict[str, Any]:
    _require_own_session(context)
    if "daily" in params:
        daily = time_of_day(params["daily"])
        model_of(context)  # said now, not in the night
        context.shelf("schedule", context.workspace.area).add({"daily": daily, "since": time.time()}, keep=1)
        _keep(context, daily, time.time())
    else:
        _end(context)
    return await _status(context, {})


def _end(context: Context) -> None:
    context.shelf("schedule", context.workspace.area).remove()
    if scope := context.shared(_Activity).schedules.pop(context.workspace.area, None):
        scope.cancel()


def _keep(context: Context, daily: str, since: float) -> None:
    schedules, area, scope = context.shared(_Activity).schedules, context.workspace.area, anyio.CancelScope()
    if earlier := schedules.get(area):
        earlier.cancel()
    schedules[area] = scope

    async def work() -> None:
        try:
            with scope:
                await _every_day(context, daily, since)
        finally:
            if schedules.get(area) is scope:
                del schedules[area]

    label = f"Dream, daily at {daily}; /dream daily off stops that"
    context.background(label, work, kind="dream", standing=True, on_stop=lambda: _end(context))


async def _every_day(context: Context, daily: str, since: float) -> None:
    while True:
        await anyio.sleep(min(max(0, next_after(since, daily) - time.time()), _LOOK_AT_CLOCK_SECONDS))
        try:
            current = context.current()
        except UserError:  # the settings are broken; it runs once they are mended
            await anyio.sleep(_LOOK_AT_CLOCK_SECONDS)
            continue
        if not _is_wanted(current):
            return
        if next_after(since, daily) <= time.time():
            since = time.time()  # so missed days make one run
            context.shelf("schedule", context.workspace.area).add({"daily": daily, "since": since}, keep=1)
            _begin(current)


def _is_wanted(context: Context) -> bool:
    """False once Dream is switched off, or the area is removed."""
    try:
        _require_own_session(context)
    except UserError:
        return False
    return True


async def _take_up(context: Context) -> None:
    if not (_is_wanted(context) and (stored := _stored(context))):
        return
    try:
        model_of(context)
    except UserError as error:
        lack = "The restarted daemon cannot use its model: keys from a terminal's environment are never stored."
        leave_report(context, f"{lack} Store the key with /connect, or set the daily time again. {error}")
    _keep(context.current(), stored["daily"], stored["since"])  # pinned to its area, which may be removed
