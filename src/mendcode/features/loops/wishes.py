"""The words of `create`, the same on the command line and after /loops."""

import argparse
import re
from typing import NoReturn, cast

from mendcode.features.loops.contract import UNITS, Wish
from mendcode.features.loops.terms import terms_of
from mendcode.system.errors import UsageError

OPTIONS = (
    "--every 10m, --daily 09:00, --adaptive, --until GOAL, --check COMMAND, --criterion TEXT, --runs N, "
    "--tokens, --usd, --minutes, --worktree and --model"
)
_CHOICES = ("engine", "model", "effort")
_MOST_OPTIONS = 500  # argparse's time grows with the square of their number
# A quote counts only at the start of a word or after `=`, so that prose keeps its apostrophes and backslashes.
_WORD = re.compile(r"""(--[a-z-]+=)?(?:"([^"]*)"|'([^']*)')(?=\s|$)|\S+""")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        problem = "" if message.endswith(("--help", " -h")) else f"{message[:1].upper()}{message[1:200]}. "
        raise UsageError(f"{problem}A loop takes an objective, and {OPTIONS}. Put words with a dash in quotes.")


def parsed(arguments: str) -> argparse.Namespace:
    """What follows `/loops create`."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("objective", nargs="*")
    for name in ("every", "daily", "min-delay", "max-delay", "until", "runs", *UNITS, *_CHOICES):
        parser.add_argument(f"--{name}")
    for name in ("check", "criterion"):
        parser.add_argument(f"--{name}", action="append")
    for name in ("adaptive", "worktree"):
        parser.add_argument(f"--{name}", action="store_true")
    words = [_unquoted(each) for each in _WORD.finditer(arguments)]
    if sum(word.startswith("-") and word != "-" for word in words) > _MOST_OPTIONS:
        parser.error(f"more than {_MOST_OPTIONS} words start with a dash")
    return parser.parse_intermixed_args(words)


def _unquoted(word: re.Match[str]) -> str:
    if word[2] is None and word[3] is None:
        if word[0].startswith('"'):
            raise UsageError(f"The quote before {word[0][1:41]!r} is not closed at the end of a word.")
        return word[0]
    return (word[1] or "") + (word[2] or word[3] or "")


def wish_of(options: argparse.Namespace) -> Wish:
    """The params of `loop.create`. Raises `UsageError` for all that is wrong in any project."""
    given = {
        "objective": " ".join(options.objective),
        **{name: getattr(options, name) for name in ("every", "daily", "until", "runs")},
        "adaptive": options.adaptive or None,
        "minDelay": options.min_delay,
        "maxDelay": options.max_delay,
        "checks": options.check,
        "criteria": options.criterion,
        "budget": amounts_of(options, UNITS) or None,
        "worktree": options.worktree or None,
        "choices": amounts_of(options, _CHOICES) or None,
    }
    wish = cast(Wish, {key: value for key, value in given.items() if value is not None})
    terms_of(wish)
    return wish


def amounts_of(options: argparse.Namespace, names: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}
