"""Which names `.gitignore` files leave out. Starting git, or compiling every pattern, would cost more than the tree."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mendcode.api.daemon import Context
from mendcode.features.orientation.reading import start_of
from mendcode.system.globs import Glob

_MAX_RULES = 500
_MAX_PATTERN = 200
_WILDCARD = re.compile(r"[*?]|\[[^]]*\]")


class Rule(NamedTuple):
    base: Path
    pattern: str
    literal: str  # what any name that matches must hold
    is_negated: bool
    is_for_folders: bool


def rules_in(context: Context, folder: Path) -> list[Rule]:
    text = "\n".join(start_of(context, folder / name) for name in (".git/info/exclude", ".gitignore"))
    rules = []
    for line in map(str.rstrip, text.split("\n")):
        pattern = line.removeprefix("!").removeprefix("\\").rstrip("/")
        # To `Glob` braces are alternatives, and to git they are not.
        if pattern and line[0] != "#" and "{" not in line and len(line) <= _MAX_PATTERN:
            literal = max(_WILDCARD.split(pattern.rpartition("/")[2]), key=len)
            pattern += "/*" * pattern.endswith("/**")  # what is inside, and not the folder itself
            rules.append(Rule(folder, pattern, literal, line[0] == "!", line[-1] == "/"))
    return rules[:_MAX_RULES]


class Ignores:
    """The rules that could apply to some of one folder's names."""

    def __init__(self, rules: Sequence[Rule], folder: Path, names: Sequence[str]) -> None:
        every_name = "/".join(names)
        places = {base: folder.relative_to(base).as_posix() + "/" for base in {rule.base for rule in rules}}
        self._rules = [
            (rule, Glob(rule.pattern), places[rule.base].removeprefix("./"))
            for rule in reversed(rules)
            if rule.literal in every_name
        ]

    def covers(self, name: str, is_folder: bool) -> bool:
        for rule, glob, place in self._rules:
            if rule.literal in name and (is_folder or not rule.is_for_folders) and glob.matches(place + name):
                return not rule.is_negated
        return False
