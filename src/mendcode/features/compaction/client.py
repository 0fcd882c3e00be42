from mendcode.api.client.terminal import Terminal
from mendcode.system.errors import UserError


async def compact(terminal: Terminal, focus: str) -> None:
    if not terminal.chat.id:
        raise UserError("There is nothing to compact yet.")
    if (await terminal.chat.call("session.compact", focus=focus))["queued"]:
        terminal.screen.notify("The conversation will be compacted before the next step.")
