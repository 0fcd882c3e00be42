"""A changed file as it is now, set against its old content. Everything here blocks."""

import hashlib
import os
import stat
from collections.abc import Mapping
from pathlib import Path

from mendcode.api.daemon import UserError
from mendcode.features.git_hub.changes.comparing import Comparison, is_binary
from mendcode.features.git_hub.changes.shapes import Diff, File
from mendcode.features.git_hub.changes.sources import EXECUTABLE, MAX_BYTES, PLAIN, Source, git_mode
from mendcode.system import git
from mendcode.system.errors import explain
from mendcode.system.files import read_limited, replace_file
from mendcode.system.folder_stamps import STAMPED
from mendcode.system.git_status import ABSENT, LINK, is_lfs_pointer
from mendcode.system.paths import real
from mendcode.system.text import byte_size

_CHANGED = "The file has changed since this diff was shown, so nothing was reverted. Look at it again."
_TOO_LARGE = f"Larger than {byte_size(MAX_BYTES)}, so it is not compared."
_KEY_LABEL = b"PRIVATE KEY"


def facts_of(root: Path, file: File) -> os.stat_result | None:
    """Of a file or a link. Whatever is reached through a link is somewhere else, so it counts as absent."""
    path = root / git.unspelled(file["path"])
    try:
        facts = path.lstat()
    except (OSError, ValueError):
        return None
    return None if stat.S_ISDIR(facts.st_mode) or real(path.parent) != path.parent else facts


def stamp_of(root: Path, file: File) -> str:
    facts = facts_of(root, file)
    return f"{file['oldId']} {file['oldMode']} {file['mode']} {hash(STAMPED(facts)) if facts else ''}"


class WorkingFile:
    def __init__(self, root: Path, file: File, source: Source, contents: Mapping[str, bytes], context: int) -> None:
        self._path, self._file, self._source = root / git.unspelled(file["path"]), file, source
        self._facts = facts = facts_of(root, file)
        self.mode = ABSENT if not facts else git_mode(facts.st_mode) if file["mode"] in ("", ABSENT) else file["mode"]
        self.old, self.new = contents.get(file["oldId"], b""), b""
        self.note = file["note"] or self._read()  # why there is no comparison
        if not self.note and file["oldId"] and file["oldId"] not in contents:
            self.note = f"Its old content is larger than {byte_size(MAX_BYTES)}, or is not on this machine."
        elif not self.note and is_lfs_pointer(self.old):
            self.note = "Stored with Git LFS, so it is not compared."
        self.is_binary = is_binary(self.old) or is_binary(self.new)
        self.comparison: Comparison | None = None
        if not self.note and not self.is_binary:
            # Git leaves the line ends of a file alone if it was committed with CRLF.
            may_convert = bool(file["oldId"]) and b"\r\n" in self.new and b"\r\n" not in self.old
            self.comparison = Comparison(self.old, self.new, context, converts=may_convert and source.converts(file))

    @property
    def is_same(self) -> bool:
        has_hunks = any(self.comparison.counts()) if self.comparison else self.old != self.new
        return not (self.note or has_hunks) and self.mode == self._file["oldMode"]

    @property
    def reverts_lines(self) -> bool:
        """As opposed to the whole file, or its mode."""
        has_hunks = bool(self.comparison and any(self.comparison.counts()))
        return has_hunks and not {self.mode, self._file["oldMode"]} & {ABSENT, LINK}

    def ids(self) -> set[str]:
        """What git would call the content, in either kind of repository."""
        blob = b"blob %d\0%b" % (len(self.new), self.new)
        return {hashlib.new(name, blob, usedforsecurity=False).hexdigest() for name in ("sha1", "sha256")}

    def diff(self) -> Diff:
        hunks = self.comparison.hunks() if self.comparison else []
        for hunk in hunks if {self.mode, self._file["oldMode"]} <= {LINK, ABSENT} else ():  # a target has no line end
            hunk["lines"] = [each for each in hunk["lines"] if each != "\\"]
        version = hashlib.sha256(f"{self._file['oldId']} {self.mode} ".encode() + self.new).hexdigest()
        notes, holds_key = self._notes(has_hunks=bool(hunks)), _KEY_LABEL in self.old or _KEY_LABEL in self.new
        return Diff(hunks=hunks, notes=notes, version=version, holdsKey=holds_key, refusal=self._refusal())

    def revertible(self, hunk: int, version: str) -> Diff:
        """Raises `UserError` if it is not."""
        if (diff := self.diff())["version"] != version:
            raise UserError(_CHANGED)
        if diff["refusal"] or not 0 <= hunk < max(1, len(diff["hunks"])):
            raise UserError(diff["refusal"] or f"There is no hunk {hunk}.")
        return diff

    def revert(self, hunk: int, version: str, umask: int, old_permissions: int | None) -> None:
        file, path, diff = self._file, self._path, self.revertible(hunk, version)
        if real(path.parent) != path.parent or (not self._facts and os.path.lexists(path)):
            raise UserError(f"A folder or a link now stands in the way of {file['path']}. Move it first.")
        permissions = old_permissions or (0o777 if file["oldMode"] == EXECUTABLE else 0o666) & ~umask
        is_whole = not self._facts or not self.comparison or LINK in (self.mode, file["oldMode"])
        content = self._source.checked_out(file, self.old) if is_whole and file["oldId"] else b""
        if STAMPED(self._facts) != STAMPED(path.lstat()) if self._facts else os.path.lexists(path):
            raise UserError(_CHANGED)
        if not file["oldId"]:
            path.unlink()
        elif file["oldMode"] == LINK:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.symlink_to(os.fsdecode(self.old))
        elif is_whole:
            if path.is_symlink():
                path.unlink()
            replace_file(path, content, permissions, 0o777 & ~umask)
        elif self.comparison and diff["hunks"]:
            replace_file(path, self.comparison.without(hunk), permissions)
        if self._facts and file["oldId"] and not diff["hunks"] and {self.mode, file["oldMode"]} == {PLAIN, EXECUTABLE}:
            plain = stat.S_IMODE(self._facts.st_mode) & 0o666
            runnable = (plain & 0o444) >> 2 if file["oldMode"] == EXECUTABLE else 0  # by whoever may read it
            path.chmod(old_permissions or plain | runnable)

    def _read(self) -> str:
        try:
            if self._facts and stat.S_ISLNK(self._facts.st_mode):
                self.new = os.fsencode(os.readlink(self._path))
            elif self._facts and self._facts.st_size > MAX_BYTES:
                return _TOO_LARGE
            elif self._facts:
                self.new = read_limited(self._path, MAX_BYTES)
        except (OSError, UserError) as error:
            return f"It cannot be read. {explain(error) if isinstance(error, OSError) else error}"
        return ""

    def _notes(self, *, has_hunks: bool) -> list[str]:
        file, modes = self._file, (self._file["oldMode"], self.mode)
        notes = [f"Renamed from {file['oldPath']}"] if file["oldPath"] else []
        if file["state"] == "conflicted":
            notes.append("In conflict. It is compared with your side of the merge.")
        if self.note:
            return [*notes, self.note]
        if LINK in modes:
            was, now = ("a link" if each == LINK else "a file" for each in modes)
            notes.append("A symbolic link" if was == now or ABSENT in modes else f"It was {was}, and is now {now}")
        elif ABSENT not in modes and modes[0] != modes[1]:
            notes.append(f"{'Now' if self.mode == EXECUTABLE else 'No longer'} executable")
        if self.is_binary:
            sizes = [
                byte_size(len(each)) for each, mode in zip((self.old, self.new), modes, strict=True) if mode != ABSENT
            ]
            notes.append(f"Binary file, {' → '.join(sizes)}")
        elif not has_hunks and modes.count(ABSENT) == 1:
            notes.append("An empty file")
        if self.is_same and not file["oldPath"]:
            notes.append("The file is as it was; only what is staged differs." if file["isStaged"] else "No change")
        return notes

    def _refusal(self) -> str:
        if self._file["state"] == "conflicted":
            return "This file is in conflict. Resolve that first, or abort the merge."
        if self._file["state"] == "deleted" and self._facts:  # the user would be asked to restore it, not to overwrite
            return "This file is there again. Look at its new diff."
        if self.note:
            return f"This cannot be reverted here. {self.note}"
        if self.is_same:
            return "Its content has not changed, so there is nothing to revert."
        if self._file["oldId"] and (conversion := self._source.conversion(self._file)):
            return f"Git stores this file converted ({conversion}), so use `git restore` on it."
        return ""
