"""The model's commands inside the OS sandbox. Imported only while that is on."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import anyio.to_thread

from mendcode.api.daemon import Context, UserError, Workspace
from mendcode.system import sandbox
from mendcode.system.data_directory import DataDirectory
from mendcode.system.lock import DirectoryLock
from mendcode.system.paths import real

_WITHOUT = 'To do without it, say /sandbox off, or set "sandbox": {"mode": "off"}.'
# Whoever writes these decides what runs later, outside the sandbox.
_GUARDED = (".git", ".git/hooks", ".git/config", ".mendcode", "mendcode.json", "mendcode.jsonc")
_AGENT_SOCKETS = (".ssh/*", ".ssh/*/*", ".gnupg/*", ".docker/*/*")
_BLOCKED = re.compile(
    r"(?i)read-only file system|operation not permitted|network is unreachable|could not resolve|name resolution"
    r"|EAI_AGAIN|ENETUNREACH|EROFS"
)


def writable(workspace: Workspace) -> list[Path]:
    """A link in the project is the repository's doing, or a command's, so it opens nothing outside."""
    settings, project = workspace.settings["sandbox"], workspace.project
    paths = [project] * (settings["mode"] == "workspace-write")
    for each in settings["paths"]:
        written = project / re.sub(r"^~(?=/|$)", lambda _: workspace.environment.get("HOME", "~"), each)
        if real(written).is_relative_to(project) or not Path(os.path.normpath(written)).is_relative_to(project):
            paths.append(real(written))
    return paths


def absent_guarded(workspace: Workspace) -> list[Path]:
    """What does not exist cannot be made read-only. A new `.git` on the way up would change which project this is."""
    project, directory = workspace.project, workspace.directory
    paths = [project / name for name in _GUARDED if "/" not in name]
    paths += [folder / ".git" for folder in (directory, *directory.parents) if project in folder.parents]
    return [path for path in paths if not os.path.lexists(path)]


def warn_of_new(context: Context, absent: Sequence[Path]) -> None:
    if new := [context.workspace.shown(path) for path in absent if os.path.lexists(path)]:
        made = f"A command in the sandbox made {', '.join(new)}, which controls git or mendcode outside it."
        context.log.notify("warning", f"{made} Look at it before you go on.")


def backend(workspace: Workspace) -> str | None:
    return sandbox.backend(workspace.environment, [workspace.project, *writable(workspace)])


def state(workspace: Workspace) -> dict[str, Any]:
    """Slow, since it tries the backend."""
    settings, problem = workspace.settings["sandbox"], sandbox.problem(backend(workspace))
    places = ", ".join(f"{path}{' (missing)' * (not path.exists())}" for path in writable(workspace)) or "nowhere"
    network = "on" if settings["network"] else "off"
    text = f"Sandbox: {settings['mode']}, network {network}. Commands can write: {places}."
    if settings["mode"] == "off":
        text = "The sandbox is off."
    elif problem:
        text = f"The sandbox is on but cannot start, so the agent's commands are refused. {problem} {_WITHOUT}"
    return {**settings, "problem": problem, "text": text}


async def confinement(context: Context, directory: Path, project: Path | None = None) -> list[str]:
    """What goes before a command's own arguments. Raises rather than let it run unconfined."""
    workspace = replace(context.workspace, project=project, directory=directory) if project else context.workspace
    if (now := await anyio.to_thread.run_sync(state, workspace))["problem"]:
        context.log.notify("warning", now["text"])
        raise UserError(f"Not run: the sandbox is on, but cannot start. {now['problem']} Only the user can fix that.")
    policy = _policy(workspace, context.scratch())
    return await anyio.to_thread.run_sync(sandbox.wrapper, str(backend(workspace)), policy, directory)


def _policy(workspace: Workspace, scratch: Path) -> sandbox.Policy:
    project, data, environment = workspace.project, workspace.data, workspace.environment
    opened = [path for path in writable(workspace) if path == project or not path.is_relative_to(data)]
    if sys.platform == "darwin":  # it cannot be given a /tmp of its own
        opened += [real("/tmp"), real(environment.get("TMPDIR", "/tmp"))]
    guarded = [real(path) for path in (*(project / name for name in _GUARDED), *workspace.settings_files)]
    guarded = [path for path in guarded if path not in opened and (project in path.parents or data not in path.parents)]
    guarded = [path for path in guarded if not path.parent.is_file()]  # a worktree's .git is one, and bwrap would fail
    is_open = any(project.is_relative_to(path) for path in opened)
    holder = DirectoryLock(DataDirectory(data).lock).holder()
    # The system lists a socket under the name that it was bound to, and ssh renames its own afterwards.
    home = real(environment.get("HOME", "/"))
    agents = [real(path) for pattern in _AGENT_SOCKETS for path in home.glob(pattern) if path.is_socket()]
    programs = [folder for folder in environment.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
    return sandbox.Policy(
        has_network=workspace.settings["sandbox"]["network"],
        writable=opened,
        read_only=[*guarded, scratch, *workspace.readable_places, *[project] * (not is_open)],
        hidden=[data, real(data / "keys"), *agents, *([real(holder.socket)] if holder and holder.socket else [])],
        needed=[project, *map(real, programs), home],
    )


def told_to_model(workspace: Workspace) -> str:
    places = ", ".join(map(str, writable(workspace)))
    places = places and f"{places} (where .git may be read-only) and in "
    network = "They can use the network." if workspace.settings["sandbox"]["network"] else "They have no network."
    return (
        f"Commands run in a sandbox. They can write only in {places}a /tmp that may not outlast the command. {network} "
        "If the task needs more, ask the user to change that with /sandbox, or to run the command."
    )


def note_on(command: str, output: str) -> list[str]:
    may_be_blocked = _BLOCKED.search(output[-4000:]) or (not output and "git " in command)  # git may fail silently
    return ["[The sandbox may have blocked this. The user can widen it with /sandbox.]"] if may_be_blocked else []


def lost_a_race(output: str) -> bool:
    """A socket or folder went away between being listed and being covered, so the command never started."""
    return bool(re.fullmatch(r"bwrap: Can't (create|mkdir|find source|bind mount|get type|open source)[^\n]*", output))
