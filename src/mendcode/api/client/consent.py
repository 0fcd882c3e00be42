"""Showing a person a change at the command line, and having them agree to it."""

from collections.abc import Mapping, Sequence
from typing import Any

from mendcode.api.client.command_line import CommandLine
from mendcode.system.errors import UsageError
from mendcode.system.text import exact

CUT = "Its diff is too long to show. git shows it, on the branch."


def diff(files: Sequence[Mapping[str, Any]]) -> str:
    """Of files as `system.patches` describes them."""
    return "\n".join(
        f"{_heading(each)}\n{CUT if each['isCut'] else exact(each['hunks'])}".rstrip("\n") for each in files
    )


def _heading(file: Mapping[str, Any]) -> str:
    return f"=== {file['path']}" + f" ({file['note']})" * bool(file["note"])


def agrees(command: CommandLine, shown: str, question: str, option: str) -> bool:
    """Unlike `confirm`, it takes nobody's silence for a yes. The option is how a script agrees."""
    command.tell(shown)
    if not command.can_ask:
        raise UsageError(f"Nothing was changed, since nobody is here to confirm. To go ahead, add {option}")
    return command.confirm(question)
