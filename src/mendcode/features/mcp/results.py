"""What a server gave, as a tool's result."""

import base64
import contextlib
import os
from collections.abc import Callable, Mapping
from typing import Any

import anyio.to_thread

from mendcode.api.daemon import Context, Picture, Place, ToolResult, UserError
from mendcode.system import sealed
from mendcode.system.secrets import MASK, Mask
from mendcode.system.text import clip

MAX_BYTES = 48 << 10


def masker(place: Place) -> Callable[[str], str]:
    """The session's mask passes over a key that could be a word, but a server that was given one may repeat it."""
    usual = place.mask
    keys = Mask({value: mark for value, mark in place.secrets.markers.items() if mark == MASK}, shapes=False)
    return lambda text: keys(usual(text))


async def result_of(context: Context, given: Mapping[str, Any]) -> ToolResult:
    mask, is_long = masker(context), len(given["text"].encode()) > MAX_BYTES
    text = await anyio.to_thread.run_sync(mask, given["text"]) if is_long else mask(given["text"])
    if is_long and not context.outer_call:
        whole, text = text.encode(), clip(text, MAX_BYTES)
        with contextlib.suppress(OSError, UserError):  # on a full disk, the start and the end still reach the model
            path = context.scratch() / f"output-{os.urandom(4).hex()}.txt"
            await anyio.to_thread.run_sync(sealed.append, context.workspace.data, path, whole)
            text += f"\n[The whole result is in {path}]"
    pictures = tuple(Picture(each["name"], base64.b64decode(each["data"])) for each in given["images"])
    return ToolResult(text if text.strip() else "(no output)", given["isError"], pictures)
