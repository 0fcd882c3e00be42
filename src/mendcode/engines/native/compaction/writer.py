"""Asking a model for a summary, shown as it is written."""

import itertools
import re
import time
from typing import Literal

import anyio

from mendcode.api.daemon import Turn
from mendcode.api.daemon.models import ModelError, ModelRequest, Reply
from mendcode.engines.native.accounting import accounted
from mendcode.engines.native.estimates import tokens_in_request
from mendcode.engines.native.retries import wait_after
from mendcode.protocol.events import Event, message_text
from mendcode.system.text import scrub

_SHOW_SECONDS, _SHOWN_CHARACTERS = 0.2, 600
_RUNAWAY = 8  # times the length that was asked for
# A model may choose its own headings, or translate ours.
_HEADING = re.compile(r"^(?:#{1,4} +\w+|\*\*\w+|\W{0,8}(?:done|remaining|next)\b)", re.IGNORECASE | re.MULTILINE)


class _RanAway(Exception):
    pass


def is_summary(text: str) -> bool:
    return len({name.lower() for name in _HEADING.findall(text)}) > 1


class Writer:
    def __init__(self, turn: Turn, panel: Event, most_characters: int) -> None:
        self._turn, self._context = turn, turn.context
        self._panel = {"type": "context.compacting", **panel}
        self._most = most_characters * _RUNAWAY
        self._text, self._shown_at = "", 0.0

    def show(self) -> None:
        self._shown_at = time.monotonic()
        text = self._context.mask(scrub(self._text[-4 * _SHOWN_CHARACTERS :]))[-_SHOWN_CHARACTERS:]
        self._context.log.broadcast(self._panel | {"text": text})

    async def write(self, request: ModelRequest) -> str:
        """Empty when the model refused, or went on with the work."""
        reply, log = await self._persist(request), self._context.log
        used = accounted(request, tokens_in_request(request), reply)
        log.append({"type": "usage.added", "source": "compaction", "ofTurn": True, **used})
        text = scrub(message_text(reply.blocks)).strip()
        has_called = any(block["type"] == "call" for block in reply.blocks)
        return "" if reply.stop == "refusal" or (has_called and not is_summary(text)) else text

    async def _persist(self, request: ModelRequest) -> Reply:
        retries = self._context.workspace.settings["retries"]
        for failures in itertools.count():
            self._text = ""
            self.show()
            try:
                return await self._turn.provider(request.model.api)(self._context, request, self._on_delta)
            except _RanAway:
                break
            except ModelError as error:
                # There are other ways to get a summary, but none of them gets round throttling.
                allowed = retries if error.failure == "rate_limit" else min(retries, 1)
                if (seconds := wait_after(error, failures, allowed)) is None:
                    raise
            await anyio.sleep(seconds)
        return Reply([{"type": "text", "text": self._text}], "length", {})

    def _on_delta(self, kind: Literal["text", "reasoning"], text: str) -> None:
        if kind == "text":
            self._text += text
            if len(self._text) > self._most:
                raise _RanAway
            if time.monotonic() - self._shown_at > _SHOW_SECONDS:
                self.show()
