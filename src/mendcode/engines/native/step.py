"""One reply from the model, with the retries and adjustments that it takes to get it."""

import time
from typing import Literal

import anyio

from mendcode.api.daemon.models import ModelError, ModelRequest, Reply
from mendcode.engines.native import window
from mendcode.engines.native.accounting import accounted
from mendcode.engines.native.adjustments import adjustment_for
from mendcode.engines.native.retries import wait_after
from mendcode.engines.native.setup import Setup
from mendcode.protocol.events import Event, message_text
from mendcode.system.text import scrub

_MAX_ADJUSTMENTS = 6


class Step:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._context = setup.turn.context
        self._log = setup.turn.context.log
        self._streamed: list[str] = []
        self._half_character = ""
        self._estimate = 0  # of the request's tokens
        self._sent_at = 0.0
        # Adjustments are guesses from an error's wording. They are stored only once one has helped.
        self._trials: list[Event] = []

    async def run(self) -> Event:
        """Returns the stored reply."""
        request, reply = await self._persist()
        self._streamed = []
        for trial in self._trials:
            self._setup.conversation.cache.note(self._log.append(trial))
        if reply.stop == "refusal":
            reply = reply._replace(blocks=[{"type": "text", "text": message_text(reply.blocks)}])
        event: Event = {"type": "assistant.message", "blocks": reply.blocks, "stop": reply.stop}
        event |= accounted(request, self._estimate, reply)
        event |= {key: value for key, value in (("effort", self._setup.effort), ("fast", request.is_fast)) if value}
        stored = self._log.append(event | self._setup.conversation.cache.facts(request, event, self._sent_at))
        await window.check_reported(self._context, request.model, self._estimate, reply.usage)
        return stored

    def keep_streamed(self) -> None:
        """Call when giving up: the user has read this much, so the model must know that it said it."""
        if (text := "".join(self._streamed)).strip():
            message = {"type": "assistant.message", "model": self._setup.model.name, "stop": "interrupted"}
            self._log.append(message | {"blocks": [{"type": "text", "text": text}], "usage": {}})

    async def _persist(self) -> tuple[ModelRequest, Reply]:
        failures = 0
        while True:
            request = await self._request()
            await window.check_fit(self._context, request.model, self._estimate)
            try:
                return request, await self._attempt(request)
            except ModelError as error:
                adjustment = adjustment_for(error, request)
                if adjustment and adjustment not in self._trials and len(self._trials) < _MAX_ADJUSTMENTS:
                    self._trials.append(adjustment)
                    text, seconds = f"{error} {adjustment['text']}", 0.0
                elif (wait := wait_after(error, failures, self._context.workspace.settings["retries"])) is not None:
                    text, seconds, failures = str(error), wait, failures + 1
                else:
                    raise
            self._streamed, self._half_character = [], ""
            self._log.broadcast({"type": "model.retrying", "text": text, "seconds": seconds})
            await anyio.sleep(seconds)

    async def _request(self) -> ModelRequest:
        setup = self._setup
        messages, tokens = (await setup.conversation.history(setup.profile(self._trials), self._trials)).messages()
        self._estimate = setup.prefix.tokens + tokens
        return setup.request(messages, self._trials)

    async def _attempt(self, request: ModelRequest) -> Reply:
        self._sent_at = time.time()
        reply = await self._setup.turn.provider(request.model.api)(self._context, request, self._on_delta)
        has_content = message_text(reply.blocks).strip() or any(block["type"] == "call" for block in reply.blocks)
        if reply.stop == "end" and not has_content:
            if reply.usage:  # it is paid for all the same
                used = accounted(request, self._estimate, reply)
                self._log.append({"type": "usage.added", "source": "empty reply", "ofTurn": True, **used})
            raise ModelError("transient", f"{request.model.name} sent an empty reply.")
        return reply

    def _on_delta(self, kind: Literal["text", "reasoning"], text: str) -> None:
        # JSON lets a server split a character between two chunks.
        text, self._half_character = self._half_character + text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half_character = text[:-1], text[-1]
        if text := scrub(text):
            self._streamed += [text] if kind == "text" else []
            self._log.broadcast({"type": f"{kind}.delta", "text": text})
