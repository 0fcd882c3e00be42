"""What the command line and the terminal both say of an engine."""

from collections.abc import Mapping
from typing import Any


def standing(row: Mapping[str, Any]) -> str:
    if row["problem"]:
        return "not installed"
    if row["needsFeature"]:
        return "installed, switched off"
    return "built in" if row["isBuiltIn"] else "installed, not added" if row["needsSetting"] else "installed"
