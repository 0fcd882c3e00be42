"""Keeping keys out of logs and error messages."""

import re

MASK = "‹hidden›"
_MIN_LENGTH = 8  # shorter values, such as a local server's "none", are ordinary words
_LABELLED = re.compile(
    r"""(?ix)
    ( \bbearer\s+ (?=[\w.~+/=-]{16})
    | [?&] (?:api[_-]?key|key|token|access_token)=
    | \bx-(?:goog-)?api-key ["']? \s*[:=]\s* ["']?
    | ://[^/\s:@]+: (?=[^/\s@]+@)
    ) [^\s"'&@]+"""
)


class Secrets:
    """The key values seen in any session's environment. They stay in memory."""

    def __init__(self) -> None:
        self._values: frozenset[str] = frozenset()  # replaced whole, since other threads log too

    def add(self, value: str) -> None:
        if len(value := value.strip()) >= _MIN_LENGTH:
            self._values |= {value}

    def mask(self, text: str) -> str:
        for value in sorted(self._values, key=len, reverse=True):
            text = text.replace(value, MASK)
        return _LABELLED.sub(rf"\1{MASK}", text)
