"""/privacy."""

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.privacy import MEANING, described
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice


async def privacy(terminal: Terminal, word: str) -> None:
    if (word := word.lower()) not in ("", "on", "off", "status"):
        raise UserError("Say /privacy on, off or status.")
    status = await terminal.daemon.call("privacy.status")
    if not word:
        choices = [
            Choice("on", "on", "encrypt, with a key that you must back up", is_current=status["on"]),
            Choice("off", "off", "store in plain text", is_current=not status["on"]),
        ]
        picked = await terminal.screen.pick(Picker("Privacy", choices, MEANING, "on" if status["on"] else "off", None))
        if not picked:
            return
        word = picked.value
    if word not in ("status", status["state"]):
        terminal.screen.notify("Encrypting…" if word == "on" else "Decrypting…")
        status = await terminal.daemon.call("privacy.set", on=word == "on")
    terminal.screen.notify(described(status), "success" if status["state"] == word else "info")
