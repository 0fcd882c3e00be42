"""Claude Code's own settings are never obeyed, so the guards that are only there are pointed out."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import anyio.to_thread

from mendcode.api.daemon import Context, UserError, Workspace
from mendcode.features.hooks.declared import File, declared
from mendcode.features.hooks.sources import OWN_FILE, PROJECT_FILE, claude_settings
from mendcode.system.config_file import read_config
from mendcode.system.paths import real


def hints(workspace: Workspace, files: Sequence[File]) -> Iterator[str]:
    is_home = workspace.project == real(workspace.environment.get("HOME") or "/")
    copied = {hook.command for file in files for hook in file.hooks}
    for path in claude_settings(workspace):
        said = f"{path.relative_to(workspace.project).as_posix()} has {{}}, and mendcode does not read it."
        with contextlib.suppress(UserError, AttributeError, TypeError):
            if _commands(read_config(path)) - copied:
                ours = workspace.data / OWN_FILE if is_home else PROJECT_FILE
                yield f"{said.format('hooks')} To use them, copy its `hooks` to {ours}."
        with contextlib.suppress(UserError, AttributeError, TypeError):
            denied = read_config(path).get("permissions", {}).get("deny", ())
            if set(denied) - set(workspace.settings["permissions"].get("deny", ())):
                ours = workspace.data / "mendcode.json" if is_home else "mendcode.json"
                yield f"{said.format('deny rules')} To use them, copy its `permissions.deny` to {ours}."


async def warn(context: Context) -> None:
    """In a session's first turn. A project that has a hooks.json, even an empty one, has been moved over."""
    files = await anyio.to_thread.run_sync(declared, context.workspace)
    if not any(file.source.project for file in files) and not await anext(context.log.newest("turn.finished"), None):
        for hint in hints(context.workspace, files):
            context.log.notify("warning", hint)


def _commands(settings: dict[str, Any]) -> set[str]:
    groups = [group for listed in settings.get("hooks", {}).values() for group in listed]
    return {entry["command"] for group in groups for entry in group.get("hooks", ()) if "command" in entry}
