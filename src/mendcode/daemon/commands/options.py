"""Reads a program's arguments against the options that are known to change nothing."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

from mendcode.daemon.commands.expansion import OneOfMany, Unknown

_HARMS = {
    "writes a file": "sort -o, sort --output, git --output, tree -o, sed -i, sed --in-place, file -C, base64 -o, "
    "find -fprint, find -fprint0, find -fprintf, find -fls, awk -i",
    "runs another program": "sort --compress-program, rg --pre, rg --hostname-bin, rg -z, git --ext-diff, git -O, "
    "git -c, git --exec-path, fd -x, fd -X, fd --exec, fd --exec-batch, find -execdir, find -ok, find -okdir",
    "sets the clock": "date -s, date --set",
}


class Objection(Exception):
    """Why a command is not known to be read-only. Its text completes "… because"."""


class Unfamiliar(Objection):
    """Nothing is known of the program, good or bad."""


class Tree(NamedTuple):
    """The files below some folders, which a command reads."""

    roots: Sequence[str]
    includes: Sequence[str] = ()  # patterns for names; none means every file
    excludes: Sequence[str] = ()  # one that ends in a slash leaves out folders
    has_hidden: bool = True
    follows_links: bool = False
    is_split: bool = False  # the paths become arguments, split at spaces
    is_tracked: bool = False  # only files that git tracks
    needles: Sequence[str] = ()  # if there are any, nothing is shown of a file that holds none of them


class Use(NamedTuple):
    """What a read-only command touches."""

    reads: Sequence[str] = ()
    looks_at: Sequence[str] = ()  # names and sizes, not content
    needles: Sequence[str] = ()  # as for a tree, for the files that it is given
    tree: Tree | None = None
    prints: Tree | None = None  # its output is paths from here, and nothing else
    selects_lines: bool = False  # its output is whole lines of its input
    runs: Sequence[str] = ()  # a command that gets the paths in `prints`


class Parsed(NamedTuple):
    options: list[tuple[str, str]]
    operands: list[str]
    files: list[str]  # named by options

    def has(self, names: str) -> bool:
        return any(name in names.split() for name, _ in self.options)

    def values(self, names: str) -> list[str]:
        return [value for name, value in self.options if name in names.split()]

    def only(self, names: str) -> bool:
        return all(name in names.split() for name, _ in self.options)


def parse_options(program: str, table: str, arguments: Sequence[str], *, stops_at_operand: bool = False) -> Parsed:
    """In the table, `-abc` is three flags and `-#` a number. `:` marks a value, `<` a file, `?` an attached value.

    An abbreviation is never known, since which option it means depends on the program's version.
    """
    known, parsed, waiting = _options(table), Parsed([], [], []), list(reversed(arguments))
    while waiting:
        argument = known_text(waiting.pop())
        if argument == "--" or (stops_at_operand and not argument.startswith("-")):
            parsed.operands.extend([argument] * (argument != "--") + [known_text(each) for each in reversed(waiting)])
            break
        if argument == "-" or not argument.startswith("-"):
            parsed.operands.append(argument)
            continue
        for name, attached in _split(program, argument, known):
            value = attached or ""
            if attached is None and known[name] in (":", "<"):
                value = fixed_text(waiting.pop()) if waiting else ""
                # If some version's option takes no value, this word is an option or a file to it.
                if re.match(r"-\D", value) and name not in ("-e", "--regexp"):
                    raise unknown_option(program, value)
                if parsed.operands and re.match(r"[/\\]|\.\.[/\\]|\.env|[A-Za-z]:[/\\]", value):
                    parsed.files.append(value)
            parsed.options.append((name, value))
            if known[name] == "<":
                parsed.files.append(value)
    return parsed


def known_text(argument: str) -> str:
    if isinstance(argument, Unknown):
        raise Objection(f"the value of `{brief(argument)}` is not known in advance")
    return argument


def fixed_text(argument: str) -> str:
    """For an argument whose position gives it its meaning."""
    if isinstance(argument, OneOfMany):
        raise Objection("a glob stands where a pattern or a value belongs")
    return known_text(argument)


def unknown_option(program: str, option: str) -> Objection:
    given = f"{program.split()[0]} {option}"
    for harm, listed in _HARMS.items():
        if any(each == given or (len(option) > 3 and each.startswith(given)) for each in listed.split(", ")):
            return Objection(f"`{program} {option}` {harm}")
    return Objection(f"`{program} {brief(option)}` is not known to be read-only")


def brief(text: str) -> str:
    line = " ".join(text[:200].split())
    return line if len(line) <= 60 else f"{line[:59]}…"


def _split(program: str, argument: str, known: dict[str, str]) -> list[tuple[str, str | None]]:
    if argument.startswith("--"):
        name, equals, value = argument.partition("=")
        if name not in known:
            raise unknown_option(program, name)
        return [(name, value if equals else None)]
    if "-#" in known and argument[1:].isdecimal():
        return [("-#", argument[1:])]
    found: list[tuple[str, str | None]] = []
    for index, letter in enumerate(argument[1:], 2):
        if (name := f"-{letter}") not in known or letter == "#" or index > 32:
            raise unknown_option(program, name)
        if known[name]:
            return [*found, (name, argument[index:] or None)]
        found.append((name, None))
    return found


@functools.cache
def _options(table: str) -> dict[str, str]:
    known = {}
    for entry in table.split():
        name = entry.rstrip(":<?")
        for each in [name] if name.startswith("--") else [f"-{letter}" for letter in name[1:]]:
            known[each] = entry[len(name) :]
    return known
