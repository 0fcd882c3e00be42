"""Names that somebody else chose, written so that none can pass for a line of the block, or for its end."""

import re

_PLAIN = re.compile(r"[\w./@+~:\[\]()-]+(?<!:)")  # or names side by side could spell "Git branch: main"


def size(text: str) -> int:
    return len(text.encode())


def spelled(name: str, limit: int = 64) -> str:
    """In about `limit` bytes at most."""
    if _PLAIN.fullmatch(name) and size(name) <= limit:
        return name
    text = ""
    for character in name:
        is_harmless = character.isprintable() and character not in '<>"\\'
        code = ord(character)
        text += character if is_harmless else f"\\x{code:02x}" if code < 256 else ascii(character)[1:-1]
        if size(text) > limit:
            return f'"{text}…"'
    return f'"{text}"'
