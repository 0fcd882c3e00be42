"""The `shell` tool."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import anyio
from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Effects, Tool, ToolResult
from mendcode.api.daemon.tools import MAX_NESTED_BYTES
from mendcode.features.shell.command import Command, exit_words, is_confined
from mendcode.features.shell.jobs import Jobs
from mendcode.features.shell.output import HEAD_BYTES, TAIL_BYTES
from mendcode.protocol.events import INLINE, INTERRUPTED_CALL
from mendcode.system.text import byte_size

DEFAULT_SECONDS = 120
MAX_SECONDS = 3600
_BRIEF_LINES = 3
_WANTS_TERMINAL = re.compile(r"(?i)/dev/tty|not a (tty|terminal)|no tty|terminal (is required|prompts disabled)")
_JOB_TOOLS = (
    "Use shell_output(id, wait seconds), shell_input(id, text) or shell_kill(id), through tool_call if unlisted."
)


class ShellArguments(Arguments):
    command: str = Field(min_length=1)
    timeout: float | None = Field(None, gt=0, description=f"Seconds; default {DEFAULT_SECONDS}")
    background: bool = Field(False, description="Return at once; for servers and long builds")


@dataclass
class _Place:
    """Where the last command ended up."""

    directory: Path | None = None


def _is_inline(context: Context) -> bool:
    return (context.call_id or "").startswith(INLINE)


def _place(context: Context) -> _Place:
    """A custom command's author cannot know where the model has gone, nor may the command move it."""
    return _Place(context.workspace.project) if _is_inline(context) else context.state(_Place)


async def _shell(context: Context, arguments: ShellArguments, tries: int = 3) -> ToolResult:
    place, jobs, notes = _place(context), context.state(Jobs), list[str]()
    directory = place.directory or context.workspace.directory
    if not directory.is_dir():
        notes.append(f"[{directory} no longer exists, so this ran in {context.workspace.project}]")
        directory = place.directory = context.workspace.project
    wrapper: list[str] = []
    if is_confined(context.workspace):
        from mendcode.features.shell import sandbox

        wrapper = await sandbox.confinement(context, directory)
        absent = sandbox.absent_guarded(context.workspace)
    if arguments.background:
        jobs.check_room()
        command = Command(context, arguments.command, directory, takes_input=True, wrapper=wrapper)
        job = jobs.add(context, command, arguments.timeout, wakes=True)
        after = (
            "It may be stopped when your turn ends, so wait for it if you need its result." if context.headless else ""
        )
        started = f"Started job {job.name}. You will be told when it ends, so do not poll. {_JOB_TOOLS} {after}"
        return ToolResult("\n".join([started.rstrip(), *notes]), details={"job": job.name, "brief": f"job {job.name}"})

    seconds, status, has_survivors = min(arguments.timeout or DEFAULT_SECONDS, MAX_SECONDS), None, False
    command = Command(context, arguments.command, directory, takes_input=False, wrapper=wrapper)
    command.on_lines = context.progress
    if context.outer_call:
        command.output.head_bytes = MAX_NESTED_BYTES - TAIL_BYTES
    try:
        with anyio.move_on_after(seconds):
            status = await command.child.wait()
            notes += _move(context, place, directory, ended := command.final_directory())
            has_survivors = command.child.has_survivors()
    except anyio.get_cancelled_exc_class():
        # The turn's scope stays cancelled, so it ends at its next await; what the command printed is logged first.
        await command.close()
        return command_result(command.output.take(is_final=True), None, INTERRUPTED_CALL, notes)
    if has_survivors:
        command.on_lines = None
        job = jobs.add(context, command, None, wakes=False)
        notes.append(f"[What it left running is job {job.name}. {_JOB_TOOLS}]")
    else:
        await command.close()
    output = command.output.take(is_final=not has_survivors)
    if wrapper and status and not ended and tries > 1 and sandbox.lost_a_race(output):
        return await _shell(context, arguments, tries - 1)
    if _is_inline(context):
        return _inline_result(output, status, seconds, was_cut=command.output.has_spilled)
    if status is None:
        ending = f"timed out after {seconds:g} s and was stopped; set a longer timeout, or background"
    else:
        ending = exit_words(status) if status else ""
    if ending and wants_terminal(output):
        notes.append("[This needs a terminal. Give the user the exact command to run in theirs, then go on.]")
    if wrapper:
        sandbox.warn_of_new(context, absent)
        notes += sandbox.note_on(arguments.command, output) if ending else []
    if context.outer_call:
        return _nested_result(context, output, status, ending, notes, was_cut=command.output.has_spilled)
    result = command_result(output, status, ending, notes)
    return replace(result, details={**result.details, "output": taken}) if (taken := command.output.taken) else result


def _inline_result(output: str, status: int | None, seconds: float, *, was_cut: bool) -> ToolResult:
    """The whole output and nothing else, or an error."""
    ending = f"timed out after {seconds:g} s" if status is None else exit_words(status) if status else ""
    too_long = f"it printed over {byte_size(HEAD_BYTES + TAIL_BYTES)}" * was_cut
    return command_result(output, status, ending or too_long, [])


def _nested_result(
    context: Context, output: str, status: int | None, ending: str, notes: list[str], *, was_cut: bool
) -> ToolResult:
    """A program gets the whole output and nothing else, or an error. The notes are for the model."""
    if notes:
        context.tell("\n".join(["About a command that ran inside your last call:", *notes]))
    if was_cut:  # the ending must fit too
        output, ending = output[-TAIL_BYTES:], ending or f"it printed over {byte_size(MAX_NESTED_BYTES)}"
    return command_result(output, status, ending, [])


def wants_terminal(output: str) -> bool:
    return bool(_WANTS_TERMINAL.search(output[-2000:]))


def command_result(output: str, status: int | None, ending: str, notes: list[str]) -> ToolResult:
    """The `ending` says what went wrong, if anything did."""
    text = "\n".join(filter(None, [output, ending and f"[{ending}]", *notes]))
    last_lines = [line[:200] for line in output[-1000:].split("\n") if any(map(str.isalnum, line))][-_BRIEF_LINES:]
    brief = "\n".join([*last_lines, ending] if ending else last_lines)
    return ToolResult(text, is_error=bool(ending), details={"exitCode": status, "brief": brief})


def _move(context: Context, place: _Place, started: Path, ended: Path | None) -> list[str]:
    if ended is None or ended == started:
        return []
    if not ended.is_relative_to(context.workspace.project):
        return [f"[{ended} is outside the project, so the next command starts in {started}]"]
    place.directory = ended
    return [f"[The next command starts in {ended}. Other tools still resolve paths from {context.workspace.directory}]"]


def _effects(context: Context, arguments: ShellArguments) -> Effects:
    directory = _place(context).directory
    if directory and not directory.is_dir():
        directory = context.workspace.project
    is_usual = directory in (None, context.workspace.directory)
    place = None if is_usual else str(directory)
    return Effects(command=arguments.command, directory=place, is_confined=is_confined(context.workspace))


SHELL = Tool(
    "shell",
    "Run a bash command and return its output. There is no terminal and no input. "
    "The directory carries over between commands; variables do not.",
    ShellArguments,
    run=_shell,
    summary=lambda arguments: arguments.command,
    effects=_effects,
)
