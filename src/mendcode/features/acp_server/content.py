"""An editor's content blocks as a prompt's text and attachments."""

import base64
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from mendcode.features.acp_server.params import Block, Contents
from mendcode.protocol.limits import MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS
from mendcode.protocol.methods import Attachment
from mendcode.system.errors import UsageError
from mendcode.system.mentioned import first_readable
from mendcode.system.text import byte_size, scrub

_FILE = re.compile(r"(?is)file://(?:localhost)?(/[^?#]*)(?:\?[^#]*)?(?:#(?:L(\d+)(?:[-:]L?(\d+))?\Z)?.*)?")
_DRIVE = re.compile(r"\A/(?=[A-Za-z]:)")


class Message(NamedTuple):
    text: str
    attachments: list[Attachment]


def message_of(blocks: Sequence[Block], cwd: str) -> Message:
    text, given, linked, follows_text = "", list[Attachment](), list[str](), False
    for block in blocks:
        if block["type"] == "image":
            given.append({"name": f"image {len(given) + 1}", "data": block["data"]})
            continue
        if block["type"] == "text":
            part = block["text"]
        elif block["type"] == "resource":
            name = _file_name(uri := block["resource"]["uri"], cwd) or uri
            given.append({"name": name, "data": _data(block["resource"])})
            part = _mention(name)
        elif path := _file_name(block["uri"], cwd):
            linked.append(path)
            part = _mention(path)
        else:
            part = f"[{block.get('name') or block['uri']}]({block['uri']})"
        # An editor cuts a sentence in two at each mention.
        is_joined = not text or text[-1].isspace() or part[:1].isspace()
        text += ("" if is_joined else "\n\n" if follows_text and block["type"] == "text" else " ") + part
        follows_text = block["type"] == "text"
    if _size(given) > MAX_ATTACHMENT_BYTES:
        raise UsageError(f"The attachments come to more than {byte_size(MAX_ATTACHMENT_BYTES)}. Send fewer.")
    return Message(text, _with_linked(given, linked, cwd))


def _with_linked(attachments: list[Attachment], names: list[str], cwd: str) -> list[Attachment]:
    """As for `@path` in the terminal: the read rules apply, and what is too large stays a name in the text."""
    for name in names:
        has_room = len(attachments) < MAX_ATTACHMENTS and all(each["name"] != name for each in attachments)
        if has_room and (found := first_readable([name], Path(cwd), os.environ.get("HOME"))):
            mention: Attachment = {"name": name, "data": base64.b64encode(found[1]).decode(), "isMention": True}
            if _size([*attachments, mention]) <= MAX_ATTACHMENT_BYTES:
                attachments = [*attachments, mention]
    return attachments


def _size(attachments: list[Attachment]) -> int:
    return sum(len(each["data"]) for each in attachments) * 3 // 4


def _data(contents: Contents) -> str:
    if "text" in contents:
        return base64.b64encode(scrub(contents["text"]).encode()).decode()
    if "blob" not in contents:
        raise UsageError(f"The resource {contents['uri'][:200]} needs a `text` or a `blob`.")
    return contents["blob"]


def _file_name(uri: str, cwd: str) -> str | None:
    """As the terminal writes it: from the session's directory, with `:10-20` for a selection."""
    if not (match := _FILE.fullmatch(uri)):
        return None
    path = Path(_DRIVE.sub("", unquote(match[1])) if os.name == "nt" else unquote(match[1]))
    name = (path.relative_to(cwd) if path.is_relative_to(cwd) else path).as_posix()
    return f"{name}:{match[2]}-{match[3] or match[2]}" if match[2] else name


def _mention(name: str) -> str:
    return f'@"{name}"' if " " in name else f"@{name}"
