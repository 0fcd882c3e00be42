"""What the next request would hold, part by part."""

import json
import re
from collections import Counter

from mendcode.api.daemon import Part, Turn
from mendcode.api.daemon.models import AssistantMessage, ResultsMessage, UserMessage
from mendcode.engines.native.adjustments import learned_profile
from mendcode.engines.native.conversation import Conversation
from mendcode.engines.native.estimates import tokens_in_message, tokens_in_text
from mendcode.engines.native.models import chosen_model
from mendcode.engines.native.prefix import OWN_PARTS, TOOLS, fresh_parts
from mendcode.protocol.events import Block
from mendcode.system.text import one_line

_NOTE = re.compile(r'<note from="mendcode">\n.*?(?:\n</note>|\Z)', re.DOTALL)
_SUBJECT_WIDTH = 60


def _subject(call: Block) -> str:
    """Such as `read src/shop.py`."""
    first = next((value for value in call["arguments"].values() if isinstance(value, str)), "")
    return one_line(f"{call['name']} {first}", _SUBJECT_WIDTH)


async def contents(turn: Turn) -> list[Part]:
    """The estimates are scaled to add up to what the provider counted."""
    model, conversation = chosen_model(turn.context.workspace), Conversation()  # a running turn keeps its own
    await conversation.catch_up(turn.context.log)
    if conversation.frozen and conversation.frozen["model"] == model.name:
        prefix = {key: conversation.blob(name) for key, name in conversation.frozen["blobs"].items()}
    else:
        prefix = fresh_parts(turn, conversation, model, await turn.fragments())
    tokens = Counter({("tools", tool["name"]): tokens_in_text(str(tool)) for tool in json.loads(prefix.pop(TOOLS))})
    for key, data in prefix.items():
        name = key.partition(" #")[0]  # numbered fragments count as one
        tokens[("system", "") if key in OWN_PARTS else ("instructions", name)] += tokens_in_text(data.decode())

    history = await conversation.history(learned_profile(model, conversation.adjustments))
    size = history.size(tokens.total())
    packed = conversation.blob(conversation.compaction["blobs"]["message"]).decode() if conversation.compaction else ""
    tokens["summary", ""] = tokens_in_text(packed)
    for at, message in enumerate(history.messages()[0]):
        if isinstance(message, UserMessage):
            text = message.text if at else message.text.removeprefix(packed)
            own = tokens_in_text(_NOTE.sub("", text).strip())
            tokens["user", ""] += own
            tokens["notes", ""] += tokens_in_text("".join(_NOTE.findall(text)))
        elif isinstance(message, AssistantMessage):
            tokens["assistant", ""] += tokens_in_message(message)
            subjects = {block["id"]: _subject(block) for block in message.blocks if block["type"] == "call"}
        elif isinstance(message, ResultsMessage):
            for result in message.results:
                tokens["results", subjects[result.call]] += tokens_in_text(result.text)
    scale = size.tokens / tokens.total()
    return [Part(kind, name, round(count * scale)) for (kind, name), count in tokens.items() if count]
