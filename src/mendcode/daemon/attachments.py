"""Files and images on their way into the log."""

import base64
from collections.abc import Sequence

import anyio.to_thread

from mendcode.api.daemon import Picture
from mendcode.protocol.blobs import blob_name
from mendcode.protocol.events import Event
from mendcode.protocol.limits import MAX_ATTACHMENTS, MAX_PROMPT_BYTES
from mendcode.protocol.methods import Attachment
from mendcode.system.errors import UsageError
from mendcode.system.images import fit_image, is_image
from mendcode.system.secrets import Mask
from mendcode.system.text import byte_size, one_line, scrub


async def store_picture(picture: Picture) -> tuple[Event, bytes]:
    """The entry for an event's `attachments`, and the blob that it names."""
    data, media_type = await anyio.to_thread.run_sync(fit_image, picture.data, picture.name)
    return {"name": picture.name, "mediaType": media_type, "blob": blob_name(data)}, data


async def accept(text: str, attachments: Sequence[Attachment]) -> list[tuple[Event, bytes]]:
    """Check a prompt against the limits, and make its attachments ready to store."""
    if not text.strip() and not attachments:
        raise UsageError("The prompt is empty.")
    if len(attachments) > MAX_ATTACHMENTS:
        raise UsageError(f"A prompt can have at most {MAX_ATTACHMENTS} attachments.")
    accepted, text_bytes = [], len(scrub(text).encode())
    for attachment in attachments:
        name = one_line(attachment["name"], 300)
        try:
            data = base64.b64decode(attachment["data"], validate=True)
        except ValueError:
            raise UsageError(f"The data of {name} is not base64.") from None
        if is_image(data):
            accepted.append(await store_picture(Picture(name, data)))
        elif b"\0" in data or data.startswith(b"%PDF-"):
            raise UsageError(f"{name} is neither UTF-8 text nor an image (PNG, JPEG, GIF, WebP, BMP or TIFF).")
        else:
            data = data.decode("utf-8-sig", "replace").replace("\r\n", "\n").encode()
            text_bytes += len(data)
            accepted.append(({"name": name, "mediaType": "text/plain", "blob": blob_name(data)}, data))
    if text_bytes > MAX_PROMPT_BYTES:
        raise UsageError(
            f"The prompt and its text files come to more than {byte_size(MAX_PROMPT_BYTES)}. "
            "Name the file in the prompt instead, and the model will read the parts it needs."
        )
    return accepted


def masked(entry: Event, data: bytes, mask: Mask) -> tuple[Event, bytes]:
    if entry["mediaType"] != "text/plain":
        return entry, data
    data = mask(data.decode()).encode()
    return entry | {"blob": blob_name(data)}, data
