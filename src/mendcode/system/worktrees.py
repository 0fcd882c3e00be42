"""A repository's worktrees, and what removing one would lose. Every function blocks, and only reads."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.system import git, git_status
from mendcode.system.errors import UserError
from mendcode.system.folder_stamps import STAMPED
from mendcode.system.paths import main_checkout, real
from mendcode.system.secret_files import is_secret_file
from mendcode.system.text import counted

Environment = Mapping[str, str]
_NAMED = 4
_MAX_SEARCHED = 50_000  # entries of one ignored folder
_REBUILT = {"pyvenv.cfg", "CACHEDIR.TAG"}  # a folder with one of these can be made again, and has keys for tests


class Worktree(NamedTuple):
    path: Path
    branch: str  # empty when detached
    commit: str  # empty before the first one
    is_main: bool
    is_bare: bool
    lock: str | None  # the reason, which may be empty
    is_missing: bool


class Progress(NamedTuple):
    base: str  # the main checkout's branch, or the remote's default one if the work has reached only that
    ahead: int  # commits that the base lacks
    is_merged: bool  # if it is ahead all the same, it was squashed or rebased


class Stakes(NamedTuple):
    work: list[str]  # sentences on what is unmerged, uncommitted, or may be the only copy
    ignored: list[str]
    progress: Progress
    version: str  # differs whenever the work does, which the sentences may not


def listed(root: Path, environment: Environment) -> list[Worktree]:
    """The main checkout comes first."""
    if not git.is_repository(root):
        raise UserError("This folder is not in a git repository. `git init` makes one.")
    # Without -z, which git has only from 2.36, a line break in a path cuts it, and it then counts as missing.
    text = os.fsdecode(git.read(["worktree", "list", "--porcelain"], root, environment))
    found: list[Worktree] = []
    for block in filter(None, text.split("\n\n")):
        facts = dict(line.partition(" ")[::2] for line in block.split("\n"))
        if "worktree" in facts:
            path, commit = real(facts["worktree"]), facts.get("HEAD", "")
            branch, is_bare = facts.get("branch", "").removeprefix("refs/heads/"), "bare" in facts
            is_missing = not (is_bare or git.is_repository(path))
            found.append(
                Worktree(
                    path,
                    branch,
                    commit if commit.strip("0") else "",
                    not found,
                    is_bare,
                    facts.get("locked"),
                    is_missing,
                )
            )
    if found[0].is_missing and root not in [each.path for each in found]:  # for a submodule, git names its .git folder
        found[0] = found[0]._replace(path=root, is_missing=False)
    return found


def named(name: str, worktrees: Sequence[Worktree]) -> Worktree | None:
    """By its branch or its folder's name. The exact spelling wins."""
    usable = [each for each in worktrees if not each.is_bare]
    for fold in (str, str.lower):
        by_branch = [each for each in usable if each.branch and fold(each.branch) == fold(name)]
        if found := by_branch or [each for each in usable if fold(each.path.name) == fold(name)]:
            if len(found) > 1:
                raise UserError(f"More than one worktree is called {name}. Give its path.")
            return found[0]
    return None


def counterpart(directory: Path, project: Path, worktree: Path) -> Path:
    """The same subfolder in another worktree, if it has one."""
    alike = worktree / directory.relative_to(project)
    return alike if alike.is_dir() and real(alike) == alike else worktree


def way_back(moves: Iterable[Mapping[str, Any]], directory: Path, project: Path) -> Path:
    """From a session's `session.moved` events: the last place that it left and has not returned to."""
    trail: list[Path] = []
    for left, entered in ((Path(move["from"]), Path(move["cwd"])) for move in moves):
        trail = trail[: trail.index(entered)] if entered in trail else [*trail, left]
    if found := next((each for each in reversed(trail) if each.is_dir()), None):
        return found
    if (main := main_checkout(project)) == project:
        raise UserError("This session has not come from anywhere else, so there is no way back.")
    return counterpart(directory, project, main)


def progress(worktree: Worktree, main: Worktree, root: Path, environment: Environment) -> Progress:
    def read(*arguments: str) -> bytes:
        return git.read(arguments, root, environment, accepts=(0, 1))

    def against(name: str, base: str) -> Progress:
        if not (ahead := int(read("rev-list", "--count", worktree.commit, *[f"^{base}"] * bool(base), "--"))):
            return Progress(name, 0, True)
        if not (fork := base and read("merge-base", base, worktree.commit).decode().strip()):
            return Progress(name, ahead, False)
        touched, differing = (
            set(read("diff-tree", "-r", "-z", "--name-only", each, worktree.commit).split(b"\0")[:-1])
            for each in (fork, base)
        )
        return Progress(name, ahead, bool(touched) and not touched & differing)

    name = main.branch or "the main checkout"
    if worktree.is_main or not worktree.commit:
        return Progress(name, 0, True)
    # The list gives no commit for a bare repository.
    local = against(name, main.commit or read("rev-parse", "-q", "--verify", "main-worktree/HEAD").decode().strip())
    remote = "" if local.is_merged else read("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD").decode().strip()
    if commit := remote and read("rev-parse", "-q", "--verify", remote).decode().strip():
        there = against(remote.removeprefix("refs/remotes/"), commit)
        return there if there.is_merged else local
    return local


def stakes(worktree: Worktree, worktrees: Sequence[Worktree], root: Path, environment: Environment) -> Stakes:
    """Raises `UserError` if it cannot be removed at all."""
    path = worktree.path
    if worktree.is_main:
        raise UserError(f"{path} is the main checkout, which cannot be removed.")
    if worktree.lock is not None:
        why = f" ({worktree.lock})" if worktree.lock else ""
        raise UserError(f"{path} is locked{why}. `git worktree unlock` allows removing it.")
    if inner := next((each.path for each in worktrees if path in each.path.parents and not each.is_missing), None):
        raise UserError(f"The worktree {inner} is inside it. Remove that first.")
    work, ignored, made = list[str](), list[str](), progress(worktree, worktrees[0], root, environment)
    if not made.is_merged or (made.ahead and not worktree.branch):  # even once squashed, nothing else holds those
        where = f"on the branch {worktree.branch}" if worktree.branch else f"on no branch, up to {worktree.commit[:12]}"
        work.append(f"{counted(made.ahead, 'commit')} that {made.base} lacks, {where}.")
    if worktree.is_missing:
        return Stakes(work, ignored, made, _version(worktree, work, ()))

    def files(*options: str) -> list[str]:
        return os.fsdecode(git.read(["ls-files", "-z", *options], path, environment)).split("\0")[:-1]

    status = git_status.status(path, environment)
    work += [f"A {status.operation} in progress."] * bool(status.operation)
    work += _listing("uncommitted file", changed := list(dict.fromkeys(each.path for each in status.entries)))
    staged = [row.partition("\t") for row in files("--stage")]
    modules = [
        name for facts, _, name in staged if facts.startswith(git_status.SUBMODULE) and git.is_repository(path / name)
    ]
    work += _listing("submodule", modules, ", with any commits that were not pushed")
    work += _listing("file", unwatched := _unwatched(path, environment), " whose changes git was told to overlook")
    others = files("--others", "--ignored", "--exclude-standard", "--directory")
    precious = sorted({found for name in others for found in _precious(path, name)})
    work += _listing("ignored file", precious, " that may be the only copy")
    ignored = _listing("ignored file", sorted(set(others) - set(precious)))
    return Stakes(work, ignored, made, _version(worktree, work, [*changed, *unwatched, *precious]))


def _precious(root: Path, name: str) -> Iterator[str]:
    """The secrets and repositories at an ignored path or below it. Of a folder, git lists only the name."""
    if is_secret_file(root / name):
        yield name
        return
    seen = 0
    for folder, folders, files in os.walk(root / name) if name.endswith("/") else ():
        here = Path(folder).relative_to(root)
        if ".git" in (*folders, *files):
            yield f"{here.as_posix()}/"
            folders.clear()
        elif here.name == "node_modules" or _REBUILT.intersection(files):
            folders.clear()
        else:
            yield from ((here / each).as_posix() for each in files if is_secret_file(Path(folder, each)))
        if (seen := seen + len(files) + 1) > _MAX_SEARCHED:  # what was not searched may hold anything
            yield name
            return


def _version(worktree: Worktree, work: Sequence[str], names: Sequence[str]) -> str:
    facts: list[object] = [worktree.commit, work, names]
    for name in names:
        with contextlib.suppress(OSError):
            facts.append(STAMPED((worktree.path / name).lstat()))
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def _unwatched(path: Path, environment: Environment) -> list[str]:
    """Marked assume-unchanged or skip-worktree, and present."""
    rows = os.fsdecode(git.read(["ls-files", "-zv"], path, environment)).split("\0")[:-1]
    return [row[2:] for row in rows if (row[0].islower() or row[0] == "S") and os.path.lexists(path / row[2:])]


def _listing(noun: str, names: Sequence[str], remark: str = "") -> list[str]:
    shown = ", ".join(map(git.spelled, names[:_NAMED])) + ", …" * (len(names) > _NAMED)
    return [f"{counted(len(names), noun)}{remark}: {shown}"] if names else []
