"""What is at a path, as text to show. Every function blocks."""

import codecs
import contextlib
import itertools
import os
from pathlib import Path
from typing import BinaryIO

from mendcode.api.daemon import UserError, Workspace
from mendcode.features.file_viewer import marks
from mendcode.features.file_viewer.contract import Content
from mendcode.system.errors import NotFoundError
from mendcode.system.files import open_regular
from mendcode.system.folder_stamps import STAMPED
from mendcode.system.git import spelled
from mendcode.system.images import is_image
from mendcode.system.text import byte_size, counted

MAX_BYTES = 4 << 20  # of one part
MAX_LINES = 100_000
MAX_SKIPPED_BYTES = 1 << 30
MAX_ENTRIES = 20_000
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def stamp_of(path: Path, workspace: Workspace) -> str:
    try:
        return repr((STAMPED(path.stat()), marks.stamp_of(path, workspace)))
    except (FileNotFoundError, NotADirectoryError):
        raise NotFoundError(f"{spelled(workspace.shown(path))} does not exist.") from None


def content(path: Path, stamp: str, first: int, workspace: Workspace) -> Content:
    found = Content(
        path=spelled(path.as_posix()), name=spelled(workspace.shown(path)), stamp=stamp, kind="other", text="",
        first=1, has_more=False, notes=[], changes=[],
    )  # fmt: skip
    if path.is_dir():
        _list(path, found)
        return found
    with open_regular(path) as file:
        size, head = os.fstat(file.fileno()).st_size, file.read(8192)
        encoding = _UTF16.get(head[:2], "utf-8")
        file.seek(0)
        if is_image(head):
            found["text"] = f"{_image(file)}, {byte_size(size)}."
        elif b"\0" in head and encoding == "utf-8":
            found["text"] = f"A binary file, {byte_size(size)}."
        else:
            _decode(file, encoding, first, found)
            found["notes"] += [f"part of {byte_size(size)}"] * (found["has_more"] or first > 1)
    if found["kind"] == "text" and size <= MAX_BYTES:
        found["changes"] = marks.changes(path, found["text"].count("\n") + first, workspace)
    return found


def _list(path: Path, found: Content) -> None:
    with os.scandir(path) as scanned:
        entries = [(not os.path.isdir(each), each.name) for each in itertools.islice(scanned, MAX_ENTRIES + 1)]
    entries.sort(key=lambda entry: (entry[0], entry[1].lower()))
    names = [spelled(name) + "/" * (not is_file) for is_file, name in entries[:MAX_ENTRIES]]
    found["kind"], found["text"] = "folder", "\n".join(["../", *names])
    found["name"] = found["name"].rstrip("/") + "/"
    found["notes"] = [
        f"only {MAX_ENTRIES:,} of its items" if len(entries) > MAX_ENTRIES else counted(len(names), "item")
    ]


def _image(file: BinaryIO) -> str:
    from PIL import Image

    with contextlib.suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        image = Image.open(file, formats=["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF"])  # reads only the header
        return f"A {image.format} image, {image.width} by {image.height} pixels"
    return "An image that cannot be read"


def _decode(file: BinaryIO, encoding: str, first: int, found: Content) -> None:
    if first > 1 and encoding != "utf-8":
        raise UserError(f"Only the start of a UTF-16 file this large can be shown. Convert {found['name']} with iconv.")
    _skip_lines(file, first - 1, found["name"])
    data, has_more = file.read(MAX_BYTES), bool(file.read(1))
    text = codecs.getincrementaldecoder(encoding)("replace").decode(data, final=not has_more).removeprefix("\ufeff")
    notes = {
        "UTF-16": encoding != "utf-8",
        "not UTF-8": encoding == "utf-8" and "\ufffd" in text and "\ufffd".encode() not in data,
        "CRLF": "\r\n" in text,
    }
    lines = text.replace("\r\n", "\n").split("\n", MAX_LINES)
    if len(lines) > 1 and (has_more or len(lines) > MAX_LINES or not lines[-1]):
        has_more = bool(lines.pop()) or has_more
    found["kind"], found["text"], found["first"], found["has_more"] = "text", "\n".join(lines), first, has_more
    found["notes"] = [note for note, applies in (notes | {"empty": not text}).items() if applies]


def _skip_lines(file: BinaryIO, count: int, name: str) -> None:
    left = count
    while left:
        if file.tell() >= MAX_SKIPPED_BYTES:
            raise UserError(f"That line is past the first {byte_size(MAX_SKIPPED_BYTES)} of {name}. Use a pager.")
        if not (block := file.read(1 << 20)):
            raise UserError(f"{name} has only {counted(count - left, 'line')}.")
        if (ends := block.count(b"\n")) >= left:
            file.seek(-len(block.split(b"\n", left)[-1]), os.SEEK_CUR)
        left -= min(left, ends)
