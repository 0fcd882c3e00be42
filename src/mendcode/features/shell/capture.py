"""The `shell.capture` method: run code that a model wrote, confined as its own commands are, and return the output."""

from pathlib import Path

import anyio

from mendcode.api.daemon import Context, Method, UserError
from mendcode.features.shell.command import Command, is_confined
from mendcode.features.shell.contract import Captured, CommandEffects
from mendcode.protocol import methods


class CaptureParams(methods.InSession):
    command: str
    directory: str
    project: str  # the checkout that the sandbox opens, in place of the session's
    seconds: float


async def _capture(context: Context, params: CaptureParams, tries: int = 3) -> Captured:
    """A caller that is cancelled still gets what was printed. Nothing that the command started outlives it."""
    directory, wrapper, status = Path(params["directory"]), list[str](), None
    if not directory.is_dir():
        raise UserError(f"{directory} no longer exists, so the command cannot run there.")
    if is_confined(context.workspace):
        from mendcode.features.shell import sandbox

        wrapper = await sandbox.confinement(context, directory, Path(params["project"]))
    command = Command(context, params["command"], directory, takes_input=False, wrapper=wrapper)
    try:
        with anyio.move_on_after(params["seconds"]):
            status = await command.child.wait()
    except anyio.get_cancelled_exc_class():
        pass  # the scope stays cancelled, so the caller ends at its next await
    has_started = command.final_directory()
    await command.close()
    output = command.output.take(is_final=True)
    if wrapper and status and not has_started and tries > 1 and sandbox.lost_a_race(output):
        return await _capture(context, params, tries - 1)
    return Captured(output=output, status=status)


async def _effects(context: Context, _params: methods.InSession) -> CommandEffects:
    return CommandEffects(isConfined=is_confined(context.workspace))


EFFECTS = Method("shell.effects", methods.InSession, _effects)
CAPTURE = Method("shell.capture", CaptureParams, _capture, mutates=True)
