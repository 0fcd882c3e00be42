"""The command: one loop that serves the editor's lines and the daemon's events in turn."""

import contextlib
import gc

from mendcode.api.client import CommandLine
from mendcode.api.client.link import Link
from mendcode.api.client.stdio import Stdio
from mendcode.features.acp_server.editor import Editor
from mendcode.features.acp_server.router import Router
from mendcode.features.acp_server.sessions import Sessions
from mendcode.system.errors import UsageError


def serve(command: CommandLine) -> int:
    caller = command.caller()  # a bad option ends the command, not each request
    if command.options.setup:
        if not command.can_ask:
            raise UsageError("--setup needs a terminal. Run `mendcode` in one, and type /setup.")
        return command.invoke(["--cwd", caller["cwd"]])  # without a model, it starts by asking for one
    if command.can_ask:
        command.tell("This is for an editor to start. Reading Agent Client Protocol lines; Ctrl+D ends it.")
    gc.enable()
    stdio = Stdio()
    editor = Editor(stdio.send)
    # Closing the link is what interrupts the editor's turns.
    with contextlib.closing(Link(command)) as link:
        sessions = Sessions(command, link, editor)
        router = Router(editor, sessions)
        while not stdio.is_over():
            lines = stdio.lines()
            for line in lines:
                router.handle(line)
                editor.flush()
            is_busy = sessions.advance()
            editor.flush()
            if not (lines or is_busy or stdio.is_over()):
                stdio.wait(link.channel, sessions.following.patience)
    return 0
