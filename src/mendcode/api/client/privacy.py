"""The result of `privacy.status` in words, for the command line and the terminal alike."""

from collections.abc import Mapping
from typing import Any

MEANING = (
    "Privacy encrypts your conversations, their search index, attachments and saved output on this disk. "
    "Your provider still sees what is sent to it, and exports and earlier backups stay as they are."
)


def described(status: Mapping[str, Any]) -> str:
    if status["state"] == "off":
        return "Privacy is off: conversations are stored unencrypted."
    if not status["keyPresent"]:
        return f"Privacy is on, but the key {status['key']} is missing. Restore it: nothing opens without it."
    if status["state"] == "on":
        return f"Privacy is on. Back up {status['key']} separately: without it your conversations cannot be opened."
    return f"Privacy is still {status['state']}. Switch it {'on' if status['on'] else 'off'} again to finish."
