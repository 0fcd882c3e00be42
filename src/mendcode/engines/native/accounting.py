"""What a request used, cost and saved."""

from typing import Any

from mendcode.api.daemon.models import ModelRequest, Reply
from mendcode.engines.native.cache import is_long
from mendcode.engines.native.estimates import tokens_in_blocks
from mendcode.engines.native.known_models import cost

_ORDINARY_TIERS = ("default", "standard")


def accounted(request: ModelRequest, estimate: int, reply: Reply) -> dict[str, Any]:
    """The `model`, `usage`, `savedUsd` and `leastUsd` of the event that records it."""
    usage = {key: count for key, count in reply.usage.items() if count}
    # Zero means that the server did not count.
    if "inputTokens" not in usage:
        usage |= {"inputTokens": estimate, "estimatedSteps": 1}
    if "outputTokens" not in usage:
        usage |= {"outputTokens": tokens_in_blocks(reply.blocks), "estimatedSteps": 1}
    fields: dict[str, Any] = {"model": request.model.name, "usage": usage}
    price, uncached = request.model.profile.get("price", {}), usage | {"cacheReadTokens": 0, "cacheWriteTokens": 0}
    is_fast = request.is_fast and reply.tier not in _ORDINARY_TIERS
    if (dollars := cost(usage, price, is_fast=is_fast, is_long=is_long(request))) is not None:
        usage["costUsd"] = dollars
        if saved := round((cost(uncached, price, is_fast=is_fast) or 0) - dollars, 8):
            fields["savedUsd"] = saved  # negative while writing to the cache has not yet paid off
    elif least := cost(usage, price, is_long=is_long(request)):  # only the faster tier's surcharge is unknown
        fields["leastUsd"] = least
    return fields
