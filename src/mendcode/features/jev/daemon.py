from typing import Literal

from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Registry, Tool, ToolResult, UserError, hooks

_LEVELS = ("low", "medium", "high")
_STEPS_PER_EVALUATION = 4


class RaiseArguments(Arguments):
    cause: Literal["failed_check", "technical_block"]
    evidence: str = Field(min_length=10, max_length=500)


class _Turn:
    def __init__(self) -> None:
        self.begin()

    def begin(self) -> None:
        self.evaluated = "medium"
        self.is_raised = self.has_evaluator_failed = False
        self.applies: dict[str, bool] = {}  # by model

    @property
    def effort(self) -> str:
        return _LEVELS[min(_LEVELS.index(self.evaluated) + self.is_raised, len(_LEVELS) - 1)]


def register(registry: Registry) -> None:
    about = "Get one step more reasoning effort for the rest of this turn, after a check failed or you are stuck."
    registry.tool(Tool("raise_effort", about, RaiseArguments, _raise, lambda given: given.evidence))
    registry.hook(hooks.BEFORE_TURN, lambda context: context.state(_Turn).begin())
    # Both late: a cap may stop the step, and another hook may change the model.
    registry.hook(hooks.BEFORE_STEP, _evaluate, order=1000)
    registry.hook(hooks.REQUEST, _choose, order=1000)


def _applies(context: Context, model: str | None) -> bool:
    """A model of which nothing is known may refuse any effort, so it gets one only if the switch says so."""
    settings, known = context.workspace.settings, context.state(_Turn).applies
    if (name := model or settings.get("model", "")) not in known:
        facts, is_asked_for = context.model.facts(name), settings.get("experimental", {}).get("reasoning_auto")
        known[name] = bool(facts.efforts and (facts.is_known_to_reason or is_asked_for))
    return known[name] and not settings.get("effort")


async def _choose(context: Context, choice: hooks.ModelChoice) -> hooks.ModelChoice | None:
    try:
        applies = not choice.effort and _applies(context, choice.model)
    except UserError:  # the engine says what is wrong with the model
        return None
    return choice._replace(effort=context.state(_Turn).effort) if applies else None


async def _raise(context: Context, arguments: RaiseArguments) -> ToolResult:
    turn = context.state(_Turn)
    if not _applies(context, None):
        raise UserError("The effort is the user's choice, or this model has none to choose. Go on as you are.")
    if turn.is_raised or turn.effort == _LEVELS[-1]:
        raise UserError(f"The effort is already {turn.effort}, and goes no higher in this turn.")
    if arguments.cause == "failed_check" and not await _has_failure(context):
        raise UserError("No call has failed in this turn. Run the check first.")
    turn.is_raised = True
    return ToolResult(f"The effort is {turn.effort} for the rest of this turn.")


async def _has_failure(context: Context) -> bool:
    async for event in context.log.newest("turn.started", "tool.finished"):
        if event["type"] == "turn.started":
            break
        if event["name"] != "raise_effort" and ("error" in event or event.get("details", {}).get("exitCode")):
            return True
    return False


async def _evaluate(context: Context, step: int) -> hooks.StepDecision | None:
    settings, turn = context.workspace.settings, context.state(_Turn)
    if step % _STEPS_PER_EVALUATION or not settings["modelRoles"].get("jev") or turn.has_evaluator_failed:
        return None
    from mendcode.features.jev.evaluator import evaluate

    try:
        effort = await evaluate(context, _LEVELS) if _applies(context, None) else None
    except UserError as error:
        turn.has_evaluator_failed = True
        context.log.notify("warning", f"Jev did not pick an effort, so it stays {turn.effort}. {error}")
        return None
    if effort:
        is_live, event = settings["jevMode"] == "live", {"type": "jev.picked", "effort": effort}
        said = {"text": f"Jev {'set the effort to' if is_live else 'would set the effort to'} {effort}."}
        context.log.append(event | {"isLive": is_live} | (said if effort != turn.evaluated else {}))
        turn.evaluated = effort if is_live else turn.evaluated
    return None
