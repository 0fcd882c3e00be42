"""Which lines differ from the last commit. Every function blocks."""

import contextlib
import re
from pathlib import Path

from mendcode.api.daemon import UserError, Workspace
from mendcode.features.file_viewer.contract import Change
from mendcode.system import git
from mendcode.system.files import read_limited
from mendcode.system.paths import project_root

_HUNK = re.compile(rb"^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_DIFF = ("diff", "--unified=0", "--inter-hunk-context=0", "--no-renames", "HEAD")
_SECONDS = 3


def stamp_of(path: Path, workspace: Workspace) -> int:
    """A commit or a checkout takes a lock in git's folder, which changes that folder's time."""
    folder = _root(path, workspace) / ".git"
    with contextlib.suppress(OSError, UserError, ValueError):
        if folder.is_file():  # a linked work tree or a submodule
            folder = folder.parent / read_limited(folder, 4096).decode().removeprefix("gitdir:").strip()
        return folder.stat().st_mtime_ns
    return 0


def changes(path: Path, lines: int, workspace: Workspace) -> list[Change]:
    """None outside a repository, for an ignored file, or when git fails: the file is still worth showing."""
    root = _root(path, workspace)

    def ask(*arguments: str) -> bytes:
        named = [*arguments, "--", path.relative_to(root).as_posix()]
        return git.read(named, root, workspace.environment, seconds=_SECONDS, accepts=(0, 128))

    with contextlib.suppress(UserError):
        if git.is_repository(root):
            if ask("ls-tree", "HEAD"):  # which fails before the first commit
                return [_change(hunk, lines) for hunk in _HUNK.finditer(ask(*_DIFF))]
            if ask("ls-files", "--cached", "--others", "--exclude-standard"):
                return [("added", 1, lines)]
    return []


def _root(path: Path, workspace: Workspace) -> Path:
    return project_root(path.parent, workspace.environment.get("HOME"))


def _change(hunk: re.Match[bytes], lines: int) -> Change:
    removed, start, added = map(int, hunk.groups(b"1"))
    if not added:  # git names the line before the gap, and the mark goes on the one after it
        return "removed", min(start + 1, lines), min(start + 1, lines)
    return "changed" if removed else "added", start, start + added - 1
