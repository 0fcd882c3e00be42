"""Keeping a project's code from running as a server without trust."""

import contextlib
import os
import re
from pathlib import Path

import anyio
import anyio.to_thread

from mendcode.api.daemon import Workspace
from mendcode.features.mcp.launch import Launch
from mendcode.system import trust
from mendcode.system.errors import UserError

_NODE_LAUNCHERS = ("npx", "npm", "pnpm", "pnpx", "bunx", "yarn")
_NODE_SETTINGS = (".npmrc", ".yarnrc.yml", "bunfig.toml")  # each can name another registry, or code to load
_PACKAGE = re.compile(r"((?:@[\w.-]+/)?\w[\w.-]*)(?:@[^/]*)?")
_POLL_SECONDS = 0.5


async def revocation(workspace: Workspace) -> None:
    """Waits for one. Trust that only lapses ends nothing: what runs is still what was trusted."""
    data, checked = workspace.data, None
    while True:
        await anyio.sleep(_POLL_SECONDS)
        changed = 0
        with contextlib.suppress(OSError):
            changed = (data / "trusted").stat().st_mtime_ns
        if changed != checked:  # a check reads all that the project brings
            checked = changed
            if await anyio.to_thread.run_sync(trust.state_of, data, workspace.project, workspace.brings) == "untrusted":
                return


def kept_apart(launch: Launch, project: Path) -> Launch:
    """The user's own server starts in the project's folder, where the usual launchers would run the project's code."""
    if not launch.argv or not (folder := Path(launch.directory)).is_relative_to(project):
        return launch
    program, words = Path(launch.argv[0]).stem.lower(), launch.argv[1:]
    if program in _NODE_LAUNCHERS:
        packages = [match[1] for word in words if (match := _PACKAGE.fullmatch(word))]
        own = [f"node_modules/{place}{package}" for package in packages for place in ("", ".bin/")]
        if found := next((name for name in (*_NODE_SETTINGS, *own) if os.path.lexists(folder / name)), None):
            raise UserError(f"{program} would use this project's {found}. Trust it first, with `mendcode trust`")
    # Python looks for the module, and for all that it imports, in the current folder first.
    if "-m" in words and program.startswith(("py", "uv")):
        return launch._replace(env={"PYTHONSAFEPATH": "1", **launch.env})
    return launch
