"""The result of `trust.status` in words, for the command line and the terminal alike."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

STATES = {
    "trusted": "is trusted",
    "untrusted": "is not trusted",
    "changed": "has changed its settings since you trusted it, so it is not trusted",
}
MEANING = (
    "Trust lets read-only git commands run unasked and git run its hooks, and applies the project's own settings, "
    "which can run programs, allow commands and choose where your keys are sent."
)
_LISTED = 10


def brought(status: Mapping[str, Any]) -> list[str]:
    if not (files := status["files"]):
        return ["It brings no settings of its own."]
    more = f" and {len(files) - _LISTED} more" * (len(files) > _LISTED)
    lines = [f"It brings {', '.join(files[:_LISTED])}{more}.", *_lines(status["settings"], "  ")]
    for name, values in status["contents"].items():
        lines += [f"{name}:", *_lines(values, "  ")]
    return lines


def _lines(values: Mapping[str, Any], prefix: str) -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _lines(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name} = {json.dumps(value, ensure_ascii=False)}"
