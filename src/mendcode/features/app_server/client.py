"""The command: one loop that serves the host's lines and the daemon's events in turn."""

import contextlib
import gc
from pathlib import Path

from mendcode.api.client import CommandLine
from mendcode.api.client.link import Link
from mendcode.api.client.stdio import Stdio
from mendcode.features.app_server.router import Router
from mendcode.features.app_server.subscriptions import Subscriptions


def serve(command: CommandLine) -> int:
    if command.options.schema:
        print(Path(__file__).with_name("schema.json").read_text("utf-8"), end="", flush=True)
        return 0
    command.caller()  # a bad option ends the command, not each request
    if command.can_ask:
        command.tell("Reading JSON-RPC lines, starting with `initialize`. Ctrl+D ends it.")
    gc.enable()
    stdio = Stdio()
    # Closing the link is what interrupts the host's turns.
    with contextlib.closing(Link(command)) as link:
        subscriptions = Subscriptions(link)
        router = Router(command, subscriptions)
        while not stdio.is_over():
            is_busy = False
            for line in stdio.lines():
                stdio.send(router.handle(line))
                is_busy = True
            is_busy |= subscriptions.following.advance()
            stdio.send(router.unsent())
            if not is_busy and not stdio.is_over():
                stdio.wait(link.channel, subscriptions.following.patience)
    return 0
