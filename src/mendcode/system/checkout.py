"""What the terminal shows of a project: its branch and its files."""

import contextlib
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from mendcode.system.errors import UserError
from mendcode.system.files import read_limited
from mendcode.system.paths import find_program, project_root

MAX_FILES = 500_000
_SKIPPED = {"node_modules", "__pycache__", "venv"}
_LIST_SECONDS = 20


def branch(directory: Path, home: str | None) -> str:
    """Read from HEAD, since starting git would cost more than a frame. A detached one gives the commit."""
    git = project_root(directory, home) / ".git"
    with contextlib.suppress(OSError, UserError, ValueError):
        if git.is_file():  # a linked work tree
            git = git.parent / read_limited(git, 4096).decode().removeprefix("gitdir:").strip()
        head = read_limited(git / "HEAD", 4096).decode().strip()
        name = head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else head[:7]
        return "" if name == ".invalid" else name  # with reftable, HEAD is a stub
    return ""


def list_files(directory: Path, environment: Mapping[str, str]) -> list[str]:
    """Relative paths, without those that git ignores. Slow."""
    if git := find_program("git", environment):
        # A repository's own configuration could otherwise name a program to run.
        argv = [git, "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        with contextlib.suppress(subprocess.SubprocessError, OSError):
            listed = subprocess.run(
                argv, cwd=directory, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True,
                timeout=_LIST_SECONDS,
            )  # fmt: skip
            if listed.stdout:
                return listed.stdout.decode(errors="replace").split("\0", MAX_FILES)[:-1]
    found: list[str] = []
    for folder, folders, names in os.walk(directory):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SKIPPED)
        prefix = os.path.relpath(folder, directory) + "/" if folder != str(directory) else ""
        found += [prefix + name for name in sorted(names)]
        if len(found) >= MAX_FILES:
            break
    return found
