"""What the command line and the terminal both say of an engine."""

from collections.abc import Mapping
from typing import Any

ABOUT_ACP = (
    "For OpenCode, Gemini CLI and other ACP agents, switch on the feature acp_registry, or use the setting `acp`."
)


def standing(row: Mapping[str, Any]) -> str:
    if row["problem"]:
        return "not installed"
    if row["needsFeature"]:
        return "installed, switched off"
    return "built in" if row["isBuiltIn"] else "installed, not added" if row["needsSetting"] else "installed"
