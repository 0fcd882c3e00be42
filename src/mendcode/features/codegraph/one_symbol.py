"""`read` with a path such as `src/parser.py:Parser.parse`. It needs no index, so it never waits for one."""

from typing import Any

import anyio.to_thread

from mendcode.api.daemon import Context, hooks
from mendcode.features.codegraph.languages import language_of
from mendcode.features.codegraph.project import check
from mendcode.features.codegraph.sources import MAX_FILE_BYTES
from mendcode.system.files import read_limited


async def as_lines(context: Context, call: hooks.ToolCall, file: str, wanted: str) -> dict[str, Any] | None:
    """The arguments that read just that. Raises `UserError` if the file has no such symbol."""
    workspace = context.workspace
    path = workspace.resolve(file)
    if call.effects.reads[0].exists() or not language_of(file) or not path.is_file():
        return None
    if not path.is_relative_to(workspace.project) or not context.may_read(path):
        return {"path": file}  # it is not looked into before the user is asked
    data = await anyio.to_thread.run_sync(read_limited, path, MAX_FILE_BYTES)
    first, last = await check(context, "span", file=file, text=data.decode("latin-1"), wanted=wanted)
    return {"path": file, "offset": first, "limit": last - first + 1}
