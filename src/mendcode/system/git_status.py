"""`git status`, typed. Every function blocks, and takes the root of a work tree."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mendcode.system import git
from mendcode.system.errors import UserError
from mendcode.system.files import open_regular
from mendcode.system.folder_stamps import STAMPED
from mendcode.system.paths import real

ABSENT, LINK, SUBMODULE = "000000", "120000", "160000"  # modes
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\noid sha256:([0-9a-f]{64})\nsize (\d{1,20})\n")
_POINTER_BYTES = 1024
_MAX_NESTING = 4


class Entry(NamedTuple):
    path: str  # from the root, as `os.fsdecode` gives it. An untracked repository's ends with a slash
    staged: str  # git's letter, or a dot
    unstaged: str  # the same; `?` when untracked
    old_path: str = ""  # of a staged rename
    is_conflicted: bool = False  # then "head" is our side
    head_mode: str = ABSENT
    mode: str = ABSENT  # in the work tree; unknown when untracked
    head_id: str = ""
    index_id: str = ""
    is_dirty_inside: bool = False  # a submodule that has changes of its own

    @property
    def is_untracked(self) -> bool:
        return self.unstaged == "?"

    @property
    def is_submodule(self) -> bool:
        return SUBMODULE in (self.head_mode, self.mode)


class Status(NamedTuple):
    branch: str  # empty when detached
    commit: str  # empty before the first one
    upstream: str
    ahead: int
    behind: int
    operation: str  # merge, rebase, cherry-pick, revert or bisect, if one is in progress
    entries: list[Entry]


def status(root: Path, environment: Mapping[str, str], depth: int = 0) -> Status:
    """After `git rm --cached`, a path has two entries: deleted and untracked."""
    _require_files_at(root, environment)
    arguments = ["status", "--porcelain=v2", "-z", "--branch", "--untracked-files=all", "--renames"]
    records = iter(os.fsdecode(git.read(arguments, root, environment)).split("\0")[:-1])
    facts: dict[str, str] = {}
    entries = []
    for record in records:
        if record[0] == "#":
            name, _, value = record[2:].partition(" ")
            facts[name] = value
        else:
            entries.append(_entry(record, records))
    suspects = {each.path: each.index_id for each in entries if each.unstaged == "M" and not each.is_conflicted}
    same = same_in_lfs(suspects, root, environment)
    entries = [each._replace(unstaged=".") if each.path in same else each for each in entries]
    entries = [each for each in entries if each.staged + each.unstaged != ".."]
    if depth < _MAX_NESTING and os.path.exists(root / ".gitmodules"):
        entries = _with_dirty_submodules(entries, root, environment, depth)
    ahead, behind = (abs(int(each)) for each in facts.get("branch.ab", "0 0").split())
    branch, commit = facts["branch.head"].replace("(detached)", ""), facts["branch.oid"].replace("(initial)", "")
    return Status(
        branch, commit, facts.get("branch.upstream", ""), ahead, behind, operation(root, environment), entries
    )


def head(root: Path, environment: Mapping[str, str]) -> tuple[str, str]:
    """The branch and the commit, as in `Status`, without looking at any file."""
    branch = git.read(["symbolic-ref", "--quiet", "HEAD"], root, environment, accepts=(0, 1)).decode(errors="replace")
    commit = git.read(["rev-parse", "--quiet", "--verify", "HEAD"], root, environment, accepts=(0, 1)).decode()
    return branch.strip().removeprefix("refs/heads/"), commit.strip()


def operation(root: Path, environment: Mapping[str, str]) -> str:
    folder = root / os.fsdecode(git.read(["rev-parse", "--git-dir"], root, environment).removesuffix(b"\n"))
    return next((name for marker, name in _OPERATIONS.items() if os.path.exists(folder / marker)), "")


def same_in_lfs(ids: Mapping[str, str], root: Path, environment: Mapping[str, str]) -> set[str]:
    """The paths whose blob is an LFS pointer to just what the file holds. With filters off, git calls them modified."""
    if not ids:
        return set()
    given = b"".join(os.fsencode(path) + b"\0" for path in ids)
    words = os.fsdecode(git.read(["check-attr", "-z", "--stdin", "filter"], root, environment, given=given)).split("\0")
    filtered = [path for path, value in zip(words[::3], words[2::3], strict=False) if value == "lfs"]
    small = [
        each for each, size in sizes([ids[p] for p in filtered], root, environment).items() if size < _POINTER_BYTES
    ]
    contents = git.blobs([bytes.fromhex(each) for each in small], root, environment) if small else ()
    pointers = dict(zip(small, map(_POINTER.fullmatch, contents), strict=True))
    return {path for path in filtered if (to := pointers.get(ids[path])) and _holds(root / path, to[1], int(to[2]))}


def is_lfs_pointer(content: bytes) -> bool:
    return bool(_POINTER.fullmatch(content))


def sizes(ids: Sequence[str], root: Path, environment: Mapping[str, str]) -> dict[str, int]:
    """Of those that are blobs."""
    given = "".join(f"{each}\n" for each in ids).encode()
    try:
        rows = git.read(["cat-file", "--batch-check"], root, environment, given=given).decode() if ids else ""
    except UserError as error:
        if "promisor" not in str(error):
            raise
        # In a partial clone, git gives up at the first object that it may not fetch.
        return dict(found for each in ids if len(ids) > 1 for found in sizes([each], root, environment).items())
    return {words[0]: int(words[2]) for words in map(str.split, rows.splitlines()) if words[1] == "blob"}


def _require_files_at(root: Path, environment: Mapping[str, str]) -> None:
    """Otherwise we would show, check and revert one folder's files while git reads and commits another's."""
    top = real(os.fsdecode(git.read(["rev-parse", "--show-toplevel"], root, environment).removesuffix(b"\n")))
    if not (top.is_dir() and top.samefile(root)):
        raise UserError(
            f"This repository's core.worktree says that its files are in {git.spelled(str(top))}. "
            "If they are here, run `git config --unset core.worktree`."
        )


def _entry(record: str, following: Iterator[str]) -> Entry:
    if record[0] == "?":
        return Entry(record[2:], ".", "?")
    if record[0] == "u":
        _, letters, _, _, our_mode, _, mode, _, ours, _, path = record.split(" ", 10)
        return Entry(path, letters[0], letters[1], "", True, our_mode, mode, ours)
    _, letters, _, head_mode, _, mode, head_id, index_id, path = record.split(" ", 8)
    path, old_path = (path.partition(" ")[2], next(following)) if record[0] == "2" else (path, "")
    return Entry(path, letters[0], letters[1], old_path, False, head_mode, mode, head_id, index_id)


def _with_dirty_submodules(entries: list[Entry], root: Path, environment: Mapping[str, str], depth: int) -> list[Entry]:
    """Each is asked by itself, so that its own filters are switched off too."""
    staged = os.fsdecode(git.read(["ls-files", "-z", "--stage"], root, environment))
    places = {each.path: at for at, each in enumerate(entries)}
    for commit, path in re.findall(rf"\x00{SUBMODULE} (\w+) 0\t([^\0]*)", f"\0{staged}"):
        try:
            is_there = git.is_repository(root / path) and not (root / path).is_symlink()
            is_dirty = is_there and status(root / path, environment, depth + 1).entries
        except UserError:  # one broken submodule must not hide everything else
            continue
        if is_dirty and path in places:
            entries[places[path]] = entries[places[path]]._replace(is_dirty_inside=True)
        elif is_dirty:
            entries.append(Entry(path, ".", "M", "", False, SUBMODULE, SUBMODULE, commit, commit, True))
    return entries


def _holds(path: Path, digest: bytes, size: int) -> bool:
    try:
        facts = path.lstat()
        return facts.st_size == size and _sha256(path, STAMPED(facts)) == digest.decode()
    except (OSError, UserError):
        return False


@lru_cache(4096)
def _sha256(path: Path, _stamp: object) -> str:
    digest = hashlib.sha256()
    with open_regular(path) as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
