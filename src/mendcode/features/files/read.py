"""The `read` tool."""

import codecs
import dataclasses
import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import anyio.to_thread
from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Effects, Picture, Tool, ToolResult, UserError
from mendcode.api.daemon.in_view import InView
from mendcode.api.daemon.tools import MAX_NESTED_BYTES
from mendcode.features.files.changes import MAX_FILE_BYTES
from mendcode.features.files.seen import Seen
from mendcode.protocol.blobs import blob_name
from mendcode.system import sealed
from mendcode.system.data_directory import DataDirectory
from mendcode.system.errors import suggestion
from mendcode.system.files import open_regular, read_limited
from mendcode.system.images import MAX_SOURCE_BYTES, is_image
from mendcode.system.secrets import Mask
from mendcode.system.text import byte_size, counted

MAX_LINES = 2000
MAX_BYTES = 50 << 10
MAX_LINE_BYTES = 4000
MAX_SCAN_BYTES = 64 << 20
_SHORTEST_NOT_RESENT = 400


class ReadArguments(Arguments):
    path: str = Field(min_length=1)
    offset: int = Field(0, ge=0, description="First line, from 1")
    limit: int | None = Field(None, ge=1, description="Number of lines")


async def _read(context: Context, arguments: ReadArguments) -> ToolResult:
    path, seen = context.workspace.resolve(arguments.path), await Seen.of(context)
    try:
        if context.outer_call:
            return await anyio.to_thread.run_sync(_read_plainly, path, arguments, seen, context.mask)
        result = await anyio.to_thread.run_sync(_read_path, path, arguments, seen, context.workspace.data, context.mask)
    except FileNotFoundError:
        may_list = path.parent.is_relative_to(context.workspace.project) and path.parent.is_dir()
        siblings = os.listdir(path.parent)[:2000] if may_list else []
        raise UserError(f"{arguments.path} does not exist.{suggestion(path.name, siblings)}") from None
    is_worth_a_look = "files" in result.details and len(result.text) > _SHORTEST_NOT_RESENT
    return await _unless_in_view(context, arguments, result) if is_worth_a_look else result


async def _unless_in_view(context: Context, arguments: ReadArguments, result: ToolResult) -> ToolResult:
    """A model that asks again straight after being told gets the text, so it can never be stuck without it."""
    text = result.text.encode(errors="replace")
    key = blob_name(repr(result.details["files"]).encode() + text)[:16]
    same = [each for each in (await InView.of(context)).results.values() if each.details.get("read") == key]
    details = {**result.details, "read": key}
    if not same or "savedBytes" in same[-1].details:
        return dataclasses.replace(result, details=details)
    said = f"{arguments.path} has not changed since you read these lines. Use that result; if it is gone, read again."
    return ToolResult(
        said, details=details | {"savedBytes": len(text) - len(said), "brief": "Unchanged, so not sent again"}
    )


def _read_path(path: Path, arguments: ReadArguments, seen: Seen, data_directory: Path, mask: Mask) -> ToolResult:
    if path.is_dir():
        return _window(iter(_names_in(path)), arguments, "(empty directory)", is_numbered=False)
    with open_regular(path) as file:
        size, head = os.fstat(file.fileno()).st_size, file.read(8192)
        if head.startswith(sealed.MARK) and path.is_relative_to(DataDirectory(data_directory).scratch):
            return _window(_lines(io.BytesIO(b"".join(sealed.contents(data_directory, file)))), arguments, "")
        if is_image(head):
            picture = Picture(arguments.path, read_limited(path, MAX_SOURCE_BYTES))
            return ToolResult(f"The image {arguments.path} is attached.", pictures=(picture,))
        if b"\0" in head:
            kind = "UTF-16 text; convert it with iconv" if head.startswith((b"\xff\xfe", b"\xfe\xff")) else "binary"
            raise UserError(f"{arguments.path} is {kind} ({size:,} bytes).")
        if size > MAX_FILE_BYTES:  # too large to edit, so there is no need to hash it
            file.seek(0)
            return _window(_lines(file), arguments, "")
        data = head + file.read(MAX_FILE_BYTES)
    result = _window(_lines(io.BytesIO(data)), arguments, "(empty file)")
    return dataclasses.replace(result, text=mask.knowing(data)(result.text), details={"files": seen.note(path, data)})


def _read_plainly(path: Path, arguments: ReadArguments, seen: Seen, mask: Mask) -> ToolResult:
    """For a program: just the lines that it asked for, and all of them."""
    first = max(arguments.offset, 1) - 1
    wanted = slice(first, first + arguments.limit if arguments.limit else None)
    if path.is_dir():
        return ToolResult("\n".join(_names_in(path)[wanted]))
    data = read_limited(path, MAX_FILE_BYTES)
    if b"\0" in data[:8192] or is_image(data[:8192]) or data.startswith(sealed.MARK):
        raise UserError(f"{arguments.path} is not plain text, so a program cannot read it.")
    lines = b"".join(io.BytesIO(data.removeprefix(codecs.BOM_UTF8)).readlines()[wanted])
    if len(lines) > MAX_NESTED_BYTES:
        raise UserError(f"That is over {byte_size(MAX_NESTED_BYTES)} of {arguments.path}. Give an offset and a limit.")
    text = mask.knowing(data)(lines.replace(b"\r\n", b"\n").decode(errors="replace"))
    return ToolResult(text, details={"files": seen.note(path, data)})


def _names_in(folder: Path) -> list[str]:
    with os.scandir(folder) as entries:
        return sorted(entry.name + "/" * os.path.isdir(entry) for entry in entries)


def _lines(file: BinaryIO) -> Iterator[str]:
    """Only a line feed ends a line, and no more than its start is ever held."""
    if file.read(3) != codecs.BOM_UTF8:
        file.seek(0)
    scanned = 0
    while piece := file.readline(MAX_LINE_BYTES):
        line = piece.removesuffix(b"\n").removesuffix(b"\r").decode(errors="replace")
        scanned, left_out = scanned + len(piece), 0
        while not piece.endswith(b"\n") and scanned <= MAX_SCAN_BYTES and (piece := file.readline(1 << 20)):
            scanned, left_out = scanned + len(piece), left_out + len(piece.rstrip(b"\r\n"))
        if scanned > MAX_SCAN_BYTES:
            yield f"{line} [reading stops after {byte_size(MAX_SCAN_BYTES)}; use the shell for the rest]"
            return
        yield f"{line} [line cut: {left_out:,} more bytes]" if left_out else line


def _window(lines: Iterator[str], arguments: ReadArguments, if_empty: str, *, is_numbered: bool = True) -> ToolResult:
    first, most = max(arguments.offset, 1), min(arguments.limit or MAX_LINES, MAX_LINES)
    rows: list[str] = []
    size = number = 0
    for number, line in enumerate(lines, 1):
        if number < first:
            continue
        row = f"{number}\t{line}" if is_numbered else line
        if len(rows) == most or (size := size + len(row.encode(errors="replace")) + 1) > MAX_BYTES:
            rows.append(f"[There is more. Continue with offset {number}.]")
            break
        rows.append(row)
    if number and not rows:
        raise UserError(f"offset {first} is past the end: only {counted(number, 'line')} can be read.")
    return ToolResult("\n".join(rows) or if_empty)


READ = Tool(
    "read",
    f"Read a text file (up to {MAX_LINES} numbered lines at a time), view an image, or list a directory.",
    ReadArguments,
    run=_read,
    summary=lambda arguments: arguments.path + (f":{arguments.offset}" if arguments.offset > 1 else ""),
    effects=lambda context, arguments: Effects(reads=(context.workspace.resolve(arguments.path),)),
    parallel=True,
)
TOOLS = (READ,)
