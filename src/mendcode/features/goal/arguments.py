"""What follows /goal. The objective stays exactly as typed, and the options stand before it, after it, or both."""

import re
from typing import NamedTuple

from mendcode.features.goal.contract import UNITS
from mendcode.system.errors import UsageError, suggestion

ACTIONS = ("pause", "resume", "budget", "clear")
_FLAGS = [f"--{name}" for name in ("check", "criterion", *UNITS)]
_VALUE = r"""(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|`([^`]*)`|“([^”]*)”|(?!["'`“]|--)(\S+))"""
_OPTION = re.compile(rf"({'|'.join(_FLAGS)})(?:=|\s+){_VALUE}(?:\s+|$)", re.DOTALL)
_QUOTED_OR_FLAG = re.compile(r"""`[^`]*`|"[^"]*"|(?<!\S)(--[a-z][\w-]*)""")
_EXAMPLE = 'Write it as: /goal fix the parser --check "pytest -q" --turns 10'
_LITERALLY = "Put a flag that belongs to the objective in backticks."


class Request(NamedTuple):
    action: str  # `set`, `status`, or one of the `ACTIONS`
    objective: str
    checks: list[str]
    criteria: list[str]
    budget: dict[str, str]


def parse(text: str) -> Request:
    leading, rest = _options(text.strip())
    objective = rest[: _end_of_objective(rest)].rstrip()
    trailing, left = _options(rest[len(objective) :].lstrip())
    if left:
        flag = left.split()[0].partition("=")[0]
        cause = f"{flag} takes one value" if flag in _FLAGS else f"{left[:40]!r} follows an option"
        raise UsageError(f"{cause}; put quotes around a value that has spaces. {_EXAMPLE} {_LITERALLY}")
    options = leading + trailing
    checks, criteria = ([value for name, value in options if name == kind] for kind in ("check", "criterion"))
    budget = {name: value for name, value in options if name in UNITS}
    action = _action(objective, has_contract=bool(checks or criteria))
    if budget and action in ("status", "pause", "clear"):
        raise UsageError("A limit goes with an objective, with /goal budget or with /goal resume.")
    return Request(action, objective if action == "set" else "", checks, criteria, budget)


def _options(text: str) -> tuple[list[tuple[str, str]], str]:
    found = []
    while match := _OPTION.match(text):
        flag, in_double_quotes, *others = match.groups()
        value = re.sub(r'\\(["\\])', r"\1", in_double_quotes or "") or next(filter(None, others), "")
        found.append((flag[2:], value))
        text = text[match.end() :]
    return found, text


def _end_of_objective(text: str) -> int:
    """A misspelt option must not become part of the objective, or the goal would run without its check or limit."""
    for match in _QUOTED_OR_FLAG.finditer(text):
        if match[1] in _FLAGS:
            return match.start()
        if match[1] and (hint := suggestion(match[1], _FLAGS, 0.8)):
            raise UsageError(f"/goal has no {match[1]}.{hint} {_LITERALLY}")
    return len(text)


def _action(objective: str, *, has_contract: bool) -> str:
    if (word := objective.lower() or "status") in (*ACTIONS, "status"):
        if has_contract:
            raise UsageError(f"Checks and criteria are given with an objective, and cannot be changed. {_EXAMPLE}")
        return word
    if re.match(r"(budget|resume)\s+([+$\d]|off$|(turns|tokens|usd|minutes)\s)", word):
        raise UsageError(
            f"Name the limit, as in /goal {word.split()[0]} --turns +10, --tokens 2m, --usd 5 or --minutes 30."
        )
    if re.fullmatch(r"[a-z]+", word) and not has_contract:  # most likely meant as a command, such as `stop`
        hint = suggestion(word, list(ACTIONS))
        raise UsageError(f"/goal takes {', '.join(ACTIONS)}, or an objective of more than one word.{hint}")
    return "set"
