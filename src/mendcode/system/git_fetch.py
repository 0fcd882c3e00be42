"""Fetching one commit of somebody else's repository. Nothing is checked out, so no hook, filter or submodule runs."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
import anyio.to_thread

from mendcode.system.errors import UserError
from mendcode.system.text import byte_size, one_line

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from mendcode.system.spawning import Spawn

_SECONDS = 120
_WATCH_SECONDS = 0.1
_OVERRIDES = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false")
_VARIABLES: dict[str, str | None] = {"GIT_ALLOW_PROTOCOL": "https:http:ssh:file", "GIT_TERMINAL_PROMPT": "0"}
_VARIABLES |= {"LC_ALL": "C"} | dict.fromkeys(("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"))
_VARIABLES |= {"GIT_INDEX_FILE": None}


async def fetch(spawn: Spawn, git: str, url: str, commit: str, folder: Path, most_bytes: int) -> None:
    """Make the empty folder a bare repository that has the commit. The user's own credential helpers are used."""

    async def run(*arguments: str) -> str:
        too_large = f"{url} sends over {byte_size(most_bytes)}. Install from an archive of the package alone."
        return await run_within(spawn, git, [f"--git-dir={folder}", *arguments], folder, most_bytes, too_large)

    fetching = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
    with anyio.move_on_after(_SECONDS):
        failure = await run(
            "init", "--quiet", "--bare", "--template=", *["--object-format=sha256"] * (len(commit) > 40)
        )
        if not failure and await run(*fetching, "--depth=1", "--", url, commit):
            # Some servers give out only what a branch or a tag names.
            failure = await run(*fetching, "--", url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        if failure:
            raise UserError(f"{url} could not be fetched: {failure}")
        if await run("cat-file", "-e", f"{commit}^{{commit}}"):
            raise UserError(f"{url} has no commit {commit}. `git ls-remote {url}` lists its branches' commits.")
        return
    raise UserError(f"{url} was not fetched in {_SECONDS} seconds. Try again, or install from an archive.")


async def run_within(
    spawn: Spawn,
    git: str,
    arguments: Sequence[str],
    folder: Path,
    most_bytes: int,
    too_large: str,
    variables: Mapping[str, str | None] | None = None,
) -> str:
    """Why git failed, or nothing. Raises `UserError` as soon as the folder has outgrown its limit."""
    output = bytearray()
    child = spawn(
        [git, *(word for each in _OVERRIDES for word in ("-c", each)), *arguments],
        lambda data: output.extend(data[: max(0, 4096 - len(output))]),
        directory=folder,
        variables={**_VARIABLES, **(variables or {})},
    )
    try:
        while await anyio.to_thread.run_sync(_size, folder) <= most_bytes:
            with anyio.move_on_after(_WATCH_SECONDS):
                return (one_line(output.decode(errors="replace"), 300) or "git failed") if await child.wait() else ""
        raise UserError(too_large)
    finally:
        with anyio.CancelScope(shield=True):
            await child.stop()


def _size(folder: Path) -> int:
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # git renames as it goes
                size += os.path.getsize(os.path.join(parent, name))
    return size
