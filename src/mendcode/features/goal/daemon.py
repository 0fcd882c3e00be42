from collections.abc import Callable

from mendcode.api.daemon import Context, Registry, hooks
from mendcode.features.goal import prompts, words
from mendcode.features.goal.methods import METHODS, take_up
from mendcode.features.goal.pursuit import OUT_OF_BUDGET, Pursuit, Slot
from mendcode.features.goal.tool import GOAL
from mendcode.system.text import one_line


def register(registry: Registry) -> None:
    registry.tool(GOAL)
    for method in METHODS:
        registry.method(method)
    registry.hook(hooks.CONTEXT, _standing_text)
    registry.hook(hooks.BEFORE_TURN, _telling(Pursuit.note_turn_start))
    registry.hook(hooks.BEFORE_STEP, _keep_to_budget, order=-90)  # before any hook that itself asks a model
    registry.hook(hooks.AFTER_TURN, _telling(Pursuit.note_turn_end))
    registry.hook(hooks.AFTER_REWIND, _telling(Pursuit.call_off))  # the conversation now has an older goal, or none
    registry.hook(hooks.BEFORE_COMPACT, _keepsakes, order=-10)
    registry.hook(hooks.AFTER_RESTART, take_up)


def _telling(act: Callable[[Pursuit], object]) -> Callable[..., None]:
    def tell(context: Context, *_: object) -> None:
        if pursuit := context.state(Slot).pursuit:
            act(pursuit)

    return tell


async def _standing_text(context: Context) -> list[hooks.Fragment]:
    if not (pursuit := context.state(Slot).pursuit):
        return []
    # Lending the tool to an outside engine would restart its process, and so end its jobs.
    workspace = context.workspace
    has_tool = workspace.settings["engine"] == "native" and workspace.bounds.admits(GOAL.name)
    return [hooks.Fragment("the goal", prompts.standing(pursuit.goal, has_tool=has_tool), is_portable=True)]


async def _keep_to_budget(context: Context, _step: int) -> hooks.StepDecision | None:
    while employer := context.employer:
        context = employer
    pursuit = context.state(Slot).pursuit
    reason = await pursuit.reason_to_stop_step() if pursuit else None
    return hooks.StepDecision(stop=reason, kind=OUT_OF_BUDGET) if reason else None


async def _keepsakes(context: Context) -> list[hooks.Keepsake]:
    if not (pursuit := context.state(Slot).pursuit):
        return []
    goal = pursuit.goal
    finding = goal["finding"] and f"\nLast time: {goal['finding']}"
    text = f"{prompts.described(goal)}\nSo far: {words.spending(goal, only_limited=True)}.{finding}"
    return [hooks.Keepsake("Goal", {one_line(goal["objective"], 80): text})]
