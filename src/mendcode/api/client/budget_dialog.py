"""Changing the budget of long work: by options after a slash command, or in two small dialogs."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Screen
from mendcode.api.ui.slots import Choice
from mendcode.system import budgets
from mendcode.system.errors import UsageError

T = TypeVar("T")
_EXAMPLES = {"tokens": "2m, +500k", "usd": "5, +2.50", "minutes": "90, +30"}


def take_limits(words: Sequence[str], units: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Such options as `--usd 5` and `--usd=5`, checked, and the other words."""
    limits, others, left = {}, [], iter(words)
    for word in left:
        unit, is_joined, value = word.removeprefix("--").partition("=")
        if not word.startswith("--"):
            others.append(word)
        elif unit not in units:
            raise UsageError(f"There is no --{unit[:40]}. The limits are {', '.join(f'--{each}' for each in units)}.")
        else:
            limits[unit] = value if is_joined else next(left, "")
            try:
                budgets.amount_of(unit, limits[unit])
            except UsageError as error:
                raise UsageError(f"--{unit}: {error}") from None
    return limits, others


async def ask_limit(
    screen: Screen, units: Sequence[str], budget: budgets.Amounts, spent: budgets.Amounts, *, then: str = ""
) -> dict[str, str]:
    """One unit's new limit, as written, or nothing. `then` says what follows."""
    used_up = budgets.used_up(budget, spent)
    choices = [
        Choice(
            unit,
            unit,
            budgets.described(unit, spent.get(unit, 0), budget.get(unit)),
            "used up" if unit == used_up else "" if unit in budget else "no limit",
        )
        for unit in units
    ]
    if not (picked := await screen.pick(Picker("Change which limit?", choices, then, start=used_up, query=None))):
        return {}
    unit = picked.value
    about = f"So far {choices[units.index(unit)].detail}. Give a limit or an addition, such as "
    question = Input(f"Limit on {unit}", f"{about}{_EXAMPLES.get(unit, '20, +5')} or off. {then}".strip())
    return await ask_checked(screen, question, lambda text: budgets.amount_of(unit, text) and {unit: text}) or {}


async def ask_checked(screen: Screen, question: Input, check: Callable[[str], T]) -> T | None:
    """Asks again while `check` raises `UsageError`. None for no answer, or an empty one."""
    asked = question
    while text := (await screen.ask(asked) or "").strip():
        try:
            return check(text)
        except UsageError as error:  # in the plain mode an empty line would give the same text again
            asked = question._replace(about=str(error), text="" if screen.is_plain else text)
    return None


def in_words(units: Sequence[str], budget: budgets.Amounts, spent: budgets.Amounts) -> str:
    limited = [budgets.described(unit, spent.get(unit, 0), budget[unit]) for unit in units if unit in budget]
    return f"Budget: {', '.join(limited) or 'no limit'}."
