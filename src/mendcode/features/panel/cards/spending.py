"""Tokens, money and limits. The sums include the session's children, and an undo gives nothing back."""

from collections.abc import Mapping
from typing import Any

from mendcode.api.ui.slots import CardMeter, CardSeries, CardValue, PanelCard
from mendcode.api.ui.words import amount, dollars, percent
from mendcode.features.panel.cards.wording import clock, fullness
from mendcode.features.panel.facts import Facts
from mendcode.protocol.events import tokens_in
from mendcode.system.text import counted

_NOTHING = "Nothing is used yet."
_CUTS = {"compacted": "compaction", "snipped": "snip"}
_MOST_MODELS, _MOST_TOOLS, _MOST_LIMITS = 8, 5, 8


def tokens(card: PanelCard, facts: Facts) -> PanelCard:
    if not (total := facts["usage"].get("total")) or not total["requests"]:
        return card._replace(remark=_NOTHING)
    cached, whole = total["cacheReadTokens"], tokens_in(total) or 1
    counts = {"cached": cached, "in": total["inputTokens"] - cached, "out": total["outputTokens"]}
    parts = [(label, count / whole, amount(count)) for label, count in counts.items()]
    steps = (each for each in (facts["steps"].events if facts["steps"] else ()) if each["type"] == "assistant.message")
    sizes = [tokens_in(each["usage"]) for each in steps if each.get("usage")]
    return card._replace(
        note=_size(total),
        meters=[CardMeter("", 1, "", parts=parts)],
        values=[CardValue("requests", f"{total['requests']:,}"), *[CardValue("cost", "unknown")] * (not _cost(total))],
        series=[CardSeries("sizes", sizes, amount(sizes[-1]))] if len(sizes) > 1 else (),
    )


def limits(card: PanelCard, facts: Facts) -> PanelCard:
    meters = []
    for window in sorted(facts["limits"], key=lambda each: not each["isAllowance"])[:_MOST_LIMITS]:
        used, until = window["used"], f" until {clock(window['resetsAt'])}" if window["resetsAt"] else ""
        meters.append(CardMeter(f"{window['provider']} {window['name']}", used, percent(used) + until, fullness(used)))
    return card._replace(meters=meters, remark="No provider has told of any." * (not meters))


def savings(card: PanelCard, facts: Facts) -> PanelCard:
    if not (total := (report := facts["usage"]).get("total")) or not total["requests"]:
        return card._replace(remark=_NOTHING)
    meters, values, saved = [], [], total["cacheSavedUsd"]
    if read := total["cacheReadTokens"]:
        share = read / max(read, total["inputTokens"])
        meters.append(CardMeter("cache", share, f"{amount(read)} reused · {percent(share)}", "success"))
    if filtered := sum(each["savedTokens"] for each in report["tools"]):
        share = filtered / (filtered + sum(each["tokens"] for each in report["tools"]))
        meters.append(CardMeter("filters", share, f"{amount(filtered)} not sent · {percent(share)}", "success"))
    for cut in report["cuts"]:
        values.append(CardValue(counted(cut["times"], _CUTS[cut["name"]]), f"{amount(cut['savedTokens'])} freed"))
    if saved:  # writing to a cache costs extra, which only later reads earn back
        card = card._replace(note="-" * (saved < 0) + dollars(abs(saved)), level="success" if saved > 0 else "warning")
    return card._replace(meters=meters, values=values, remark="Nothing is saved yet." * (not meters and not values))


def models(card: PanelCard, facts: Facts) -> PanelCard:
    if not (used := sorted(facts["usage"].get("models", ()), key=tokens_in, reverse=True)):
        return card._replace(remark=_NOTHING)
    whole, more = sum(map(tokens_in, used)) or 1, len(used) - _MOST_MODELS
    meters = [CardMeter(each["model"], tokens_in(each) / whole, _size(each)) for each in used[:_MOST_MODELS]]
    return card._replace(note=str(len(used)), meters=meters, remark=f"and {more} more" * (more > 0))


def schemas(card: PanelCard, facts: Facts) -> PanelCard:
    tools = sorted(
        (each for each in facts["prefix"].parts if each["kind"] == "tools"), key=lambda each: -each["tokens"]
    )
    if not (whole := sum(each["tokens"] for each in tools)):
        is_known_later = facts.chat.setup.get("engine") == "native"
        return card._replace(
            remark="Measured with the next request." if is_known_later else "This engine does not say."
        )
    counts = [(each["name"], each["tokens"]) for each in tools[:_MOST_TOOLS]]
    if rest := tools[_MOST_TOOLS:]:
        counts.append((counted(len(rest), "other"), sum(each["tokens"] for each in rest)))
    parts = [(name, count / whole, amount(count)) for name, count in counts]
    return card._replace(note=f"{amount(whole)} a request", meters=[CardMeter("", 1, "", parts=parts)])


def _size(sums: Mapping[str, Any]) -> str:
    return " · ".join(filter(None, [amount(tokens_in(sums)), _cost(sums)]))


def _cost(sums: Mapping[str, Any]) -> str:
    """Nothing if no price is known, since that is not the same as free."""
    if sums["unpricedRequests"]:
        return f"≥{dollars(sums['costUsd'])}" if sums["costUsd"] else ""
    return dollars(sums["costUsd"]) if sums["costUsd"] else "free"
