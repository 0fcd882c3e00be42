"""Anthropic's cache marks, which gateways also take in Chat Completions."""

from typing import Any

from mendcode.api.daemon.models import ModelRequest
from mendcode.engines.native.cache import has_marks, is_long


def mark(request: ModelRequest) -> dict[str, Any]:
    """The field that ends a cached stretch, if this request has any."""
    if not has_marks(request):
        return {}
    return {"cache_control": {"type": "ephemeral", **({"ttl": "1h"} if is_long(request) else {})}}


def mark_ends(request: ModelRequest, entries: list[dict[str, Any]]) -> None:
    """This request's end, and the last one's: a mark looks back only 20 blocks, and one step may add more."""
    replies = [at for at, entry in enumerate(entries) if entry["role"] == "assistant"]
    ends = [at - 1 for at in replies[-1:] if at] + [len(entries) - 1] * (request.cache != "read")
    for at in ends:
        if entries[at]["role"] != "assistant":
            entries[at]["content"][-1] |= mark(request)
