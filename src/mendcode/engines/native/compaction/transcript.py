"""A conversation as plain text, in pieces that a summariser's window can hold."""

from collections.abc import Callable, Iterator, Sequence

from mendcode.api.daemon.models import AssistantMessage, Message, ResultsMessage, UserMessage
from mendcode.system.text import clip, to_json

_MOST_CHUNKS = 8
_RESULT_BYTES = (8000, 2000, 400)
_GAP = "[Part of the conversation is left out here.]\n"


def chunks(messages: Sequence[Message], most: int, mask: Callable[[str], str]) -> list[str]:
    """Of at most `most` characters. Results are shortened first; only then is the middle left out."""
    parts = [(lead, mask(text), is_bulky) for lead, text, is_bulky in _parts(messages)]
    for result_bytes in _RESULT_BYTES:
        pieces: list[list[str]] = [[]]
        size = 0
        for lead, text, is_bulky in parts:
            line = f"{lead} {clip(text, result_bytes) if is_bulky else text}"
            line = line if len(line) <= most else clip(line, most)
            if pieces[-1] and size + len(line) > most:
                pieces.append([])
                size = 0
            pieces[-1].append(line)
            size += len(line) + 1
        if len(pieces) == 1:
            break
    texts = ["\n".join(piece) for piece in pieces]
    if len(texts) > _MOST_CHUNKS:
        first, *newest = texts[1 - _MOST_CHUNKS :]
        return [texts[0], _GAP + first, *newest]
    return texts


def _parts(messages: Sequence[Message]) -> Iterator[tuple[str, str, bool]]:
    for message in messages:
        if isinstance(message, UserMessage):
            yield "[user]", message.text, False
        elif isinstance(message, AssistantMessage):
            for block in message.blocks:
                if block["type"] == "text":
                    yield "[agent]", block["text"], False
                elif block["type"] == "call":
                    yield f"[call] {block['name']}", to_json(block["arguments"]).decode(), True
        elif isinstance(message, ResultsMessage):
            for result in message.results:
                yield "[failed]" if result.is_error else "[result]", result.text, True
