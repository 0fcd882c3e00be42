from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Question, Registry, Tool, ToolResult, UserError, hooks

_GO_AHEAD = {
    "smart": "Go ahead in smart mode",
    "edits": "Go ahead, with edits approved",
    "ask": "Go ahead, asking before each edit",
    "full": "Go ahead in full mode, where nothing asks",
}
_QUESTION = "Go ahead with this plan?"
_KEEP_PLANNING = "Keep planning"


class PlanArguments(Arguments):
    plan: str = Field(max_length=100_000, description="The whole plan, in Markdown")


def register(registry: Registry) -> None:
    about = "In plan mode, show the user your finished plan and wait for their approval to carry it out."
    registry.tool(Tool("submit_plan", about, PlanArguments, _submit, _heading))
    registry.hook(hooks.BEFORE_COMPACT, _approved)


async def _approved(context: Context) -> list[hooks.Keepsake]:
    answers = {}
    async for event in context.log.newest("request.opened", "request.closed"):
        if event["type"] == "request.closed":
            answers[event["request"]] = (event["answer"] or {}).get("text")
        elif event["text"] == _QUESTION and answers.get(event["request"]) in event.get("modes", ()):
            return [hooks.Keepsake("Approved plan", {_heading(PlanArguments(plan=event["detail"])): event["detail"]})]
    return []


def _heading(arguments: PlanArguments) -> str:
    return arguments.plan.strip().partition("\n")[0].strip("#* ")


async def _submit(context: Context, arguments: PlanArguments) -> ToolResult:
    if not (plan := arguments.plan.strip()):
        raise UserError("The plan is empty.")
    brief, text = await _verdict(context, plan)
    return ToolResult(text, details={"markdown": plan, "brief": brief})


async def _verdict(context: Context, plan: str) -> tuple[str, str]:
    """What a screen shows, and what the model is told."""
    if context.workspace.settings["permissionMode"] != "plan":
        return "Not in plan mode", (
            "Plan mode is off, so there is nothing to approve. "
            "If the user asked only for a plan, give it as your answer; otherwise go on with the task."
        )
    if context.headless:
        return "Nobody can approve it", "Nobody can approve a plan in this headless run. Give it as your final answer."
    # The first is what a bare Enter accepts, so it is never `full`.
    offered = sorted((await _mode_before(context), "edits", "ask"), key=lambda mode: mode == "full")
    modes = {_GO_AHEAD[mode]: mode for mode in offered}
    answer = await context.ask(Question(_QUESTION, [*modes, _KEEP_PLANNING], plan, modes))
    if answer in modes:
        return f"Approved, in {modes[answer]} mode", "The user approved the plan. Carry it out now."
    if answer is None or answer.strip() in ("", _KEEP_PLANNING):
        return "Not approved", (
            "The user did not approve the plan, and gave no reason. "
            "Change nothing. End your turn by asking what should be different."
        )
    return f"Not approved: {answer}", (
        f"The user did not approve the plan, and said: {answer}\nRevise it, then call submit_plan again."
    )


async def _mode_before(context: Context) -> str:
    """A mode that was only a prompt's flag ended with that turn, so it is not brought back."""
    usual = context.workspace.base_settings["permissionMode"]
    changes = [event["options"] for event in await context.log.read(types=["session.configured"])]
    used = [usual, *(options["permissionMode"] or usual for options in changes if "permissionMode" in options)]
    return str(next((mode for mode in reversed(used) if mode != "plan"), "smart"))
