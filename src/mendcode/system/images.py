"""Fitting an image to what every model API accepts."""

from __future__ import annotations

import contextlib
import io
import re
import struct
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from PIL import Image

MAX_SOURCE_BYTES = 20 << 20
_MAX_SIDE = 2000  # Anthropic's limit once a request holds many images
_MAX_BYTES = 1 << 20
_MAX_PIXELS = 80_000_000
_SIGNATURE = re.compile(rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*", re.DOTALL)
_SENT_AS_IS = ("PNG", "JPEG", "WEBP")  # Gemini takes no GIF


def is_image(head: bytes) -> bool:
    return bool(_SIGNATURE.match(head))


@contextlib.contextmanager
def opened_image(data: bytes, name: str) -> Iterator[Image.Image]:
    """Not yet decoded. Damage that the block meets in decoding it is a `UserError` too."""
    from PIL import Image

    warnings.filterwarnings("ignore", module=r"PIL\.")  # of damaged metadata, and of sizes that are refused here
    try:
        source = Image.open(io.BytesIO(data), formats=[*_SENT_AS_IS, "GIF", "BMP", "TIFF"])
        if source.width * source.height > _MAX_PIXELS:
            raise UserError(f"{name} has more than {_MAX_PIXELS // 1_000_000} million pixels. Scale it down first.")
        yield source
    except (OSError, ValueError, SyntaxError, EOFError, IndexError, struct.error, Image.DecompressionBombError):
        raise UserError(f"{name} is not a readable image. It may be damaged; save it again as PNG.") from None


def fit_image(data: bytes, name: str) -> tuple[bytes, str]:
    """The image within the limits, and its media type. Slow: call it in a thread."""
    from PIL import Image, ImageOps

    with opened_image(data, name) as source:
        source.load()
        if source.format in _SENT_AS_IS and max(source.size) <= _MAX_SIDE and len(data) <= _MAX_BYTES:
            return data, f"image/{source.format.lower()}"
        transparent = ImageOps.exif_transpose(source).convert("RGBA")
    transparent.thumbnail((_MAX_SIDE, _MAX_SIDE))
    image = Image.new("RGB", transparent.size, "white")
    image.paste(transparent, mask=transparent)
    kind = "PNG"  # keeps a screenshot's text sharp; a photo is too large that way and becomes a JPEG
    while True:
        encoded = io.BytesIO()
        image.save(encoded, kind, quality=85)
        if encoded.tell() <= _MAX_BYTES:
            return encoded.getvalue(), f"image/{kind.lower()}"
        if kind == "JPEG":
            image.thumbnail((max(image.size) * 3 // 4,) * 2)
        kind = "JPEG"
