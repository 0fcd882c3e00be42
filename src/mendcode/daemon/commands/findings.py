"""What analysing a command line found. No rule or mode has been applied yet."""

import itertools
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from mendcode.daemon.commands.expansion import Unknown
from mendcode.daemon.commands.hazards import FORK_BOMB, WRAPPERS, Hazard, Place, find_hazard
from mendcode.daemon.commands.options import Tree, brief
from mendcode.daemon.commands.syntax import Budget
from mendcode.daemon.commands.words import program_name, word_runs
from mendcode.daemon.commands.writers import WRITERS, changed_files
from mendcode.system.paths import in_bash, real

# look: names and sizes. write: a redirect. change: by a program. name: an argument of a program that is not known.
Kind = Literal["read", "look", "write", "change", "name"]
NOWHERE = "/dev/null"  # to bash, also on Windows
_STREAMS = {NOWHERE, "/dev/stdin", "/dev/stdout", "/dev/stderr"}
_MAX_PATH = 4096


class Access(NamedTuple):
    kind: Kind
    path: Path  # real
    name: str = ""  # as written, which differs for a link


@dataclass
class Part:
    """One simple command."""

    text: str  # as written, without redirects
    words: Sequence[str]  # expanded, from the program on
    inner_text: str = ""  # without harmless wrappers and assignments
    inner_words: Sequence[str] = ()
    objection: str | None = None  # why it is not known to be read-only
    is_unfamiliar: bool = False  # the objection is only that the tables lack its program
    takes_wildcard: bool = True  # a rule with an asterisk may cover it
    is_literal: bool = True  # its text means the same every time
    is_inert: bool = False  # it runs none of its arguments
    may_write: bool = False
    if_files_change: str | None = None  # the objection that applies if the line also changes files


@dataclass
class Findings:
    budget: Budget
    parts: list[Part] = field(default_factory=list)
    accesses: dict[Access, None] = field(default_factory=dict)
    trees: list[tuple[Part, Tree, Path]] = field(default_factory=list)  # each with the folder that it starts from
    hazards: list[Hazard] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # reasons to ask that no rule for a part removes
    loose_texts: list[str] = field(default_factory=list)  # may be run, and are not understood

    def touch(self, kind: Kind, names: Iterable[str], directory: str | None) -> bool:
        """Returns whether every path is known."""
        is_complete = True
        for name in names:
            self.budget.check()
            if name in _STREAMS or len(name) > _MAX_PATH or (name == "-" and kind == "name"):
                continue
            if isinstance(name, Unknown) or (directory is None and not name.startswith("/")):
                is_complete = False
                continue
            if (whole := in_bash(name, directory or "/")) is None:
                is_complete = False
                self.doubts += [f"what `{brief(name)}` means to bash on Windows is not known"] * (kind != "name")
                continue
            # There the daemon sees its own files, not the command's, and bash itself opens /dev/tcp.
            is_virtual = any(re.match(r"/+(?:proc|dev)/", each) for each in (whole, os.path.normpath(whole)))
            is_complete &= not is_virtual
            self.accesses[
                Access(kind, Path(os.path.normpath(whole)) if is_virtual else real(whole), program_name(name))
            ] = None
        return is_complete

    def search_words(self, words: Sequence[str], place: Place, *, is_inert: bool, is_run: bool = True) -> None:
        """For a command that is not known to be read-only."""
        if hazard := find_hazard(words, place, anywhere=not is_inert, is_run=is_run):
            self.hazards.append(hazard)
        # A wrapped command counts too, but `npm install x` is not the install program.
        starts = range(len(words)) if program_name(words[0]) in WRAPPERS else ()
        start = next((at for at in starts if program_name(words[at]) in WRITERS | {"sed"}), 0)
        self.touch("change", changed_files(words[start:], place.directory or "/"), place.directory)
        named = (re.sub(r"^(?:-?[\w-]+=)?@?", "", word) for word in words[1:] if not isinstance(word, Unknown))
        self.touch("name", (name for name in named if name and "\n" not in name), place.directory)

    def search_text(self, text: str, place: Place, *, is_run: bool) -> None:
        """Notes all that the text might do, were it a command line."""
        self.loose_texts.append(text)
        if is_run and FORK_BOMB.search(text):
            self.hazards.append(Hazard("it would start processes until the system stops", True))
        runs = word_runs(text)
        moved = _after_moves(runs, place)
        for each in dict.fromkeys([place, moved]):
            self.hazards += filter(None, (find_hazard(words, each, anywhere=True, is_run=is_run) for words in runs))
        for words, where in itertools.product(runs, dict.fromkeys([place, moved])):
            if self.budget.is_spent:
                return
            words = [re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: place.home or "~", each) for each in words]
            words = words[1:] if words[0] in ("do", "then", "else", "{") and len(words) > 1 else words
            if is_run:
                targets = [each for last, each in itertools.pairwise(words) if last in (">", ">>")]
                self.touch("change", targets, where.directory)
                self.search_words([each for each in words if each[0] not in "<>"] or [""], where, is_inert=True)
            self.touch("name", words[:1] if is_run else words, where.directory)


def _after_moves(runs: list[list[str]], place: Place) -> Place:
    """Where the text ends up if each of its plain `cd`s works."""
    for words in runs:
        if place.directory and len(words) == 2 and words[0] in ("cd", "pushd") and len(words[1]) <= _MAX_PATH:
            target = in_bash(words[1], place.directory) or ""
            place = place._replace(directory=os.path.normpath(target)) if os.path.isdir(target) else place
    return place
