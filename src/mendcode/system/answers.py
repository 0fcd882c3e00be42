"""Finding the JSON object in a model's answer."""

import json
import re
from typing import Any

from mendcode.system.text import without_thoughts

_MOST_TRIED = 50
_DECODER = json.JSONDecoder(strict=False)  # models leave line breaks in strings


class UnusableError(Exception):
    """Its text completes "The answer was unusable: …"."""


def object_with(answer: str, key: str) -> dict[str, Any]:
    """It must be the only thing with that key, and not stand before a code block: another may be a quotation."""
    text, found, end, failures = without_thoughts(answer), list[dict[str, Any]](), 0, 0
    fence, spans = max(text.find("\n```"), 0), list[range]()
    for start in (match.start() for match in re.finditer(r'\{\s*"', text)):
        if start < end or failures > _MOST_TRIED:
            continue
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            failures += 1
        else:
            if key in value and (end > fence or text.startswith("```")) and len(spans) < _MOST_TRIED:
                found += [value] * (value not in found)
                spans.append(range(start, end))
    keys = re.finditer(rf"""[{{,]\s*["']?{key}["']?\s*:""", text)
    if any(all(each.start() not in span for span in spans) for each in keys):
        raise UnusableError("its JSON is cut off or malformed, or is not all in one code block")
    if len(found) != 1:
        raise UnusableError(f"it has {'more than one' if found else 'no'} JSON object with `{key}`")
    return found[0]
