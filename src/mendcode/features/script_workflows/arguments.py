"""A script's arguments, as people type them."""

import json
from collections.abc import Iterable
from typing import Any

from mendcode.system.errors import UsageError


def args_of(words: Iterable[str], written: str | None = None) -> dict[str, Any]:
    """From `NAME=VALUE` words, on top of a JSON object."""
    args = _json(written, "--args") if written is not None else {}
    if not isinstance(args, dict):
        raise UsageError("""--args takes a JSON object, such as '{"folder": "src"}'.""")
    for word in words:
        name, has_value, value = word.partition("=")
        if not (name and has_value):
            raise UsageError(f"{word[:60]!r} is not NAME=VALUE. Put quotes around a whole argument that has spaces.")
        args[name] = _value(value)
    return args


def _value(text: str) -> Any:
    """Text stays text unless it is just how JSON writes something else, so 1.10 and 007 keep their digits."""
    try:
        value = _json(text, "")
    except UsageError:
        return text
    is_exact = json.dumps(value) == text and not (isinstance(value, int) and abs(value) >= 2**53)
    return value if is_exact or isinstance(value, list | dict) else text


def _json(text: str, option: str) -> Any:
    try:
        json.dumps(value := json.loads(text), allow_nan=False)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{option} is not JSON: {error}.") from None
    return value
