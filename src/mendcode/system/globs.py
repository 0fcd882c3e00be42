"""Path patterns: `*`, `?`, `[a-z]`, `{a,b}` and `**` for any depth."""

import fnmatch
import os
import re

from mendcode.system.errors import UserError

_MAX_ALTERNATIVES = 256
_MAX_CHARACTERS = 1000  # fnmatch's time grows with the square of a pattern's length
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


class Glob:
    """A pattern without a slash matches a name at any depth; one with a slash matches from the start."""

    def __init__(self, pattern: str, *, is_negated: bool = False) -> None:
        self._is_negated = is_negated
        self._alternatives = [
            [part for part in (each if "/" in each else f"**/{each}").split("/") if part not in ("", ".")]
            for each in _expand(pattern.replace(os.sep, "/"))
        ]

    def matches(self, path: str) -> bool:
        names = [name for name in path.replace(os.sep, "/").split("/") if name]
        return any(_matches(parts, names) for parts in self._alternatives) != self._is_negated


def _expand(pattern: str) -> list[str]:
    if len(pattern) > _MAX_CHARACTERS:
        raise UserError(f"The pattern {pattern[:40]}… has more than {_MAX_CHARACTERS:,} characters. Shorten it.")
    done, waiting = list[str](), [pattern]
    while waiting:
        if len(done) + len(waiting) > _MAX_ALTERNATIVES:
            raise UserError(f"The pattern has more than {_MAX_ALTERNATIVES} alternatives. Use fewer braces.")
        each = waiting.pop()
        if braces := _BRACES.search(each):
            waiting += [each[: braces.start()] + choice + each[braces.end() :] for choice in braces[1].split(",")]
        else:
            done.append(each)
    return done


def _matches(parts: list[str], names: list[str]) -> bool:
    """Tracks every position that the pattern can have reached, so no pattern causes backtracking."""
    reached = {0}
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            # A name such as [id].tsx also matches itself. Letter case counts except on Windows.
            reached = {
                at + 1 for at in reached if at < len(names) and (names[at] == part or fnmatch.fnmatch(names[at], part))
            }
        if not reached:
            return False
    return len(names) in reached
