"""`mendcode usage`."""

import contextlib
import shutil
from typing import Any

from mendcode.api.client import CommandLine
from mendcode.api.ui.rows import text_of
from mendcode.features.usage import page
from mendcode.features.usage.figures import figures_of

_NARROWEST = 30


def usage(command: CommandLine) -> int:
    options, environment = command.options, command.environment
    asked = {name: value for name in ("days", "session") if (value := getattr(options, name)) is not None}
    report, limits = command.call("usage.report", **asked), _limits(command)
    is_plain = environment.get("TERM") == "dumb" or environment.get("MENDCODE_PLAIN") == "1"
    draw, width = page.spoken if is_plain else page.drawn, max(_NARROWEST, shutil.get_terminal_size().columns - 1)
    rows = draw(figures_of(report, None, limits, environment.get("HOME")), width)
    command.report(report | {"limits": limits}, "\n".join(text_of(row).rstrip() for row in rows).strip("\n"))
    return 0


def _limits(command: CommandLine) -> list[dict[str, Any]]:
    """Only a daemon that is already running has heard of any."""
    if not (channel := command.connect(may_start=False)):
        return []
    with contextlib.closing(channel):
        return list(channel.call("limits.list"))
