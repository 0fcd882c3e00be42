"""What could be committed, and whether a choice from it can be. Every function blocks."""

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple, get_args

from mendcode.api.daemon import UserError, Workspace
from mendcode.features.git_hub.commit.contract import Candidates, File, Kind, Part
from mendcode.system import git, git_status
from mendcode.system.errors import UsageError
from mendcode.system.files import read_limited
from mendcode.system.git_status import Entry, Status
from mendcode.system.secret_files import is_secret_name
from mendcode.system.text import counted

MAX_MESSAGE_BYTES = 64 << 10
_TAKES_ALL = ("merge", "cherry-pick", "revert")
_MARKER = re.compile(rb"(?m)^(?:<{7}|>{7}) ")
_SEARCHED_BYTES = 32 << 20


class Pick(NamedTuple):
    entry: Entry
    is_whole: bool  # as it is in the work tree, and not as it is staged

    @property
    def paths(self) -> list[str]:
        is_rename = self.entry.old_path and "C" not in (self.entry.staged, self.entry.unstaged)
        return [self.entry.path, *[self.entry.old_path] * bool(is_rename)]


def git_folder(workspace: Workspace) -> Path:
    return Path(
        os.fsdecode(git.read(["rev-parse", "--absolute-git-dir"], workspace.project, workspace.environment)[:-1])
    )


def listed(workspace: Workspace) -> Candidates:
    status, message = git_status.status(workspace.project, workspace.environment), ""
    for name in ("SQUASH_MSG", "MERGE_MSG"):
        with contextlib.suppress(OSError, UserError):
            text = read_limited(git_folder(workspace) / name, MAX_MESSAGE_BYTES).decode(errors="replace")
            message = message or re.sub(r"(?m)^#.*\n?", "", text).strip()
    files = [_file(each, workspace) for each in _entries(status).values()]
    files.sort(key=lambda file: (file["kind"] != "conflict", file["path"]))
    return Candidates(files=files, concludes=_concludes(status), message=message)


def picked(workspace: Workspace, ticked: str) -> tuple[Status, list[Pick]]:
    status = git_status.status(workspace.project, workspace.environment)
    entries, picks, lines = _entries(status), [], ticked.removeprefix("\ufeff").splitlines()
    for name, part in {name: part for part, _, name in (line.partition(" ") for line in lines)}.items():
        if part not in get_args(Part):
            raise UsageError("Each line of `files` is `whole PATH` or `staged PATH`.")
        if not (entry := entries.get(git.unspelled(name))):
            raise UserError(f"{name[:300]} has no changes now. Look at the list again.")
        if problem := _problem(entry, workspace):
            raise UserError(f"{name} cannot be committed: {problem}.")
        if part == "staged" and not _is_staged(entry):
            raise UserError(f"Nothing of {name} is staged now. Look at the list again.")
        picks.append(Pick(entry, entry.is_conflicted or (part == "whole" and entry.unstaged != ".")))
    return status, picks


def check(status: Status, picks: list[Pick], root: Path) -> None:
    """Raises `UserError` unless these make a commit."""
    chosen = {pick.entry.path for pick in picks}
    if operation := _concludes(status):
        if left := [e.path for e in status.entries if (e.is_conflicted or _is_staged(e)) and e.path not in chosen]:
            names = ", ".join(map(git.spelled, left[:3])) + ", …" * (len(left) > 3)
            raise UserError(
                f"A {operation} is committed whole. Resolve and tick {counted(len(left), 'more file')}: {names}"
            )
    elif not picks:
        raise UserError("Tick at least one file.")
    for path in (pick.entry.path for pick in picks if pick.entry.is_conflicted):
        if _has_markers(root / path):
            raise UserError(f"{git.spelled(path)} still has conflict markers. Resolve them first.")


def kind_of(entry: Entry) -> Kind:
    letters = entry.staged + entry.unstaged
    possible: list[tuple[Kind, object]] = [
        ("conflict", entry.is_conflicted),
        ("deleted", "D" in letters),
        ("renamed", "R" in letters),
        ("submodule", entry.is_submodule),
        ("new", set(letters) & set("?AC")),
    ]
    return next((kind for kind, applies in possible if applies), "modified")


def _has_markers(path: Path) -> bool:
    with contextlib.suppress(OSError, UserError):
        return bool(_MARKER.search(read_limited(path, _SEARCHED_BYTES)))
    return False


def _entries(status: Status) -> dict[str, Entry]:
    """After `git rm --cached` a file is also untracked, but what the user means to commit is its removal."""
    return {each.path: each for each in sorted(status.entries, key=lambda each: not each.is_untracked)}


def _concludes(status: Status) -> str:
    is_stopped = status.operation == "rebase" and any(each.is_conflicted for each in status.entries)
    return "step of a rebase" if is_stopped else status.operation * (status.operation in _TAKES_ALL)


def _is_staged(entry: Entry) -> bool:
    return entry.staged != "." and not entry.is_conflicted


def _problem(entry: Entry, workspace: Workspace) -> str:
    if entry.path.endswith("/"):
        return "a repository of its own"
    if entry.is_dirty_inside and entry.staged == "." and not entry.is_conflicted:
        _, commit = git_status.head(workspace.project / entry.path, workspace.environment)
        return "commit inside the submodule first" * (commit == entry.index_id)
    return ""


def _file(entry: Entry, workspace: Workspace) -> File:
    return File(
        path=git.spelled(entry.path),
        oldPath=git.spelled(entry.old_path),
        kind=(kind := kind_of(entry)),
        staged="no" if not _is_staged(entry) else "wholly" if entry.unstaged == "." else "partly",
        isUntracked=entry.is_untracked,
        mayHoldSecrets=kind == "new" and is_secret_name(entry.path.rpartition("/")[2]),
        problem=_problem(entry, workspace),
    )
