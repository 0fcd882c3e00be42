# /// mendcode
# [slash.again]
# help = "Send one of this session's messages again"
# entry = "again"
# keys = ["ctrl+x r"]
# ///
"""A slash command with a key and a picker."""

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice


async def again(terminal: Terminal, arguments: str) -> None:
    if not (messages := await terminal.chat.newest(20, "user.message")):
        raise UserError("You have not sent anything in this session yet.")
    choices = [Choice(message["text"], message["text"]) for message in messages]
    if (picked := await terminal.screen.pick(Picker("Ask again", choices, query=arguments))) and picked.value:
        await terminal.send(picked.value)
