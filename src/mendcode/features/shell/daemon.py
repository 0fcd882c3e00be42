from collections.abc import Iterator
from pathlib import Path
from typing import Any

import anyio.to_thread

from mendcode.api.daemon import Context, Finding, Place, PlaceMethod, Registry, UserError, hooks
from mendcode.features.shell.capture import CAPTURE, EFFECTS
from mendcode.features.shell.command import find_shell, is_confined
from mendcode.features.shell.jobs import Jobs
from mendcode.features.shell.shell_tool import SHELL
from mendcode.features.shell.user_line import RUN
from mendcode.protocol import methods


def register(registry: Registry) -> None:
    registry.tool(SHELL)
    registry.deferred_tools(__package__, "job_tools", "shell_output", "shell_input", "shell_kill")
    registry.method(RUN)
    registry.method(CAPTURE)
    registry.method(EFFECTS)
    registry.method(PlaceMethod("shell.sandbox", methods.Place, _sandbox_state))
    registry.hook(hooks.CONTEXT, _tell_of_sandbox)
    registry.hook(hooks.BEFORE_COMPACT, _running_jobs)
    registry.check(_check_shell)


async def _running_jobs(context: Context) -> list[hooks.Keepsake]:
    running = [job for job in context.state(Jobs).by_name.values() if not job.ending]
    return [hooks.Keepsake("Running jobs", {f"{job.name}: {job.command.line}": str(job) for job in running})]


async def _tell_of_sandbox(context: Context) -> list[hooks.Fragment]:
    if not is_confined(context.workspace):
        return []
    from mendcode.features.shell import sandbox

    return [hooks.Fragment("sandbox", sandbox.told_to_model(context.workspace))]


async def _sandbox_state(place: Place, _params: methods.Place) -> dict[str, Any]:
    from mendcode.features.shell import sandbox

    return await anyio.to_thread.run_sync(sandbox.state, place.workspace)


def _check_shell(place: Place) -> Iterator[Finding]:
    workspace = place.workspace
    try:
        if Path(shell := find_shell(workspace)).stem == "bash":
            yield Finding("shell", "ok", shell)
        else:
            yield Finding("shell", "warning", f"bash was not found, so commands run in {shell}. Install bash.")
    except UserError as error:
        yield Finding("shell", "error", str(error))
    if is_confined(workspace):
        from mendcode.features.shell import sandbox

        state = sandbox.state(workspace)
        yield Finding("sandbox", "error" if state["problem"] else "ok", state["text"])
