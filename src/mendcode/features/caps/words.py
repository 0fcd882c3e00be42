"""Caps as people write and read them."""

from collections.abc import Mapping
from typing import Any

from mendcode.system.budgets import amount_of, dollars
from mendcode.system.text import counted

_UNITS = {"capUsd": "usd", "capTokens": "tokens"}


def request_for(written: Mapping[str, str]) -> dict[str, Any]:
    """The parameters of `cap.set`, from the text for each setting."""
    request: dict[str, Any] = {"add": []}
    for name, text in written.items():
        request[name], is_added = amount_of(_UNITS[name], text)
        request["add"] += [name] * is_added
    return request


def usage_line(account: Mapping[str, Any]) -> str:
    cost = dollars(account["costUsd"]) + (f" of {dollars(account['capUsd'])}" if account["capUsd"] else "")
    if unpriced := account["unpricedRequests"]:
        cost += f" (without {counted(unpriced, 'request')} of unknown price)"
    of_tokens = f" of {account['capTokens']:,}" if account["capTokens"] else ""
    return f"{cost}, {account['tokens']:,}{of_tokens} tokens"


def summary(account: Mapping[str, Any]) -> str:
    has_cap = account["capUsd"] or account["capTokens"]
    return usage_line(account) + ("; the cap is reached" if account["isReached"] else "" if has_cap else "; no cap")
