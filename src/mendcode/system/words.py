"""A command's arguments, as people type them."""

import re

_WORD = re.compile(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")


def split_words(text: str) -> list[str]:
    """Quotes around a whole word group it. Any other quote, as in `don't`, and a backslash are plain text."""
    return [double or single or bare for double, single, bare in _WORD.findall(text)]
