"""The `shell.run` method: a command that the user typed, beside the conversation."""

import os
from typing import Any

from mendcode.api.daemon import Context, Method, ToolResult, UserError
from mendcode.features.shell.command import Command, exit_words
from mendcode.features.shell.jobs import Jobs
from mendcode.features.shell.shell_tool import SHELL, command_result, wants_terminal
from mendcode.protocol import methods
from mendcode.protocol.events import OWN_WORK, Event, call_summary
from mendcode.system.errors import UsageError
from mendcode.system.text import one_line, scrub

MAX_RUNNING = 16


class RunParams(methods.Caller):
    session: str
    command: str


class _Running(set[Command]):
    """One session's lines."""


class _Line:
    """Only its end is stored, so no crash or fork can leave it open in the log."""

    def __init__(self, context: Context, command: Command) -> None:
        self._context = context
        self._command = command
        self._ending = "stopped before it finished"
        self.call: Event = {
            "call": f"user-{os.urandom(6).hex()}",
            "name": SHELL.name,
            "summary": call_summary(command.line),
            "by": "user",
        }
        command.on_lines = self._show

    def note_stopped(self) -> None:
        self._ending = "stopped by the user"

    async def see_out(self) -> None:
        context, command, status, notes = self._context, self._command, None, list[str]()
        try:
            status = await command.child.wait()
            self._ending = exit_words(status) if status else ""
        finally:
            command.on_lines = None
            if has_survivors := status is not None and command.child.has_survivors():
                job = context.state(Jobs).add(context, command, None, wakes=False)
                notes.append(f"[What it left running is job {job.name}.]")
            else:
                await command.close()
            context.state(_Running).discard(command)
            output = command.output.take(is_final=not has_survivors)
            if self._ending and wants_terminal(output):
                notes.append("[This needs a terminal of its own, and had none.]")
            self._finish(command_result(output, status, self._ending, notes))

    def _show(self, text: str) -> None:
        self._context.log.broadcast({"type": "tool.output", "call": self.call["call"], "text": text})

    def _finish(self, result: ToolResult) -> None:
        event = {"type": "tool.finished", **self.call, "command": self._command.line, "text": result.text}
        event |= {"details": dict(result.details)} | ({"error": True} if result.is_error else {})
        try:
            self._context.log.append(event)
        except UserError as error:  # the disk is full, and screens must still learn of the end
            self._context.log.broadcast(event | {"text": f"{result.text}\n[Not saved: {error}]", "error": True})


async def _run(context: Context, params: RunParams) -> dict[str, Any]:
    directory, running = context.workspace.directory, context.state(_Running)
    if not params["command"].strip():
        raise UsageError("The command is empty.")
    if not directory.is_dir():
        raise UserError(f"The session's directory, {directory}, no longer exists.")
    if len(running) >= MAX_RUNNING:
        raise UserError(f"{MAX_RUNNING} of your commands are already running in this session. Stop one first.")
    running.add(command := Command(context, scrub(params["command"]), directory, takes_input=False))
    line = _Line(context, command)
    context.log.broadcast({"type": "tool.started", **line.call})
    context.background(one_line(command.line, 80), line.see_out, kind=OWN_WORK, on_stop=line.note_stopped)
    return {"call": line.call["call"]}


RUN = Method("shell.run", RunParams, _run, mutates=True)
