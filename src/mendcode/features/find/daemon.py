import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

import anyio.to_thread
from pydantic import Field

from mendcode.api.daemon import (
    Arguments,
    Context,
    Effects,
    Finding,
    Place,
    Registry,
    Tool,
    ToolResult,
    UserError,
)
from mendcode.features.find.search import MAX_COLLECTED, SECONDS, Found, Hit, search
from mendcode.system.files import read_limited
from mendcode.system.globs import Glob
from mendcode.system.secrets import Mask
from mendcode.system.text import clip

MAX_SHOWN = 200
_MAX_BYTES = 40 << 10
_MAX_CHECKED_BYTES = 1 << 20
_MAY_BE_PART_OF_KEY = re.compile(r"[A-Za-z0-9+/]{40}|long line]$")


class GlobArguments(Arguments):
    pattern: str = Field(min_length=1)
    path: str = ""


class GrepArguments(GlobArguments):
    glob: str = Field("", description="Only files like this")


def register(registry: Registry) -> None:
    about_glob = "List the files whose path matches a pattern such as *.py or src/**/*.{ts,tsx}. Skips ignored files."
    about_grep = (
        "Search files' contents with a regular expression; start it with (?i) for any case. Skips ignored files."
    )
    registry.tool(Tool("glob", about_glob, GlobArguments, _glob, _summary, _effects, parallel=True))
    registry.tool(Tool("grep", about_grep, GrepArguments, _grep, _summary, _effects, parallel=True))
    registry.check(_check_ripgrep)


def _summary(arguments: GlobArguments) -> str:
    return f"{arguments.pattern} in {arguments.path}" if arguments.path else arguments.pattern


def _effects(context: Context, arguments: GlobArguments) -> Effects:
    return Effects(reads=(context.workspace.resolve(arguments.path),))


async def _glob(context: Context, arguments: GlobArguments) -> ToolResult:
    root = context.workspace.resolve(arguments.path)
    found = await search(context, root, _relative_glob(arguments.pattern, root), None)
    rows = [context.workspace.shown(hit.path) for hit in found.hits]
    return _whole(rows, found) if context.outer_call else _result(rows, found, "No files match.")


async def _grep(context: Context, arguments: GrepArguments) -> ToolResult:
    root = context.workspace.resolve(arguments.path)
    found = await search(context, root, _relative_glob(arguments.glob or "*", root), arguments.pattern)
    shown = MAX_COLLECTED if context.outer_call else MAX_SHOWN
    texts = await anyio.to_thread.run_sync(_masked, found.hits, context.mask, shown)
    rows = [
        f"{context.workspace.shown(hit.path)}:{hit.line}:{text}" for hit, text in zip(found.hits, texts, strict=True)
    ]
    return _whole(rows, found) if context.outer_call else _result(rows, found, "No matches.")


def _masked(hits: list[Hit], mask: Mask, shown: int) -> list[str]:
    """A line of a private key, or one that was cut short, can be recognised only with the rest of its file."""
    masks: dict[Path, Mask] = {}
    for path in {hit.path for hit in hits[:shown] if _MAY_BE_PART_OF_KEY.search(hit.text)}:
        with contextlib.suppress(OSError, UserError):
            masks[path] = mask.knowing(read_limited(path, _MAX_CHECKED_BYTES))
    return [masks.get(hit.path, mask)(hit.text) for hit in hits]


def _relative_glob(pattern: str, root: Path) -> Glob:
    pattern = pattern.replace(os.sep, "/")
    if pattern.startswith(f"{root.as_posix()}/"):
        pattern = "." + pattern.removeprefix(root.as_posix())
    if pattern.startswith(("/", "~/")) or os.path.isabs(pattern) or ".." in pattern.split("/"):
        raise UserError("A glob is relative to `path`. Put the directory in `path`.")
    return Glob(pattern.removeprefix("!"), is_negated=pattern.startswith("!"))


def _result(rows: list[str], found: Found, if_none: str) -> ToolResult:
    notes = []
    if len(rows) > MAX_SHOWN:
        total = f"{len(rows):,}{' or more' if len(rows) >= MAX_COLLECTED else ''}"
        notes.append(f"[Showing {MAX_SHOWN} of {total}. Narrow the pattern or the path.]")
    if found.timed_out:
        notes.append(f"[Stopped after {SECONDS} s, so this is incomplete. Narrow the path or simplify the pattern.]")
    return ToolResult("\n".join([clip("\n".join(rows[:MAX_SHOWN]), _MAX_BYTES) or if_none, *notes]))


def _whole(rows: list[str], found: Found) -> ToolResult:
    """For a program, which would take a note for a match, and a part for all."""
    if found.timed_out or len(rows) >= MAX_COLLECTED:
        why = f"It took over {SECONDS} s" if found.timed_out else f"There are {MAX_COLLECTED:,} matches or more"
        raise UserError(f"{why}. Narrow the pattern or the path.")
    return ToolResult("\n".join(rows))


def _check_ripgrep(place: Place) -> Iterator[Finding]:
    if ripgrep := place.workspace.program("rg"):
        yield Finding("search", "ok", ripgrep)
    else:
        yield Finding("search", "warning", "rg was not found, so glob and grep use a slower walk. Install ripgrep.")
