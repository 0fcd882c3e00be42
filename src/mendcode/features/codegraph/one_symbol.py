"""`read` with a path such as `src/parser.py:Parser.parse`. It needs no index, so it never waits for one."""

from pathlib import Path
from typing import Any

import anyio.to_thread

from mendcode.api.daemon import Context, UserError, hooks
from mendcode.features.codegraph.languages import language_of
from mendcode.features.codegraph.names import within
from mendcode.features.codegraph.reading.extraction import extract
from mendcode.features.codegraph.sources import MAX_FILE_BYTES, as_source
from mendcode.system.errors import suggestion
from mendcode.system.files import read_limited

_COMMENTS = (b"//", b"/*", b"*", b"#", b"@", b"[")  # and attributes


async def as_lines(context: Context, call: hooks.ToolCall, file: str, wanted: str) -> dict[str, Any] | None:
    """The arguments that read just that. Raises `UserError` if the file has no such symbol."""
    workspace = context.workspace
    path = workspace.resolve(file)
    if call.effects.reads[0].exists() or not language_of(file) or not path.is_file():
        return None
    if not path.is_relative_to(workspace.project) or not context.may_read(path):
        return {"path": file}  # it is not looked into before the user is asked
    first, last = await anyio.to_thread.run_sync(_span, path, file, wanted)
    return {"path": file, "offset": first, "limit": last - first + 1}


def _span(path: Path, file: str, wanted: str) -> tuple[int, int]:
    """From the comment above it to its end. Overloads are read together."""
    first, _, last = wanted.partition("-")
    if first.isdecimal() and last.isdecimal() and len(wanted) < 20 and 0 < int(first) <= int(last):
        return int(first), int(last)
    language, source = language_of(file), as_source(read_limited(path, MAX_FILE_BYTES))
    assert language
    symbols = extract(language, path.name, source).symbols
    if not (found := within(symbols, wanted, file)):
        known = [name for each in symbols for name in (each.name, each.qualified)]
        raise UserError(f"{file} has no symbol {wanted[:200]}.{suggestion(wanted, known)}")
    if len({each.key for each in found}) > 1:
        listed = ", ".join(f"{each.qualified} at line {each.line}" for each in found[:10])
        raise UserError(f"{file} has several: {listed}. Give one's whole name, or its line.")
    start, lines = min(each.first for each in found), source.split(b"\n")
    while start > 1 and lines[start - 2].lstrip().startswith(_COMMENTS):
        start -= 1
    return start, max(each.last for each in found)
