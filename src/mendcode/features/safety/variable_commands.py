"""`mendcode env …`. A value is never an argument, where other users and the shell's history would see it."""

import os
import re
import sys
from pathlib import Path
from typing import Any

from mendcode.api.client import CommandLine, UserError
from mendcode.features.safety import dotenv_file
from mendcode.features.safety.variable_words import remark, stored
from mendcode.system.errors import UsageError


def _place(command: CommandLine) -> dict[str, Any]:
    return {**command.caller(), **({"session": command.options.session} if command.options.session else {})}


def _save(command: CommandLine, values: dict[str, str], *, skips_invalid: bool = False) -> int:
    scope = command.options.scope or ("session" if command.options.session else "project")
    result = command.call("env.set", **_place(command), scope=scope, values=values, skipInvalid=skips_invalid)
    for warning in result["warnings"]:
        command.tell(f"warning: {warning}")
    command.report(result, stored(result))
    return 0


def store(command: CommandLine) -> int:
    if "=" in (name := command.options.name):
        raise UsageError(
            "Give only the name. The value is read from standard input, which keeps it out of your history."
        )
    if command.can_ask:
        from getpass import getpass

        return _save(command, {name: getpass(f"Value of {name} (hidden): ")})
    try:
        value = sys.stdin.buffer.read(dotenv_file.MAX_BYTES).decode("utf-8-sig", "strict")
    except UnicodeDecodeError:
        raise UserError("The value is not UTF-8 text. Encode it first, for example with base64.") from None
    return _save(command, {name: value.replace("\r\n", "\n").removesuffix("\n")})


def list_names(command: CommandLine) -> int:
    rows = command.call("env.list", **_place(command))
    width = max((len(row["name"]) for row in rows), default=0)
    lines = [f"{row['name']:<{width}}  {row['scope']:<7}  {remark(row)}".rstrip() for row in rows]
    command.report(rows, "\n".join(lines) or "There are no hidden values here. Add one with `mendcode env set NAME`.")
    return 0


def remove(command: CommandLine) -> int:
    scope = {"scope": command.options.scope} if command.options.scope else {}
    result = command.call("env.remove", **_place(command), name=command.options.name, **scope)
    command.report(result, f"Removed {result['removed']} ({result['scope']}).")
    return 0


def import_file(command: CommandLine) -> int:
    directory, words = Path(command.caller()["cwd"]), list(command.options.words)
    names_file = words and (not re.fullmatch(r"[\w,]+", words[0]) or (directory / words[0]).is_file())
    path = directory / os.path.expanduser(words.pop(0) if names_file else ".env")
    values, warnings = dotenv_file.read(path)
    for warning in warnings:
        command.tell(f"warning: {warning}")
    named = [name for word in words for name in word.split(",") if name]
    if absent := [name for name in named if name not in values]:
        raise UserError(f"{path} has no value for {', '.join(absent)}, so nothing was imported.")
    if not (chosen := named or [name for name in values if command.confirm(f"Import {name}?")]):
        raise UserError("Nothing was imported.")
    return _save(command, {name: values[name] for name in chosen}, skips_invalid=not named)
