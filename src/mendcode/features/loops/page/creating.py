"""Creating a loop, from a typed wish or in a few dialogs."""

import os
import re
from typing import Any, cast

from mendcode.api.client.budget_dialog import ask_checked
from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Screen, Terminal
from mendcode.api.ui.slots import Choice
from mendcode.features.loops.contract import Summary, Wish
from mendcode.features.loops.terms import terms_of
from mendcode.system.errors import UsageError
from mendcode.system.text import one_line

# A choice's value is a part of the wish, or the key of a part that is then asked for.
_STEPS = {
    "When does it run?": [
        Choice("At an interval", "every", "now, and then again and again"),
        Choice("Daily", "daily", "at a time of day"),
        Choice("At its own pace", {"adaptive": True}, "each run proposes when the next one is"),
        Choice("On request", {}, "only when you wake it"),
    ],
    "When does it end?": [
        Choice("After some runs", "runs"),
        Choice("When a command passes", "checks", "such as the tests"),
        Choice("When a goal is reached", "until", "as a fresh read-only session judges it"),
        Choice("Never", {}, "until you cancel it"),
    ],
    "May it change files?": [
        Choice("No", {}, "it only reports"),
        Choice("In a worktree", {"worktree": True}, "on a branch of its own, never in your checkout"),
    ],
    "When does it pause?": [
        Choice("After an amount of dollars", "usd"),
        Choice("After a count of tokens", "tokens"),
        Choice("After some minutes of work", "minutes"),
        Choice("Never", {}, "it has no budget"),
    ],
}
_QUESTIONS = {
    "every": Input("How often?", "Such as 10m, 1h30m or 2d."),
    "daily": Input("At what time?", "Local time, such as 09:00."),
    "runs": Input("How many runs?"),
    "checks": Input(
        "Which command?",
        "It runs after each run, without asking again. Once it passes, a fresh session audits the work.",
    ),
    "until": Input("What must be true?", is_multiline=True),
    "usd": Input("How many dollars?", "For all of its runs together, such as 5."),
    "tokens": Input("How many tokens?", "For all of its runs together, such as 500k."),
    "minutes": Input("How many minutes?", "For all of its runs together, such as 30."),
}


async def create(terminal: Terminal, wish: Wish) -> Summary:
    chat = terminal.chat
    await chat.require()
    once = os.urandom(8).hex()
    loop: Summary = await chat.call("loop.create", **wish, clientRequestId=once)
    if not chat.title:  # lists leave out a session without one
        await chat.rename(f"News of a loop: {one_line(loop['objective'], 60)}")
    return loop


async def guided(terminal: Terminal) -> Summary | None:
    screen = terminal.screen
    question = Input("What is the loop to do?", "Each run gets this as its task.", is_multiline=True)
    wish = await ask_checked(screen, question, lambda text: _checked({"objective": text}))
    for number, (title, choices) in enumerate(_STEPS.items(), 1):
        if wish is None:
            return None
        last = " This creates the loop." * (number == len(_STEPS))
        wish = await _step(screen, Picker(title, choices, f"{number} of {len(_STEPS)}.{last}", query=None), wish)
    return None if wish is None else await create(terminal, cast(Wish, wish))


async def _step(screen: Screen, picker: Picker, wish: dict[str, Any]) -> dict[str, Any] | None:
    """Leaving a choice's own question returns to the choices."""
    while picked := await screen.pick(picker):
        if isinstance(picked.value, dict):
            return wish | picked.value
        if longer := await _ask(screen, picked.value, wish):
            return longer
    return None


async def _ask(screen: Screen, key: str, wish: dict[str, Any]) -> dict[str, Any] | None:
    def with_answer(text: str) -> dict[str, Any]:
        is_limit = key in ("usd", "tokens", "minutes")
        return _checked(wish | ({"budget": {key: text}} if is_limit else {key: [text] if key == "checks" else text}))

    return await ask_checked(screen, _QUESTIONS[key], with_answer)


def _checked(wish: dict[str, Any]) -> dict[str, Any]:
    try:
        terms_of(cast(Wish, wish))
    except UsageError as error:  # no option was typed here
        raise UsageError(re.sub(r"^--[\w-]+ (?=takes)", "This ", str(error))) from None
    return wish
