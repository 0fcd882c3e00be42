"""Budgets for long work, as people write and read them."""

import re
from collections.abc import Mapping

from mendcode.system.errors import UsageError

# By unit: agents, runs, turns, tokens, usd or minutes. A budget leaves out the units that have no limit.
Amounts = Mapping[str, float]
OFF = ("off", "none")

# A comma only separates thousands: 1,50 must not be read as 150.
_NUMBER = r"(?P<plus>\+)?\s*+{sign}(?P<number>(?:\d{{1,3}}(?:,\d{{3}}){{1,3}}|\d{{1,12}}){fraction}){unit}"
_DECIMALS = r"(?:\.\d+)?|\.\d+"
_COUNT = _NUMBER.format(sign="", fraction="", unit=""), "a whole number, such as 20 or +5"
_FORMS = {
    "usd": (
        _NUMBER.format(sign=r"\$?\s*+", fraction=_DECIMALS, unit=r"\s*(?:\$|usd|dollars?)?"),
        "an amount of dollars, such as $5 or +2.50",
    ),
    "tokens": (
        _NUMBER.format(sign="", fraction=_DECIMALS, unit=r"\s*+(?P<scale>[kmb])?\s*(?:tokens?)?"),
        "a count of tokens, such as 500k or +2m",
    ),
    "minutes": (
        _NUMBER.format(sign="", fraction=_DECIMALS, unit=r"\s*(?:(?P<scale>[hd])|m|min|minutes?)?"),
        "a number of minutes, such as 30, +10 or 2h",
    ),
}
_SCALES = {"k": 10**3, "m": 10**6, "b": 10**9, "h": 60, "d": 24 * 60}


def amount_of(unit: str, written: str) -> tuple[float, bool]:
    """The amount, which is 0 for no limit, and whether it comes on top of the present one."""
    if (text := written.strip().lower()) in OFF:
        return 0, False
    pattern, example = _FORMS.get(unit, _COUNT)
    if not (match := re.fullmatch(pattern, text)):
        raise UsageError(f"{text[:40]!r} is not {example}.")
    value = float(match["number"].replace(",", "")) * _SCALES.get(match.groupdict().get("scale") or "", 1)
    if not (value := value if unit in ("usd", "minutes") else round(value)):
        raise UsageError("A limit of 0 would allow nothing. To have none, say off.")
    return value, bool(match["plus"])


def changed(budget: Amounts, spent: Amounts, written: Mapping[str, str]) -> dict[str, float]:
    """`+5` comes on top of the limit, or of what is spent if that is more."""
    limits = dict(budget)
    for unit, text in written.items():
        value, is_added = amount_of(unit, text)
        limits[unit] = round(value + max(limits.get(unit, 0), spent.get(unit, 0)), 8) if is_added else value
    return {unit: limit for unit, limit in limits.items() if limit}


def used_up(budget: Amounts, spent: Amounts) -> str | None:
    """The first unit of which nothing is left."""
    return next((unit for unit, limit in budget.items() if round(spent.get(unit, 0), 8) >= limit), None)


def dollars(amount: float) -> str:
    whole, _, fraction = f"{amount:.{4 if amount >= 0.0001 else 8}f}".partition(".")
    return f"${whole}.{fraction.rstrip('0').ljust(2, '0')}"


def described(unit: str, spent: float, limit: float | None) -> str:
    """Such as `3 of 20 agents`, or `$0.12`."""
    amounts = [spent, limit] if limit else [spent]
    if unit == "usd":
        return " of ".join(map(dollars, amounts))
    if unit == "minutes" and amounts[-1] < 1:
        unit, amounts = "seconds", [each * 60 for each in amounts]
    figures = [f"{round(each, 1):,}".removesuffix(".0") for each in amounts]
    return f"{' of '.join(figures)} {unit.removesuffix('s') if figures[-1] == '1' else unit}"
