"""What the command line and the terminal both say of hidden values."""

from collections.abc import Mapping
from typing import Any

SCOPES = {"project": "this project", "session": "this session", "global": "every project"}


def remark(row: Mapping[str, Any]) -> str:
    if row["overridden"]:
        return "a narrower one wins"
    return "withheld from commands, unless shell.passEnv names it" if row["withheld"] else ""


def stored(result: Mapping[str, Any]) -> str:
    return f"Stored {', '.join(result['stored'])} for {SCOPES[result['scope']]}."
