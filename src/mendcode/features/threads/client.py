"""The project's sessions after `@`."""

from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice


async def threads(terminal: Terminal, typed: str) -> list[Choice]:
    found = await terminal.chat.call("threads.complete", typed=typed)
    return [Choice(each["title"], f"thread:{each['id']}", f"thread:{each['id']}", "thread") for each in found]
