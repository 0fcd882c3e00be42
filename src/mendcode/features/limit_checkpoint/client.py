"""/checkpoint."""

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Page
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui import markdown
from mendcode.features.limit_checkpoint.contract import EVENT, NONE_SAVED
from mendcode.system.errors import UsageError


async def show(terminal: Terminal, word: str) -> None:
    if word.lower() not in ("", "copy"):
        raise UsageError("Say /checkpoint or /checkpoint copy.")
    if not (event := await anext(terminal.chat.events(EVENT), None)):
        raise UserError(NONE_SAVED)
    summary = event["summary"]
    if word:
        await terminal.screen.copy(summary, "the checkpoint")
    else:
        await terminal.screen.show(Page("Checkpoint", lambda room: markdown.render(summary, room.width, room.look)))
