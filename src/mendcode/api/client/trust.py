"""The result of `trust.status` in words, for the command line and the terminal alike."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

STATES = {
    "trusted": "is trusted",
    "untrusted": "is not trusted",
    "changed": "has changed its settings since you trusted it, so it is not trusted",
}
MEANING = (
    "Trust lets the project run programs: its hooks and git's, its extensions and views, its MCP servers "
    "and its commands' shell lines. "
    "Its settings can allow commands and choose where your keys are sent."
)
_LISTED, _NAMED_IN_A_FOLDER = 10, 2


def brought(status: Mapping[str, Any]) -> list[str]:
    if not (files := status["files"]):
        return ["It brings no settings of its own."]
    changed = f"New or changed: {_named(status['changed'])}. " * bool(status["changed"])
    lines = [f"{changed}It brings {_named(files)}.", *_lines(status["settings"], "  ")]
    for name, values in status["contents"].items():
        lines += [f"{name}:", *_lines(values, "  ")]
    return lines


def _named(files: Sequence[str]) -> str:
    """Files of settings come first, and a folder of many is only counted, so that nothing hides behind commands."""
    folders: dict[PurePath, list[str]] = {}
    for path in sorted(map(PurePath, files), key=lambda path: len(path.parts) > 2):
        folders.setdefault(PurePath(*path.parts[:2]), []).append(path.as_posix())
    names = [
        name
        for folder, inside in folders.items()
        for name in (inside if len(inside) <= _NAMED_IN_A_FOLDER else [f"{len(inside)} files in {folder.as_posix()}"])
    ]
    return ", ".join(names[:_LISTED]) + f" and {len(names) - _LISTED} more" * (len(names) > _LISTED)


def _lines(values: Mapping[str, Any], prefix: str) -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _lines(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name} = {json.dumps(value, ensure_ascii=False)}"
