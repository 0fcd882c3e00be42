"""A server's content blocks, as text and images that a model can take."""

import base64
import zlib
from collections.abc import Iterable
from typing import Any

import mcp_types as types

from mendcode.system.errors import UserError
from mendcode.system.images import fit_image, is_image
from mendcode.system.text import byte_size, clip

_MAX_IMAGES = 8
_MAX_TEXT_BYTES = 4 << 20
_REFUSED_IN_PROMPTS = {"image": "an image", "audio": "audio", "resource": "a resource", "resource_link": "a resource"}


def of_call(result: types.CallToolResult) -> dict[str, Any]:
    return of_blocks(result.content) | {"isError": bool(result.is_error)}


def of_blocks(blocks: Iterable[Any]) -> dict[str, Any]:
    """Slow with images: call it in a thread."""
    images: list[dict[str, str]] = []
    text = "\n".join(_text(block, images) for block in blocks)
    return {"text": clip(text, _MAX_TEXT_BYTES), "images": images, "isError": False}


def of_prompt(result: types.GetPromptResult) -> dict[str, Any]:
    texts = []
    for message in result.messages:
        if not isinstance(content := message.content, types.TextContent):
            return {"text": "", "refused": _REFUSED_IN_PROMPTS.get(content.type, content.type)}
        texts.append(content.text if message.role == "user" else f"[The assistant:]\n{content.text}")
    return {"text": clip("\n\n".join(texts), _MAX_TEXT_BYTES), "refused": ""}


def _text(block: Any, images: list[dict[str, str]]) -> str:
    match block:
        case types.TextContent() | types.TextResourceContents():
            return block.text
        case types.EmbeddedResource():
            return f"[Resource {block.resource.uri}]\n{_text(block.resource, images)}"
        case types.ResourceLink():
            about = "; ".join(filter(None, [block.name, block.description]))
            return f"[Resource {block.uri}, for read_mcp_resource: {about}]"
        case types.BlobResourceContents():
            return _binary(block.blob, block.mime_type or "binary data", images)
    return _binary(block.data, block.mime_type, images)


def _without_damaged_notes(data: bytes) -> bytes:
    """Browsers skip a PNG's optional chunk whose checksum is wrong, so such files go unnoticed. Pillow refuses them."""
    if not data.startswith(b"\x89PNG"):
        return data
    kept, at = [data[:8]], 8
    while chunk := data[at : at + 12 + int.from_bytes(data[at : at + 4])]:
        if not chunk[4:5].islower() or zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            kept.append(chunk)
        at += len(chunk)
    return b"".join(kept)


def _binary(encoded: str, kind: str, images: list[dict[str, str]]) -> str:
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        return f"[Left out: {kind} that is not valid base64]"
    if not is_image(data):
        if kind.startswith("text/") or kind.endswith(("json", "xml")):
            return data.decode("utf-8-sig", "replace")
        return f"[Left out: {byte_size(len(data))} of {kind}, which a model cannot take]"
    if len(images) >= _MAX_IMAGES:
        return f"[Left out: an image, since a result has at most {_MAX_IMAGES}]"
    try:
        data, _ = fit_image(_without_damaged_notes(data), name := f"image {len(images) + 1}")
    except UserError:
        return "[Left out: an image that is damaged or too large]"
    images.append({"name": name, "data": base64.b64encode(data).decode()})
    return f"[{name.capitalize()}]"
