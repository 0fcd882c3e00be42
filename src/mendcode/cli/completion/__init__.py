"""`mendcode completion`. A script is a table made from the catalog, and the shell's own code that reads it."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mendcode.cli.completion.table import Table, build_table
from mendcode.cli.invocation import Invocation
from mendcode.system.errors import UsageError, UserError
from mendcode.system.text import one_line

_NEWEST = {"limit": 200}
_ANSWER_SECONDS = 2


def completion(invocation: Invocation) -> int:
    shell = invocation.options.shell
    if invocation.options.sessions:
        rows = {each["id"]: one_line(each["title"] or "(untitled)", 60) for each in _sessions(invocation)}
        invocation.report(rows, "\n".join(f"{session}\t{title}" for session, title in rows.items()))
    elif shell:
        table = build_table(invocation.catalog)
        lookup = _fish_lookup(table) if shell == "fish" else _sh_lookup(table) + "\n" + _source("walk.sh")
        script = _source(f"complete.{shell}").replace("# LOOKUP\n", lookup)
        invocation.report({"shell": shell, "script": script}, script.rstrip())
    else:
        raise UsageError("Name the shell: `mendcode completion bash`, zsh or fish.")
    return 0


def _sessions(invocation: Invocation) -> Any:
    """A press of Tab must not make a data directory, replace another build's daemon, or leave one running."""
    from mendcode.cli.modes import connect
    from mendcode.protocol.rpc import PROTOCOL_VERSION
    from mendcode.system.lock import DirectoryLock

    if connection := connect(invocation):
        with contextlib.closing(connection), contextlib.suppress(UserError, TimeoutError):
            connection.call("hello", {"protocol": PROTOCOL_VERSION}, timeout=_ANSWER_SECONDS)
            return connection.call("session.list", _NEWEST, timeout=_ANSWER_SECONDS)
    elif invocation.data.database.exists() and not DirectoryLock(invocation.data.lock).is_held():
        return invocation.call("session.list", **_NEWEST)
    return []


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


def _sh_lookup(table: Table) -> str:
    cases = (f"    {_sh_quoted(key)}) found=({_joined(rows, _sh_quoted)}) ;;\n" for key, rows in table.items())
    return f"_mendcode_lookup() {{\n    case $1 in\n{''.join(cases)}    *) return 1 ;;\n    esac\n}}\n"


def _fish_lookup(table: Table) -> str:
    cases = (
        f"        case {_fish_quoted(key)}\n            printf '%s\\n' {_joined(rows, _fish_quoted)}\n"
        for key, rows in table.items()
    )
    otherwise = "        case '*'\n            return 1\n"
    return f"function __mendcode_lookup\n    switch $argv[1]\n{''.join(cases)}{otherwise}    end\nend\n"


def _joined(rows: list[str], quoted: Callable[[str], str]) -> str:
    return " ".join(map(quoted, rows))


def _sh_quoted(text: str) -> str:
    """Always in quotes: `shlex.quote` leaves a keyword such as `done` bare."""
    return "'" + text.replace("'", "'\"'\"'") + "'"


def _fish_quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
