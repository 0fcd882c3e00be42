"""What may be a memory, and which memories fit the model's budget."""

import re
import unicodedata
from collections.abc import Sequence

from mendcode.api.daemon import Place
from mendcode.features.memory.contract import MAX_CHARACTERS, Memory
from mendcode.system.errors import UsageError
from mendcode.system.secrets import markers_in
from mendcode.system.text import printable, scrub

_JOINERS = "\u200c\u200d"  # invisible too, but some scripts and emoji need them
_BYTES_PER_TOKEN = 4
_TAG_TOKENS = 12
_NOTE_TOKENS = 8  # one that comes in mid-session is a message of its own
_EARLIER_SHARE = 0.8


def checked(place: Place, given: str) -> str:
    """As one line in which the user can see all that the model reads."""
    if len(given) > 4 * MAX_CHARACTERS or len(text := _visible(given)) > MAX_CHARACTERS:
        raise UsageError(f"A memory is at most {MAX_CHARACTERS} characters. Keep it to one fact, or use AGENTS.md.")
    if not any(map(str.isalnum, text)):
        raise UsageError("A memory needs some words.")
    if _holds_secret(place, given) or _holds_secret(place, text):
        raise UsageError(
            "Not saved: it seems to hold a key, a password or a hidden value, and secrets are never remembered. "
            "Say where the secret is kept instead, or reword it if it holds none."
        )
    return text


def _visible(text: str) -> str:
    words = " ".join(unicodedata.normalize("NFC", printable(scrub(text).replace("\r", "\n"))).split())
    return "".join(each for each in words if each in _JOINERS or unicodedata.category(each) != "Cf").strip()


def _holds_secret(place: Place, text: str) -> bool:
    from mendcode.system.stated_secrets import stated_at

    # The second mask knows other projects' values too: a user memory goes there.
    is_known = place.mask(text) != text or place.secrets.mask(text) != text
    return is_known or bool(markers_in(text)) or stated_at(text) is not None


def is_same(one: str, other: str) -> bool:
    return re.sub(r"[.!。]+$", "", one.casefold()) == re.sub(r"[.!。]+$", "", other.casefold())


def left_out(memories: Sequence[Memory], budget: int, began: float) -> list[str]:
    """Of saved memories, given newest first.

    A share is kept for those saved since a session began, so that a save never pushes out what its model has read.
    """
    if not memories:
        return []
    import html

    earlier = [each for each in memories if each["createdAt"] <= began]
    later = [each for each in reversed(memories) if each["createdAt"] > began]
    spent, left = 0, []
    for group, most, frame in ((earlier, budget * _EARLIER_SHARE, 0), (later, budget, _NOTE_TOKENS)):
        for memory in group:
            cost = frame + _TAG_TOKENS + len(html.escape(memory["text"], quote=False).encode()) // _BYTES_PER_TOKEN
            if spent + cost <= most:
                spent += cost
            else:
                left.append(memory["id"])
    return left
