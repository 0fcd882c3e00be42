"""The line that a result gets, and how often."""

import dataclasses
import time
from collections.abc import Collection, Sequence
from pathlib import Path

import anyio.to_thread

from mendcode.api.daemon import Context, Effects, ToolResult
from mendcode.features.one_tree.mentions import mentioned
from mendcode.system.text import one_line

_AGAIN_SECONDS = 10 * 60  # by then the first line is far back, or compacted away
_MOST_NAMED = 5
_LEAVE = "Leave that work alone: do not edit, revert, fix or commit it unless the user asks you to."
_KEEP = "You have now changed that work too. Keep what the other session wrote, and tell the user of the overlap."
_NO_MARKUP = str.maketrans('"<>[]', "'‹›()")


class _Told:
    def __init__(self) -> None:
        self.at: dict[tuple[Path, bool], float] = {}  # by the file, and whether this session had just written it


async def advised(
    context: Context,
    effects: Effects,
    result: ToolResult,
    foreign: Sequence[tuple[Path, str, float]],
    written: Collection[Path],
    *,
    since: float,
) -> ToolResult | None:
    workspace, told, now = context.workspace, context.fold(_Told), time.time()
    told.at = {key: at for key, at in told.at.items() if now - at < _AGAIN_SECONDS}
    writers = {path: writer for path, writer, _ in sorted(foreign, key=lambda write: write[2])}  # the latest wins
    folders = [Path(effects.directory or workspace.directory), workspace.project]
    printed = await anyio.to_thread.run_sync(mentioned, result.text, writers, folders, workspace.project)
    named = dict.fromkeys([*written, *effects.writes, *effects.reads, *printed])
    # Writing a file is news even to a model that was told when it read it, but not the other way round.
    if not (paths := [path for path in named if path in writers and (path, path in written) not in told.at]):
        return None
    by_writer: dict[str, list[str]] = {}
    for path in paths[:_MOST_NAMED]:
        told.at[path, False] = told.at[path, path in written] = now
        by_writer.setdefault(writers[path], []).append(one_line(workspace.shown(path), 200))
    titles = {session.id: session.title for session in context.sessions(since)}
    whose = [f"{', '.join(names)} (session {each}{_titled(titles.get(each, ''))})" for each, names in by_writer.items()]
    if more := paths[_MOST_NAMED:]:
        whose.append(f"and {len(more)} more of these files")
    advice = _KEEP if paths[0] in written else _LEAVE
    line = f"[Another session changed this in the last 30 minutes: {'; '.join(whose)}. {advice}]"
    return dataclasses.replace(result, text=f"{result.text.rstrip(chr(10))}\n{line}")


def _titled(title: str) -> str:
    """Another model may have written it, so it gets no way out of its quotes."""
    return f', titled "{one_line(title, 60).translate(_NO_MARKUP)}"' if title else ""
