"""What kind of failure an agent's error is, when it gives only words."""

import re

from mendcode.api.daemon.models import Failure, ModelError
from mendcode.system.text import one_line

_KINDS: tuple[tuple[Failure, str], ...] = (
    ("usage_limit", r"usage.limit|hit your .{0,20}limit"),
    ("quota", r"insufficient.(quota|credit|balance)|credit balance|\b402\b"),
    ("auth", r"\b40[13]\b|unauthori[sz]ed|authenticat|api.key|not logged in|/login"),
    ("rate_limit", r"\b429\b|rate.limit|too many requests"),
    ("overflow", r"context.(window|length)|prompt is too long"),
    ("transient", r"\b5\d\d\b|overloaded|connection|timed? ?out|disconnected"),
)


def failure(text: str, kind: Failure | None = None, status: object = None) -> ModelError:
    words = f"{status or ''} {text[:2000]}".lower()
    kind = kind or next((kind for kind, pattern in _KINDS if re.search(pattern, words)), "rejected")
    said, reset = (
        re.search(r'"message": ?"((?:[^"\\]|\\.)+)"', text[:4000]),
        re.search(r'"resets_at": ?(\d{10})\b', text[:4000]),
    )
    text = f"{text.partition('{')[0]}{said[1]}" if said else text  # a provider's JSON, passed on whole
    return ModelError(
        kind, one_line(text, 1000) or "it failed, and did not say why", resets_at=int(reset[1]) if reset else None
    )
