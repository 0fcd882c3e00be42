"""`mendcode engine`."""

from mendcode.api.client import CommandLine
from mendcode.features.engine_choice.words import ABOUT_ACP, standing
from mendcode.system.text import one_line

_HOW = "Use one with --engine NAME, also on an existing session, or with /engine in the terminal."


def engines(command: CommandLine) -> int:
    if name := command.options.name:
        rows = command.call("engines.models", engine=name, **command.caller())
        lines = [f"{one_line(row['model'], 100):<32} {one_line(row['description'], 200)}" for row in rows]
    else:
        rows = command.call("engines.list", **command.caller())
        lines = [
            *(f"{one_line(row['name'], 60):<14} {one_line(row['label'], 60):<20} {standing(row)}" for row in rows),
            _HOW,
        ]
        lines += [] if any(":" in row["name"] for row in rows) else [ABOUT_ACP]
    command.report(rows, "\n".join(lines))
    return 0
