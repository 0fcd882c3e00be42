"""The agent, its context and its pace."""

import itertools
import time
from collections import Counter
from collections.abc import Sequence

from mendcode.api.ui.slots import CardItem, CardMeter, CardSeries, CardValue, PanelCard
from mendcode.api.ui.words import amount, duration, percent
from mendcode.features.panel.cards.wording import fullness
from mendcode.features.panel.facts import Facts
from mendcode.features.panel.sources import MOST_STEPS
from mendcode.protocol.events import Event
from mendcode.protocol.forecast import TURNS_LOOKED_AT, turns_left
from mendcode.system.text import counted

_MOST_CALLS = 3
_MOST_TURNS = 99  # a few turns say nothing about more


def agent(card: PanelCard, facts: Facts) -> PanelCard:
    setup, state = facts.chat.setup, facts.chat.state
    mode = setup.get("permissionMode", "")
    values = [
        CardValue("model", setup.get("model") or "none"),
        CardValue("engine", setup["engine"] if setup.get("engine", "native") != "native" else ""),
        CardValue("effort", " · ".join(filter(None, [setup.get("effort"), "fast" * bool(setup.get("fast"))]))),
        CardValue("mode", mode, "error" if mode == "full" else "info"),
    ]
    calls = [CardItem(f"{each['name']} {each.get('summary', '')}", state="running") for each in state.calls.values()]
    card = card._replace(values=[each for each in values if each.text], items=calls[:_MOST_CALLS])
    if state.requests:
        return card._replace(note="needs you", level="warning")
    if state.started is None:
        return card._replace(note="idle")
    doing = "writing" if state.text and not calls else "working"
    return card._replace(note=f"{doing} {duration(max(0, time.time() - state.started))}", level="success")


def context(card: PanelCard, facts: Facts) -> PanelCard:
    setup, tokens = facts.chat.setup, facts.chat.state.tokens
    window, point = setup.get("contextWindow"), setup.get("compactAt")
    if not tokens:
        values = [CardValue("window", amount(window))] if window else []
        return card._replace(values=values, remark="Measured with the first answer.")
    whole, level = max(window or point or 0, tokens), fullness(tokens / (point or window or float("inf")))
    parts = [(label, count / whole, amount(count)) for label, count in _parts(facts, tokens)]
    outlook = f"at {amount(point)}" if point else ""
    sizes = [each["contextTokens"] for each in facts["turns"].events[-TURNS_LOOKED_AT:] if each.get("contextTokens")]
    if point and sizes and (left := turns_left(sizes, sizes[-1], point)) is not None and left <= _MOST_TURNS:
        outlook += f", in ~{counted(left, 'turn')}" if left else ", soon"
    values = [CardValue("compacts", outlook, level)] * bool(outlook)
    note = f"{amount(tokens)} of {amount(window)} · {percent(tokens / whole)}" if window else amount(tokens)
    return card._replace(
        note=note, level=level, meters=[CardMeter("", tokens / whole, "", level, parts)], values=values
    )


def pace(card: PanelCard, facts: Facts) -> PanelCard:
    turns, values = [each for each in facts["turns"].events if "seconds" in each and not each.get("compacts")], []
    if facts.chat.is_busy and facts["steps"]:
        steps = itertools.takewhile(lambda each: each["type"] == "assistant.message", reversed(facts["steps"].events))
        written = [*map(_written, steps)]
        text = f"{counted(len(written), 'step')} · {amount(sum(written))} out"
        values.append(CardValue("this turn", text if len(written) < MOST_STEPS else f"{MOST_STEPS}+ steps"))
    if not turns:
        return card._replace(values=values, remark="No turn has ended yet." * (not values))
    seconds = [turn["seconds"] for turn in turns]
    speeds = [_written(turn) / turn["seconds"] for turn in turns if turn["seconds"]]
    note = f"{duration(sorted(seconds)[len(seconds) // 2], is_precise=True)} a turn"
    series = [CardSeries("turns", seconds, duration(seconds[-1], is_precise=True))]
    if any(speeds):
        series.append(CardSeries("output", speeds, f"{amount(speeds[-1])}/s"))
    return card._replace(note=note, values=values, series=series)


def _written(event: Event) -> float:
    return float(event.get("usage", {}).get("outputTokens", 0))


def _parts(facts: Facts, tokens: int) -> Sequence[tuple[str, int]]:
    """The prefix is an estimate, and is left out if the provider counted less for everything."""
    sums = Counter[str]()
    for part in facts["prefix"].parts if facts["prefix"] else ():
        sums["tools" if part["kind"] == "tools" else "instructions"] += part["tokens"]
    return [*sorted(sums.items()), ("conversation", tokens - sums.total())] if 0 < sums.total() < tokens else ()
