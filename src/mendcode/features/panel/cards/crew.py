"""Other sessions, and work that goes on beside the turn."""

from collections.abc import Mapping
from typing import Any

from mendcode.api.ui.slots import CardItem, PanelCard
from mendcode.api.ui.words import amount
from mendcode.features.loops.contract import ENDED, Summary
from mendcode.features.panel.actions import command
from mendcode.features.panel.cards.wording import clock, listing
from mendcode.features.panel.facts import Facts
from mendcode.system.text import counted, one_line

_ENDINGS = {"completed": "done", "failed": "failed", "interrupted": "paused", "paused": "paused"}
_LOOPS = {"idle": "pending", "running": "running", "waiting": "waiting", "exhausted": "failed", "cancelled": "failed"}
_MOST_CHARACTERS = 200


def subagents(card: PanelCard, facts: Facts) -> PanelCard:
    working, items = {each["session"]: each for each in facts.chat.state.children}, []
    for name, child in working.items():
        opens, state = command(f"/sessions {name}"), "waiting" if child["isWaiting"] else "running"
        items.append(CardItem(child["title"], amount(child["tokens"]), state, opens))
        items.append(CardItem(child["doing"] or child["role"], counted(child["calls"], "call"), depth=1))
    ended = [each for each in reversed(facts["children"]) if each["id"] not in working]
    items += [_session(each, each.get("role", ""), _ENDINGS.get(each["status"], "pending")) for each in ended]
    note = f"{len(working)} working" if working else str(len(ended) or "")
    if_none = "None so far." if "subagents" in facts.features else "Off · /tier subagents on"
    return listing(card._replace(note=note, level="success" if working else "info"), items, if_none)


def lineage(card: PanelCard, facts: Facts) -> PanelCard:
    line, forks = facts["relatives"]
    items = [_session(each, _origin(each), depth=depth) for depth, each in enumerate(line)]
    if items:
        items[-1] = items[-1]._replace(text=facts.chat.title or "This session", state="current", action=None)
    items += [_session(each, "fork", depth=len(line)) for each in forks]
    return listing(card, items, "No session yet.")


def queue(card: PanelCard, facts: Facts) -> PanelCard:
    items = [
        CardItem(one_line(each["text"], _MOST_CHARACTERS), "steers" * (each["delivery"] == "steer"), "pending")
        for each in facts.chat.state.queued
    ]
    return listing(card._replace(note=str(len(items) or "")), items, "Nothing waits.")


def jobs(card: PanelCard, facts: Facts) -> PanelCard:
    items = [
        CardItem(each["label"], f"since {clock(each['startedAt'])}", "running", command("/ps"))
        for each in facts.chat.state.background
    ]
    return listing(card._replace(note=str(len(items) or "")), items, "Nothing runs in the background.")


def loops(card: PanelCard, facts: Facts) -> PanelCard:
    found: list[Summary] = sorted(facts["loops"], key=lambda each: each["status"] in ENDED)
    items = [
        CardItem(
            one_line(each["objective"], _MOST_CHARACTERS),
            f"next {clock(each['nextAt'])}" if each["status"] == "idle" and each["nextAt"] else each["status"],
            (_ENDINGS | _LOOPS).get(each["status"], ""),
            command(f"/loops {each['id']}"),
        )
        for each in found
    ]
    return listing(card._replace(note=str(len(items) or "")), items, "None · /loops create")


def _origin(session: Mapping[str, Any]) -> str:
    return str(session.get("role", "child")) if "childOf" in session else "fork" * bool(session["parent"])


def _session(session: Mapping[str, Any], note: str, state: str = "", depth: int = 0) -> CardItem:
    return CardItem(session["title"] or session["id"], note, state, command(f"/sessions {session['id']}"), depth)
