"""A command's arguments, as people type them."""

import re

_WORD = re.compile(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")


def split_words(text: str) -> list[str]:
    """Quotes around a whole word group it. Any other quote, as in `don't`, and a backslash are plain text."""
    return [double or single or bare for double, single, bare in _WORD.findall(text)]


def join_words(words: list[str]) -> str:
    """With quotes again around those that a shell kept together."""
    marks = ("" if len(word.split()) == 1 else "'" if '"' in word else '"' for word in words)
    return " ".join(f"{mark}{word}{mark}" for mark, word in zip(marks, words, strict=True))
