"""A review's options, the same on the command line and after /pr."""

import argparse
import re
from typing import Any, NoReturn

from mendcode.system.errors import UsageError

_MULTIPLES = {"": 1, "k": 10**3, "m": 10**6}
_SWITCHES = ("prove", "publish", "fix")
_MOST_WORDS = 100  # argparse's time grows with the square of the number of options


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        known = "--base BRANCH, --profile strict, --prove, --publish, --fix, --full, --tokens N and --model MODEL"
        problem = "" if message.endswith(("--help", " -h")) else f"{message[:1].upper()}{message[1:200]}. "
        raise UsageError(f"{problem}A review takes {known}.")


def parsed(arguments: str) -> argparse.Namespace:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("target", nargs="?")
    for name in ("base", "profile", "tokens", "model"):
        parser.add_argument(f"--{name}")
    for name in (*_SWITCHES, *(f"no-{each}" for each in _SWITCHES), "full"):
        parser.add_argument(f"--{name}", action="store_true")
    if len(words := arguments.split()) > _MOST_WORDS:
        parser.error(f"that is more than {_MOST_WORDS} words")
    return parser.parse_args(words)


def choices_of(options: argparse.Namespace) -> dict[str, Any]:
    """As `contract.Choices`."""
    choices: dict[str, Any] = {"model": options.model} if options.model else {}
    for name in _SWITCHES:
        is_on, is_off = getattr(options, name), getattr(options, f"no_{name}")
        if is_on and is_off:
            raise UsageError(f"--{name} contradicts --no-{name}.")
        choices |= {name: is_on} if is_on or is_off else {}
    if options.profile is not None:
        if (profile := options.profile.lower()) not in ("normal", "strict"):
            raise UsageError("--profile is normal or strict.")
        choices["profile"] = profile
    if options.tokens is not None:
        if not (count := re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]+)?)([km]?)", options.tokens.lower())):
            raise UsageError("--tokens takes a count, such as 500000, 500k or 2m.")
        choices["tokens"] = int(float(count[1]) * _MULTIPLES[count[2]])
    return choices


def start_of(options: argparse.Namespace) -> dict[str, Any]:
    """As `contract.Start`."""
    given = {"target": options.target, "base": options.base, "full": options.full}
    return choices_of(options) | {key: value for key, value in given.items() if value is not None}
