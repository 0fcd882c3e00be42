"""The result of `trust.status` in words, for the command line and the terminal alike."""

from collections.abc import Mapping
from typing import Any

from mendcode.system.text import flattened

STATES = {
    "trusted": "is trusted",
    "untrusted": "is not trusted",
    "changed": "has changed its settings since you trusted it, so it is not trusted",
}
MEANING = (
    "Trust lets read-only git commands run unasked, and applies the project's own settings, "
    "which can allow commands and choose where your keys are sent."
)
_LISTED = 10


def brought(status: Mapping[str, Any]) -> list[str]:
    if not (files := status["files"]):
        return ["It brings no settings of its own."]
    more = f" and {len(files) - _LISTED} more" * (len(files) > _LISTED)
    return [f"It brings {', '.join(files[:_LISTED])}{more}.", *flattened(status["settings"], "  ")]
