"""The difference between two commits. Every function blocks, and only reads."""

import os
import re
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

from mendcode.system import git
from mendcode.system.git_status import LINK, SUBMODULE
from mendcode.system.text import counted

_SHOWN_BYTES = 256 << 10  # scrolling to the end draws all of it
_WHOLE_FILES = f"--unified={1 << 29}"
_KINDS = {LINK: "symbolic link", SUBMODULE: "submodule", "100755": "executable"}


class File(TypedDict):
    path: str
    note: str  # such as "new", "renamed from a.py" or "binary"
    added: int
    removed: int
    hunks: str
    isCut: bool  # too long to send, so there are no hunks


class Change(NamedTuple):
    letter: str
    old_path: str
    path: str
    old_mode: str
    mode: str
    added: int
    removed: int
    is_binary: bool

    @property
    def note(self) -> str:
        what = {"A": "new", "D": "deleted", "R": f"renamed from {git.spelled(self.old_path)}"}.get(self.letter, "")
        kind = _KINDS.get(self.mode, "")
        if self.letter not in "AD" and self.old_mode != self.mode:
            kind = f"now {kind}" if kind else f"no longer {_KINDS.get(self.old_mode, self.old_mode)}"
        elif self.letter != "A" and self.mode not in (LINK, SUBMODULE):
            kind = ""
        return ", ".join(filter(None, [what, kind, "binary" * self.is_binary]))


class Patch(NamedTuple):
    start: str
    end: str
    root: Path
    environment: Mapping[str, str]

    def changes(self) -> list[Change]:
        words, raw = deque(os.fsdecode(self._read("-z", "--raw", "--numstat")).split("\0")[:-1]), []
        while words and words[0].startswith(":"):
            old_mode, mode, _, _, status = words.popleft()[1:].split()
            old_path = words.popleft()
            raw.append((status[0], old_path, words.popleft() if status[0] == "R" else old_path, old_mode, mode))
        changes = []
        for facts in raw:
            added, removed, path = words.popleft().split("\t", 2)
            for _ in range(0 if path else 2):  # a rename's two names
                words.popleft()
            is_binary = added == "-"
            changes.append(Change(*facts, 0 if is_binary else int(added), 0 if is_binary else int(removed), is_binary))
        return changes

    def files(self, mask: Callable[[str], str]) -> list[File]:
        sections = iter(self._sections())
        files, room = [], _SHOWN_BYTES
        for change in self.changes():
            # Git writes a change of type as a deletion and a creation.
            parts = [next(sections).partition(b"\n@@ ") for _ in range(2 if change.letter == "T" else 1)]
            hunks = b"".join(b"@@ " + body for _, found, body in parts if found)
            is_cut = len(hunks) > room
            room -= 0 if is_cut else len(hunks)
            text = "" if is_cut else mask(hunks.decode(errors="backslashreplace"))
            path, note = mask(git.spelled(change.path)), mask(change.note)
            files.append(
                File(path=path, note=note, added=change.added, removed=change.removed, hunks=text, isCut=is_cut)
            )
        return files

    def whole(self) -> bytes:
        """For `git apply`, which puts a hunk wherever it fits. If one has two places, its whole file must match."""
        pairs = zip(self._sections("--binary"), self._sections(_WHOLE_FILES), strict=True)
        return b"".join(wide if _fits_twice(narrow, wide) else narrow for narrow, wide in pairs)

    def is_at_end(self, paths: Sequence[str]) -> bool:
        """Whether these tracked files are now just what the second commit has."""
        return not git.read(["diff-index", "--patch", self.end, "--", *paths], self.root, self.environment)

    def _sections(self, *options: str) -> list[bytes]:
        # Each line of content has a sign in front, so none can pass for a header.
        return re.split(rb"(?m)^(?=diff --git )", self._read("--patch", "--full-index", *options))[1:]

    def _read(self, *options: str) -> bytes:
        return git.read(["diff-tree", "-r", "-M", *options, self.start, self.end, "--"], self.root, self.environment)


def size(files: int, added: int, removed: int) -> str:
    return f"{counted(files, 'file')}, +{added:,} −{removed:,}" if files else "no changes"


def size_of(changes: Sequence[Change]) -> str:
    return size(len(changes), sum(each.added for each in changes), sum(each.removed for each in changes))


def _fits_twice(section: bytes, whole_file: bytes) -> bool:
    old = b"".join(_old_texts(whole_file))
    return any(old.find(each) != old.rfind(each) for each in _old_texts(section))


def _old_texts(section: bytes) -> list[bytes]:
    """What each hunk expects to find."""
    hunks = (hunk.split(b"\n")[1:] for hunk in section.split(b"\n@@ ")[1:])
    return [b"".join(b"\n" + line[1:] for line in hunk if line[:1] in (b" ", b"-")) for hunk in hunks]
