"""A conversation's JSON, kept between requests, so that a step encodes only what it added."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from mendcode.api.daemon.models import AssistantMessage, Message, Model, ModelRequest
from mendcode.engines.native.cache import has_marks
from mendcode.engines.native.providers.marks import mark_ends
from mendcode.system.text import to_json

# What comes from an assistant's message onwards must not depend on the messages before it.
Entries = Callable[[Model, Sequence[Message]], list[dict[str, Any]]]


class EncodedHistory:
    def __init__(self) -> None:
        self._made_for: object = None
        self._messages: Sequence[Message] = []
        self._json = bytearray()

    def body(self, fields: dict[str, Any], name: str, entries: Entries, request: ModelRequest) -> bytes:
        """The fields as a JSON object, with the messages added to the array called `name`."""
        model, messages = request.model, request.messages
        known = len(self._messages)
        # Lists compare by identity first, so this reads no text unless the history was folded anew.
        if self._made_for != (model.api, model.profile) or messages[:known] != self._messages:
            self._made_for, self._json, known = (model.api, model.profile), bytearray(), 0
        # The newest reply may still go on, what follows it may be merged with more, and what precedes it has a mark.
        replies = (at for at in reversed(range(known, len(messages))) if isinstance(messages[at], AssistantMessage))
        settled = next(islice(replies, 1, None), known)
        self._json += _each_after_a_comma(entries(model, messages[known:settled]))
        self._messages = messages[:settled]

        if (newest := entries(model, messages[settled:])) and has_marks(request):
            mark_ends(request, newest)
        rest = _each_after_a_comma(newest)
        start = to_json({key: value for key, value in fields.items() if key != name} | {name: fields.get(name, [])})
        skip = 0 if fields.get(name) else 1  # the first comma
        parts = (memoryview(self._json)[skip:], rest) if self._json else (rest[skip:],)
        return b"".join((start.removesuffix(b"]}"), *parts, b"]}"))


def _each_after_a_comma(entries: list[dict[str, Any]]) -> bytes:
    return b"," + to_json(entries)[1:-1] if entries else b""
