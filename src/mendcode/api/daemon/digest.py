"""An account of a conversation that is made without a model."""

from mendcode.api.daemon.context import Log
from mendcode.protocol.events import Event, message_text
from mendcode.system.text import clip, one_line

_STEP_WIDTH = 160
_SAID_BYTES = 600


async def latest_steps(log: Log, most_bytes: int, after: int = 0) -> str:
    """What the agent last said and did, oldest first, one call a line."""
    lines: list[str] = []
    async for event in log.newest("assistant.message", "tool.finished"):
        line = "" if "within" in event else _step(event)
        if event["seq"] <= after or (most_bytes := most_bytes - len(line.encode()) - 1) < 0:
            break
        lines += [line] if line else []
    return "\n".join(reversed(lines))


def _step(event: Event) -> str:
    if event["type"] == "assistant.message":
        said = message_text(event["blocks"]).strip()
        return said and f"- Said: {' '.join(clip(said, _SAID_BYTES).split())}"
    call = one_line(f"{event['name']} {event.get('summary', '')}", _STEP_WIDTH)
    problem = f" (failed: {one_line(event['text'].rstrip().rpartition(chr(10))[2], 100)})" if "error" in event else ""
    return f"- #{event['seq']} {call}{problem}"
