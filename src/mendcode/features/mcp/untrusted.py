"""The user's own server starts in the project's folder, where the usual launchers would run the project's code."""

import os
import re
from pathlib import Path

from mendcode.features.mcp.launch import Launch
from mendcode.system.errors import UserError

_NODE_LAUNCHERS = ("npx", "npm", "pnpm", "pnpx", "bunx", "yarn")
_NODE_SETTINGS = (".npmrc", ".yarnrc.yml", "bunfig.toml")  # each can name another registry, or code to load
_PACKAGE = re.compile(r"((?:@[\w.-]+/)?\w[\w.-]*)(?:@[^/]*)?")


def kept_apart(launch: Launch, project: Path) -> Launch:
    """For a project that is not trusted."""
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
