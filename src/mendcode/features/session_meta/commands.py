"""`mendcode session pin`, `settle`, `rename`, `retitle`, `link` and `summary`."""

from typing import Any

from mendcode.api.client import CommandLine
from mendcode.features.session_meta.contract import LINK, PIN, RETITLE, SETTLE, SUMMARY
from mendcode.system.errors import UsageError


def pin(command: CommandLine) -> int:
    return _report(command, PIN, pinned=not command.options.off)


def settle(command: CommandLine) -> int:
    return _report(command, SETTLE, settled=not command.options.undo)


def rename(command: CommandLine) -> int:
    session = command.call("session.rename", session=command.options.id, title=" ".join(command.options.title))
    command.report(session, f"Renamed to “{session['title']}”")
    return 0


def retitle(command: CommandLine) -> int:
    return _report(command, RETITLE)


def link(command: CommandLine) -> int:
    written, is_off = command.options.pull_request, command.options.off
    if is_off and written is not None:
        raise UsageError("Give a pull request or --off, not both.")
    return _report(command, LINK, **({"pullRequest": written} if is_off or written is not None else {}))


def summary(command: CommandLine) -> int:
    return _report(command, SUMMARY)


def _report(command: CommandLine, method: str, **params: Any) -> int:
    result = command.call(method, **command.caller(), session=command.options.id, **params)
    command.report(result, result["text"])
    return 0
