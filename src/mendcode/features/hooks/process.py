"""One run of one hook's command."""

import contextlib
import re
from pathlib import Path
from typing import NamedTuple

import anyio

from mendcode.api.daemon import Child, Context, UserError
from mendcode.features.hooks.declared import Hook
from mendcode.system.errors import explain
from mendcode.system.paths import fallback_shell
from mendcode.system.text import byte_size

KEPT_BYTES = 1 << 20
_MOST_BYTES = 32 << 20
_FULL_PIPE_SECONDS = 0.005


class Ending(NamedTuple):
    status: int | None  # None when it was stopped, or never started
    output: str = ""
    errors: str = ""
    trouble: str = ""  # why there is no status; completes "The hook …"
    is_cut: bool = False  # its output


class _Stream:
    """Keeps both ends, since a test run's verdict comes last."""

    def __init__(self, limit: anyio.CancelScope) -> None:
        self._limit, self._head, self._tail, self.size = limit, bytearray(), b"", 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        if len(self._head) < KEPT_BYTES:
            self._head += data
        else:
            self._tail = (self._tail + data)[-(1 << 16) :]
        if self.size > _MOST_BYTES:
            self._limit.cancel()

    @property
    def is_cut(self) -> bool:
        return self.size > len(self._head) + len(self._tail)

    def text(self) -> str:
        return (self._head + self._tail).decode("utf-8-sig", "replace").replace("\r\n", "\n").strip()


async def run(context: Context, hook: Hook, event: bytes) -> Ending:
    """What it leaves running, as with `&`, may use the rest of its time."""
    limit = anyio.move_on_after(hook.seconds)
    output, errors, status = _Stream(limit), _Stream(limit), None
    project = hook.source.project or context.workspace.project
    variables = {"CLAUDE_PROJECT_DIR": str(project), "MENDCODE_PROJECT_DIR": str(project)}
    if package := context.workspace.package_of(hook.source.path):
        variables["MENDCODE_PACKAGE_DIR"] = str(package)
    if hook.source.project:  # a `__pycache__` beside the scripts would end the project's trust
        variables["PYTHONDONTWRITEBYTECODE"] = "1"
    # `python3 -c "import json"` would run a json.py of the project's. A script needs its own folder on the path.
    if not context.workspace.is_trusted and not re.search(r"\.py\b", hook.line):
        variables["PYTHONSAFEPATH"] = "1"
    try:
        argv = _argv(context, hook, project)
        # Removing the session's directory must not silence a guard.
        directory = next(filter(Path.is_dir, (context.workspace.directory, project)), context.workspace.data)
        child = context.spawn(
            argv, output.add, directory=directory, variables=variables, takes_input=True, on_errors=errors.add
        )
    except (OSError, UserError) as error:
        return Ending(127, errors=explain(error) if isinstance(error, OSError) else str(error))  # as a shell would
    is_handed_on = False
    try:
        with limit:
            async with anyio.create_task_group() as group:
                group.start_soon(_feed, child, event)
                status = await child.wait()
                group.cancel_scope.cancel()
            if hook.event == "SessionEnd":
                await child.wait_for_survivors()
            elif is_handed_on := child.has_survivors():
                context.quietly(lambda: _see_out(child, limit.deadline))
    finally:
        if not is_handed_on:
            await child.stop()
    if status is not None:
        return Ending(status, output.text(), errors.text(), is_cut=output.is_cut)
    is_flood = max(output.size, errors.size) > _MOST_BYTES
    trouble = f"printed over {byte_size(_MOST_BYTES)}" if is_flood else f"timed out after {hook.seconds:g} s"
    return Ending(None, trouble=f"{trouble} and was stopped")


def _argv(context: Context, hook: Hook, project: Path) -> list[str]:
    if hook.arguments is None:
        return [context.workspace.program("bash") or fallback_shell(), "-c", hook.command]
    words = [word.replace("${CLAUDE_PROJECT_DIR}", str(project)) for word in (hook.command, *hook.arguments)]
    package = context.workspace.package_of(hook.source.path)
    return [word.replace("${MENDCODE_PACKAGE_DIR}", str(package)) for word in words] if package else words


async def _feed(child: Child, event: bytes) -> None:
    sent = 0
    with contextlib.suppress(OSError):  # it need not read
        while sent < len(event):
            sent += (taken := child.write(event[sent : sent + (1 << 16)]))
            await anyio.sleep(0 if taken else _FULL_PIPE_SECONDS)
    child.close_input()


async def _see_out(child: Child, deadline: float) -> None:
    try:
        with anyio.CancelScope(deadline=deadline):
            await child.wait_for_survivors()
    finally:
        await child.stop()
