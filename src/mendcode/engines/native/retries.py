"""How long to wait before a failed request is sent again."""

import random

from mendcode.api.daemon.models import ModelError

_LONGEST_WAIT_SECONDS = 120


def wait_after(error: ModelError, failures: int, retries: int) -> float | None:
    """Seconds until the next try, or None to give up."""
    allowed = {"transient": retries, "rate_limit": retries, "unreachable": min(retries, 2)}.get(error.failure, 0)
    if failures >= allowed or (error.retry_after or 0) > _LONGEST_WAIT_SECONDS:
        return None
    if error.retry_after is not None:
        return error.retry_after
    return float(min(0.5 * 2 ** min(failures, 8), 8) * random.uniform(0.75, 1))
