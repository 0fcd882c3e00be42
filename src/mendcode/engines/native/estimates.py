"""Tokens, guessed from length. Text only, and a request's without reasoning, so that it errs on the low side."""

from collections.abc import Iterable, Sequence

from mendcode.api.daemon.models import AssistantMessage, Message, ModelRequest, ResultsMessage, UserMessage
from mendcode.protocol.events import Block

CHARACTERS_PER_TOKEN = 4


def tokens_in_blocks(blocks: Iterable[Block]) -> int:
    return _tokens(sum(len(block.get("text", "")) + len(str(block.get("arguments", ""))) for block in blocks))


def tokens_in_message(message: Message) -> int:
    if isinstance(message, UserMessage):
        return _tokens(len(message.text))
    if isinstance(message, AssistantMessage):
        return tokens_in_blocks(block for block in message.blocks if block["type"] != "reasoning")
    return _tokens(sum(len(each.text) for each in message.results)) if isinstance(message, ResultsMessage) else 0


def tokens_in_prefix(system: str, tools: Sequence[object]) -> int:
    return _tokens(len(system) + len(str(tools)))


def tokens_in_request(request: ModelRequest) -> int:
    return tokens_in_prefix(request.system, request.tools) + sum(map(tokens_in_message, request.messages))


def tokens_in_text(text: str) -> int:
    return _tokens(len(text))


def _tokens(characters: int) -> int:
    return -(-characters // CHARACTERS_PER_TOKEN)
