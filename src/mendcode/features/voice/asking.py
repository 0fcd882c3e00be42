"""What the terminal's half asks of the settings and of the daemon."""

from typing import Any

from mendcode.api.client.terminal import Terminal
from mendcode.system.errors import UserError


def is_on(terminal: Terminal) -> bool:
    return any(feature.id == "voice" and feature.on for feature in terminal.settings.features())


def trigger(terminal: Terminal) -> str:
    """What the user presses or types to start and to finish."""
    keys = next((each.keys for each in terminal.bindings() if each.action == "/voice"), ())
    return keys[0] if keys and not terminal.screen.is_plain else "/voice"


async def ask(terminal: Terminal, method: str, **params: Any) -> Any:
    try:
        return await terminal.daemon.call(f"voice.{method}", **terminal.chat.place(), **params)
    except UserError as error:
        if not terminal.remote:
            raise
        raise UserError(f"On {terminal.remote.name}: {error}") from None  # whose settings it is about
