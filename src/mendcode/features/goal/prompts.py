"""What the model is told of a goal, and how it answers without the tool."""

import re

from mendcode.features.goal import words
from mendcode.features.goal.contract import Goal, Said, is_decided_by_checks
from mendcode.system.text import without_thoughts

_LAST_LINE = re.compile(r"[\s*_`#>]*GOAL (DONE|BLOCKED)[*_`]*+(?:[:.][*_`]*+(.*))?")
_NO_CLAIM = "You have not said that it is done."


def described(goal: Goal) -> str:
    lines = [f"Objective: {goal['objective']}"]
    lines += [f"Check that must pass: {each}" for each in goal["checks"]]
    return "\n".join([*lines, *(f"Criterion: {each}" for each in goal["criteria"])])


def standing(goal: Goal, *, has_tool: bool) -> str:
    def way(kind: str, about: str) -> str:
        if has_tool:
            return f'call the tool goal (through tool_call if unlisted) with {{"action": "{kind}", "text": "{about}"}}'
        return f"end your answer with the line `GOAL {kind.upper()}: {about}`"

    if is_decided_by_checks(goal):
        decision = "The host runs the checks after each of your turns, and the goal is complete once they pass."
    else:
        decision = f"When it is done, {way('done', 'what you did')}. The host then verifies that for itself."
    return (
        f"The user has set a goal. You get turn after turn until it is complete.\n{described(goal)}\n{decision} "
        "Meet the objective itself: do not narrow it, and do not weaken a test or a check. "
        f"If you cannot go on without the user, {way('blocked', 'what you need')}. "
        "A message from the user comes before the goal."
    )


def next_turn(goal: Goal, feedback: str, *, is_resumed: bool, is_fruitless: bool) -> str:
    parts = [
        "Work on the goal was stopped for a while, and now goes on. Files may have changed meanwhile." * is_resumed,
        f"The goal is not complete. {feedback or _NO_CLAIM}",
        f"Your last claim was rejected. {goal['finding']}" * bool(is_resumed and goal["finding"] and not feedback),
        "Your last turn brought it no further. Try another way, or say that you are blocked." * is_fruitless,
        f"Go on with it. So far: {words.spending(goal, only_limited=True)}.",
    ]
    return "\n\n".join(filter(None, parts))


def said_in(answer: str) -> Said | None:
    """Only the last line counts, so an answer may explain or quote these words."""
    answer = without_thoughts(answer).strip()
    if not (match := _LAST_LINE.fullmatch(answer.rpartition("\n")[2])):
        return None
    if match[1] == "DONE":
        return Said(kind="done", text=answer)
    return Said(kind="blocked", text=(match[2] or "").strip(" *_`") or answer)
