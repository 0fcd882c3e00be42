"""What the wire formats have in common."""

import json
import math
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from mendcode.api.daemon.models import Model, ModelError, OnDelta, Reply, Stop
from mendcode.protocol.events import Block, Usage, is_count

THINKING_BUDGETS = {
    "none": 0,
    "minimal": 1024,
    "low": 2048,
    "medium": 8192,
    "high": 16384,
    "xhigh": 24576,
    "max": 24576,
}

_MAX_DEPTH = 32
CUT_OFF = (
    "Not run: the reply was cut off at the output limit in the middle of this call's arguments. "
    "Send it again in smaller parts, such as a short file followed by edits."
)


class Post(NamedTuple):
    url: str
    headers: dict[str, str]
    body: dict[str, Any]  # all but the conversation
    history: str  # the array in the body that the conversation's entries are added to


class BaseDecoder:
    """Takes a stream's events one at a time. Servers deviate, so it reads what it needs and ignores the rest."""

    def __init__(self, model: Model, on_delta: OnDelta) -> None:
        self.model = model
        self.on_delta = on_delta
        self.stop: Stop | None = None  # set once the server has said why it stopped
        self.is_done = False  # nothing more will come
        self.usage: Usage = {}
        self.tier: str | None = None

    def feed(self, event: dict[str, Any]) -> None:
        raise NotImplementedError

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def continuation(self) -> dict[str, Any] | None:
        """Fields with which to repeat the request, when the reply goes on in another stream."""
        return None

    def reply(self) -> Reply:
        if self.stop is None and self.model.profile.get("requireFinishReason", True):
            raise ModelError("transient", f"The stream from {self.model.name} ended before the reply was complete.")
        return Reply(self.blocks(), self.stop or "end", self.usage, self.tier)


def bearer(model: Model) -> dict[str, str]:
    return {"authorization": f"Bearer {model.key}"} if model.key else {}


def counts(**found: Any) -> Usage:
    return {key: value for key, value in found.items() if type(value) is int and value and is_count(value)}


def arguments_text(call: Block) -> str:
    return json.dumps(call["arguments"], ensure_ascii=False, separators=(",", ":"))


def call_block(
    name: str | None, arguments: Any, wire_id: Any, *, may_be_cut: bool = False, echo: Mapping[str, Any] | None = None
) -> Block:
    """A call that is always safe to replay. Broken arguments become an empty object and a `problem`."""
    # Nine letters and digits are the one form of id that every provider accepts.
    block: Block = {"type": "call", "id": os.urandom(5).hex()[:9], "name": _valid_name(name), "arguments": {}}
    if wire_id:
        block["wireId"] = str(wire_id)
    if echo:
        block["echo"] = dict(echo)
    text = arguments if isinstance(arguments, str) else "" if arguments is None else json.dumps(arguments)
    try:
        parsed = json.loads(text, strict=False) if text.strip() or may_be_cut else {}
        _check_replayable(parsed)
    except json.JSONDecodeError as error:
        # Some servers report a cut as a normal stop; then JSON that simply ends is the only sign.
        ends_early = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        block["problem"] = (
            CUT_OFF if may_be_cut or ends_early else f"Not run: the arguments are invalid JSON ({error})."
        )
    except (ValueError, RecursionError):
        block["problem"] = "Not run: the arguments are invalid JSON."
    else:
        if isinstance(parsed, dict):
            block["arguments"] = parsed
        else:
            block["problem"] = "Not run: the arguments must be a JSON object."
    return block


def _check_replayable(value: Any, depth: int = 0) -> None:
    if depth > _MAX_DEPTH or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_replayable(inner, depth + 1)


def _valid_name(name: str | None) -> str:
    cleaned = re.sub(r"[^A-Za-z0-9_-]", "_", str(name or "unnamed").strip())
    return (cleaned if re.match("[A-Za-z_]", cleaned) else f"_{cleaned}")[:64]
