"""Changing the user's settings from a command."""

import contextlib
from collections.abc import Sequence
from typing import Any

from mendcode.cli.invocation import Invocation
from mendcode.cli.modes import ANSWER_SECONDS, connect
from mendcode.loader.settings import user_file
from mendcode.protocol.rpc import PROTOCOL_VERSION
from mendcode.system.config_file import write_setting
from mendcode.system.errors import UserError
from mendcode.system.lock import exclusive


def save(invocation: Invocation, keys: Sequence[str], value: Any) -> None:
    invocation.data.prepare()
    with exclusive(invocation.data.root / "settings.lock"):
        write_setting(user_file(invocation.data.root), keys, value)
    tell_daemon(invocation)


def tell_daemon(invocation: Invocation) -> None:
    """It reads the settings at every turn anyway; this makes it close things, and tell its terminals, at once."""
    if connection := connect(invocation):
        with contextlib.closing(connection), contextlib.suppress(UserError, TimeoutError):
            connection.call("hello", {"protocol": PROTOCOL_VERSION}, timeout=ANSWER_SECONDS)
            connection.call("settings.reload", timeout=ANSWER_SECONDS)
