"""Caps as people write and read them."""

import re
from collections.abc import Mapping
from typing import Any

from mendcode.system.errors import UsageError
from mendcode.system.text import counted

# A comma only separates thousands: 1,50 must not be read as 150.
_NUMBER = r"(?P<plus>\+)?\s*{sign}(?P<number>(?:\d{{1,3}}(?:,\d{{3}}){{1,3}}|\d{{1,12}})(?:\.\d+)?|\.\d+)\s*{unit}"
_AMOUNTS = {
    "capUsd": re.compile(_NUMBER.format(sign=r"\$?\s*", unit=r"(?:\$|usd|dollars?)?")),
    "capTokens": re.compile(_NUMBER.format(sign="", unit=r"(?P<scale>[kmb])?\s*(?:tokens?)?")),
}
_EXAMPLES = {
    "capUsd": "an amount of dollars, such as $5 or +2.50",
    "capTokens": "a count of tokens, such as 500k or +2m",
}
_SCALES = {"k": 10**3, "m": 10**6, "b": 10**9}
OFF = ("off", "none")


def request_for(written: Mapping[str, str]) -> dict[str, Any]:
    """The parameters of `cap.set`, from the text for each setting."""
    request: dict[str, Any] = {"add": []}
    for name, text in written.items():
        if (text := text.strip().lower()) in OFF:
            request[name] = 0
            continue
        if not (match := _AMOUNTS[name].fullmatch(text)):
            raise UsageError(f"{text[:40]!r} is not {_EXAMPLES[name]}.")
        value = float(match["number"].replace(",", ""))
        request[name] = value if name == "capUsd" else round(value * _SCALES.get(match["scale"], 1))
        if not request[name]:
            raise UsageError("A cap of nothing would allow no request. To have none, say off.")
        request["add"] += [name] if match["plus"] else []
    return request


def dollars(amount: float) -> str:
    whole, _, fraction = f"{amount:.{4 if amount >= 0.0001 else 8}f}".partition(".")
    return f"${whole}.{fraction.rstrip('0').ljust(2, '0')}"


def usage_line(account: Mapping[str, Any]) -> str:
    cost = dollars(account["costUsd"]) + (f" of {dollars(account['capUsd'])}" if account["capUsd"] else "")
    if unpriced := account["unpricedRequests"]:
        cost += f" (without {counted(unpriced, 'request')} of unknown price)"
    of_tokens = f" of {account['capTokens']:,}" if account["capTokens"] else ""
    return f"{cost}, {account['tokens']:,}{of_tokens} tokens"


def summary(account: Mapping[str, Any]) -> str:
    has_cap = account["capUsd"] or account["capTokens"]
    return usage_line(account) + ("; the cap is reached" if account["isReached"] else "" if has_cap else "; no cap")
