"""The tools that look after background jobs."""

from typing import Annotated

import anyio
from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Effects, Tool, ToolResult, UserError
from mendcode.features.shell.jobs import Job, Jobs
from mendcode.features.shell.shell_tool import MAX_SECONDS

_REPLY_SECONDS = 0.3
JobId = Annotated[str, Field(coerce_numbers_to_str=True)]


class OutputArguments(Arguments):
    id: JobId | None = None
    wait: float = Field(0, ge=0, description="Seconds to wait for the job to end")


class InputArguments(Arguments):
    id: JobId
    text: str = Field("", description="End a line with \\n")
    close: bool = Field(False, description="Then send end of input")


class KillArguments(Arguments):
    id: JobId


def _report(job: Job) -> ToolResult:
    text = job.report()
    if not (taken := job.command.output.taken):
        return ToolResult(text)
    place = {"start": len(text) - taken["end"], "end": len(text), "command": job.command.line}
    return ToolResult(text, details={"output": {**taken, **place}})


async def _output(context: Context, arguments: OutputArguments) -> ToolResult:
    jobs = context.state(Jobs)
    if arguments.id is None:
        return ToolResult(jobs.listing())
    job = jobs.find(arguments.id)
    with job.watched(), anyio.move_on_after(min(arguments.wait, MAX_SECONDS)):
        await job.ended.wait()
    return _report(job)


async def _input(context: Context, arguments: InputArguments) -> ToolResult:
    job, data = context.state(Jobs).find(arguments.id), arguments.text.encode()
    try:
        if (sent := job.command.child.write(data)) < len(data):
            raise UserError(f"The job is not reading its input; only {sent} of {len(data)} bytes were sent.")
    except BrokenPipeError:
        raise UserError(f"{job} It takes no input.") from None
    if arguments.close:
        job.command.child.close_input()
    with job.watched(), anyio.move_on_after(_REPLY_SECONDS):
        await job.ended.wait()
    return _report(job)


def _input_effects(context: Context, arguments: InputArguments) -> Effects:
    """The job may be a shell or an interpreter, so its input counts as a command, and one that no allow rule covers."""
    job = context.state(Jobs).by_name.get(arguments.id)
    is_confined = bool(job and job.command.is_confined)
    return Effects(command=f"(input to job {arguments.id}) {arguments.text}", is_confined=is_confined)


async def _kill(context: Context, arguments: KillArguments) -> ToolResult:
    job = context.state(Jobs).find(arguments.id)
    job.kill_scope.cancel()
    await job.ended.wait()
    return _report(job)


SHELL_OUTPUT = Tool(
    "shell_output",
    "Get a background job's new output and state, optionally waiting for it to end. Without an id, list the jobs.",
    OutputArguments,
    run=_output,
    summary=lambda arguments: f"job {arguments.id}" if arguments.id else "all jobs",
)

SHELL_INPUT = Tool(
    "shell_input",
    "Send text to a background job's standard input.",
    InputArguments,
    run=_input,
    summary=lambda arguments: f"job {arguments.id}: {arguments.text}",
    effects=_input_effects,
    equivalents=lambda arguments: [("shell", {"command": arguments.get("text", "")})],
)

SHELL_KILL = Tool(
    "shell_kill",
    "Stop a background job and every process that it started.",
    KillArguments,
    run=_kill,
    summary=lambda arguments: f"job {arguments.id}",
)
TOOLS = (SHELL_OUTPUT, SHELL_INPUT, SHELL_KILL)
