"""What a server gave, as a tool's result."""

import base64
import contextlib
import os
from collections.abc import Mapping
from typing import Any

import anyio.to_thread

from mendcode.api.daemon import Context, Picture, ToolResult, UserError
from mendcode.system import sealed
from mendcode.system.secrets import MASK, Mask
from mendcode.system.text import clip

MAX_BYTES = 48 << 10


async def result_of(context: Context, given: Mapping[str, Any]) -> ToolResult:
    # The session's mask passes over a key that could be a word, but a server that was given one may repeat it.
    keys = Mask({value: mark for value, mark in context.secrets.markers.items() if mark == MASK}, shapes=False)
    mask, is_long = context.mask, len(given["text"].encode()) > MAX_BYTES

    def masked() -> str:
        return keys(mask(given["text"]))

    text = await anyio.to_thread.run_sync(masked) if is_long else masked()
    if is_long:
        whole, text = text.encode(), clip(text, MAX_BYTES)
        with contextlib.suppress(OSError, UserError):  # on a full disk, the start and the end still reach the model
            path = context.scratch() / f"output-{os.urandom(4).hex()}.txt"
            await anyio.to_thread.run_sync(sealed.append, context.workspace.data, path, whole)
            text += f"\n[The whole result is in {path}]"
    pictures = tuple(Picture(each["name"], base64.b64decode(each["data"])) for each in given["images"])
    return ToolResult(text if text.strip() else "(no output)", given["isError"], pictures)
