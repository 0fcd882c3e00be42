"""Making outside text safe to store, send and show."""

import json
import math
import re
from collections.abc import Callable, Iterable
from typing import Any

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")
# C0 and C1 controls other than tab and line feed, and the marks that reorder a line.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
ESCAPE_TWICE = "escape escape"  # a key, and no chord: the first press has to act at once


def scrub(text: str) -> str:
    """Join surrogate pairs and replace lone surrogates, which UTF-8 cannot carry."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def to_json(value: Any) -> bytes:
    """Compact JSON that is always valid UTF-8."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    try:
        return text.encode()
    except UnicodeEncodeError:
        return scrub(text).encode()


def _finite(number: str) -> float | None:
    return value if math.isfinite(value := float(number)) else None


# For what another program wrote. Infinity and NaN become None, since JSON that we store or send cannot have them.
from_json: Callable[[str], Any] = json.JSONDecoder(parse_float=_finite, parse_constant=_finite, strict=False).decode


def printable(text: str) -> str:
    """The text without anything that a terminal would obey."""
    return _CONTROL.sub("", _ESCAPE.sub("", text))


def one_line(text: str, width: int) -> str:
    line = " ".join(printable(scrub(text.lstrip()[: width * 4])).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def without_thoughts(answer: str) -> str:
    """Some models write their reasoning into the answer."""
    return re.sub(r"(?s)\A.*</think>|<think>.*", "", answer)


def exact(text: str) -> str:
    """With whatever is invisible spelt out, for text of which the user must see every part before they agree."""
    return "".join(c if c.isprintable() or c in "\n\t" else c.encode("unicode_escape").decode() for c in text)


def was_clipped(text: str) -> bool:
    return bool(re.search(r"\n\[[\d,]+ bytes left out\]\n", text))


def clip(text: str, limit: int) -> str:
    """At most about `limit` UTF-8 bytes, cut from the middle, with a note of what went."""
    if len(text) * 4 <= limit:
        return text
    data = scrub(text).encode()
    if len(data) <= limit:
        return text
    head, tail = data[: limit // 2].decode(errors="ignore"), data[-(limit // 2) :].decode(errors="ignore")
    return f"{head}\n[{len(data) - limit:,} bytes left out]\n{tail}"


def flattened(values: dict[str, Any], prefix: str = "") -> list[str]:
    """Settings as `name = value` lines."""
    lines = []
    for key, value in values.items():
        if isinstance(value, dict) and any(isinstance(inner, dict) for inner in value.values()) and "." not in prefix:
            lines += flattened(value, f"{prefix}{key}.")
        else:
            lines.append(f"{prefix}{key} = {json.dumps(value, ensure_ascii=False)}")
    return lines


def byte_size(count: float) -> str:
    for unit in ("bytes", "KiB", "MiB"):
        if count < 1024:
            return f"{round(count, 1):g} {unit}"
        count /= 1024
    return f"{count:.1f} GiB"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def chord_starts(keys: Iterable[str]) -> set[str]:
    """The strokes that wait for a second one, and so do nothing by themselves."""
    return {key.split()[0] for key in keys if " " in key and key != ESCAPE_TWICE}


def normalised_key(key: str) -> str:
    """Letter case counts only in a chord's bare letter, as in `ctrl+x Y`."""

    def one(stroke: str) -> str:
        *modifiers, name = stroke.lower().split("+") if len(stroke) > 1 else [stroke]
        return "+".join([*sorted(modifiers), {"esc": "escape", "return": "enter"}.get(name, name)])

    return " ".join(map(one, key.split()))
