"""The `goal` tool. It reads and it claims; only the user sets or changes a goal."""

from typing import Literal

from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Tool, ToolResult, UserError
from mendcode.features.goal import prompts, words
from mendcode.features.goal.contract import Said, is_decided_by_checks
from mendcode.features.goal.methods import present
from mendcode.features.goal.pursuit import Slot


class GoalArguments(Arguments):
    action: Literal["read", "done", "blocked"] = "read"
    text: str = Field("", description="What you did, or what you need from the user")


async def _goal(context: Context, arguments: GoalArguments) -> ToolResult:
    if not (goal := await present(context)):
        raise UserError("There is no goal. Only the user can set one, with /goal.")
    state = words.STATES[goal["state"]]
    if arguments.action == "read":
        standing = f"It is {state}, after {words.spending(goal)}. {goal['reason'] or goal['finding']}".rstrip()
        return ToolResult(f"{prompts.described(goal)}\n{standing}")
    if not (pursuit := context.state(Slot).pursuit):
        raise UserError(f"The goal is {state}, so nothing was recorded. Only the user can resume it.")
    if not arguments.text.strip():
        raise UserError(f"Say in `text` what you {'did' if arguments.action == 'done' else 'need from the user'}.")
    pursuit.hear(Said(kind=arguments.action, text=arguments.text))
    if arguments.action == "blocked":
        return ToolResult("Noted. End your turn by telling the user what you need.", details={"brief": "Noted"})
    judge = "runs the checks" if is_decided_by_checks(goal) else "verifies your claim"
    result = f"Noted. End your turn now. The host then {judge}, and tells you if something is missing."
    return ToolResult(result, details={"brief": "To be verified when the turn ends"})


GOAL = Tool(
    "goal",
    "Read the goal that the user set with /goal, claim that it is done, or say that you are blocked.",
    GoalArguments,
    run=_goal,
    summary=lambda arguments: f"{arguments.action}: {arguments.text}".removesuffix(": "),
)
