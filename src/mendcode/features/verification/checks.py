"""A check is a command that the host runs itself, under the rules and the sandbox of the agent's shell."""

import time
from pathlib import Path

import anyio.lowlevel

from mendcode.api.daemon import Context, Effects, UserError
from mendcode.api.daemon.hooks import ToolCall
from mendcode.features.shell.contract import Captured, CommandEffects
from mendcode.features.verification.contract import Check, Checked, CheckState, Command, Permission, Where
from mendcode.system.errors import UsageError
from mendcode.system.paths import main_checkout, project_root, real


def directory_of(context: Context, where: Where) -> Path:
    if "\0" in (written := where.get("directory", "")):
        raise UsageError("A directory's name cannot contain a NUL character.")
    return real(context.workspace.directory / written)


def _checkout_of(context: Context, directory: Path) -> Path:
    """Only a worktree of the project stands in for it. Any other folder is as foreign as it is to the shell tool."""
    project = context.workspace.project
    checkout = project_root(directory, context.workspace.environment.get("HOME"))
    return checkout if main_checkout(checkout) == main_checkout(project) else project


def require_command(command: str) -> None:
    if not command.strip():
        raise UsageError("A check cannot be empty, since that would always pass. Give a command, such as `npm test`.")


async def permission(context: Context, params: Command) -> Permission:
    require_command(command := params["command"])
    now = context.current()  # long work may have begun before plan mode, the sandbox or a deny rule
    if "shell" not in now.workspace.features:
        return Permission(verdict="deny", reason="the shell is switched off")
    directory = directory_of(now, params)
    known: CommandEffects = await now.call("shell.effects")
    place = None if directory == now.workspace.directory else str(directory)
    effects = Effects(command=command, directory=place, is_confined=known["isConfined"])
    decision = await now.judge(ToolCall("shell", {"command": command}, effects), _checkout_of(now, directory))
    return Permission(verdict=decision.verdict or "allow", reason=now.mask(decision.reason))


async def check(context: Context, params: Check) -> Checked:
    require_command(params["command"])
    if not params.get("seconds", 1) > 0:
        raise UsageError("A check's time limit must be more than 0 seconds.")
    started = time.monotonic()
    state: CheckState
    try:
        captured = await _run(context, params)
        state = "timedOut" if captured["status"] is None else "failed" if captured["status"] else "passed"
    except UserError as error:
        state, captured = "refused", Captured(output=context.mask(str(error)), status=None)
    await anyio.lowlevel.checkpoint_if_cancelled()  # the shell answers a cancellation as it does a timeout
    return Checked(
        command=context.mask(params["command"]),
        ok=state == "passed",
        state=state,
        exitCode=captured["status"],
        output=captured["output"],
        seconds=round(time.monotonic() - started, 3),
    )


async def _run(context: Context, params: Check) -> Captured:
    if (allowed := await permission(context, params))["verdict"] == "deny":
        raise UserError(f"Not run, because {allowed['reason']}.")
    now = context.current()
    directory, seconds = directory_of(now, params), params.get("seconds", now.workspace.settings["checkSeconds"])
    where = {"directory": str(directory), "project": str(_checkout_of(now, directory))}
    captured: Captured = await now.call("shell.capture", command=params["command"], seconds=seconds, **where)
    return captured
