"""A server's answers as short text for the model."""

import contextlib
import functools
from pathlib import Path
from typing import Any, NamedTuple

from mendcode.api.daemon import Context, UserError
from mendcode.features.lsp.server import MAX_FILE_BYTES
from mendcode.features.lsp.wire import document_text, path_of
from mendcode.system.files import read_limited
from mendcode.system.paths import real
from mendcode.system.secrets import Mask
from mendcode.system.text import clip, counted, one_line, printable

MAX_ROWS = 100
_MAX_HOVER_BYTES = 4000
_SEVERITIES = {1: "error", 2: "warning", 3: "note", 4: "hint"}


class Location(NamedTuple):
    name: str
    line: int
    path: Path | None


def locations(context: Context, answer: Any) -> tuple[list[Location], int]:
    """Those that may be read, in order, and the number of the others. Slow: call it in a thread."""

    @functools.cache
    def file_of(uri: str) -> tuple[str, Path | None] | None:
        if not (path := path_of(uri)):
            return uri, None
        return (context.workspace.shown(path), path) if context.may_read(path := real(path)) else None

    spots = {
        (each["targetUri"], each["targetSelectionRange"]["start"]["line"])
        if "targetUri" in each
        else (each["uri"], each["range"]["start"]["line"])
        for each in ([answer] if isinstance(answer, dict) else answer or [])
    }
    found = [Location(file[0], line + 1, file[1]) for uri, line in spots if (file := file_of(uri))]
    return sorted(set(found), key=lambda each: each[:2]), len(spots) - len(found)


def location_rows(context: Context, mask: Mask, answer: Any, if_none: str) -> str:
    """A line is quoted only from the project: reading anywhere else may need the user's approval."""

    @functools.cache
    def source(path: Path | None) -> tuple[list[str], Mask]:
        with contextlib.suppress(OSError, UserError):
            if path and path.is_relative_to(context.workspace.project):
                data = read_limited(path, MAX_FILE_BYTES)
                return document_text(data).split("\n"), mask.knowing(data)
        return [], mask

    found, withheld = locations(context, answer)
    rows = []
    for name, line, path in found[:MAX_ROWS]:
        lines, file_mask = source(path)
        quoted = one_line(file_mask(lines[line - 1]), 160) if 0 < line <= len(lines) else ""
        rows.append(f"{name}:{line}: {quoted}" if quoted else f"{name}:{line}")
    notes = [f"[Left out: {counted(withheld, 'place')} in files that you may not read.]"] * bool(withheld)
    return "\n".join([*rows, *_cap_note(len(found)), *notes]) or if_none


def diagnostic_rows(mask: Mask, name: str, diagnostics: list[Any]) -> str:
    """The gravest come first, so that the cap takes hints and not errors."""
    ordered = sorted(diagnostics, key=lambda each: (each.get("severity") or 1, each["range"]["start"]["line"]))
    rows = [
        f"{name}:{each['range']['start']['line'] + 1}: {_SEVERITIES[each.get('severity') or 1]}: "
        + one_line(mask(each["message"]), 400)
        + (f" [{one_line(str(each['code']), 60)}]" if each.get("code") is not None else "")
        for each in ordered[:MAX_ROWS]
    ]
    return "\n".join([*rows, *_cap_note(len(ordered))]) or f"No problems in {name}."


def hover_text(mask: Mask, answer: Any) -> str:
    contents = answer["contents"] if answer else []
    pieces = contents if isinstance(contents, list) else [contents]
    text = "\n\n".join(each if isinstance(each, str) else each["value"] for each in pieces)
    return clip(mask(printable(text)).strip(), _MAX_HOVER_BYTES)


def _cap_note(count: int) -> list[str]:
    return [f"[Showing {MAX_ROWS} of {count:,}.]"] * (count > MAX_ROWS)
