"""The goal above the prompt, until it is complete or cleared."""

from mendcode.api.ui.rows import Row, Span, clip, line, spread
from mendcode.api.ui.slots import Room
from mendcode.features.goal import words
from mendcode.protocol.events import Event


def dock(event: Event, room: Room) -> list[Row]:
    if not (goal := event["goal"]) or goal["state"] == "complete":
        return []
    goal, width = goal if event["isAtWork"] else words.as_unattended(goal), room.width - 1
    spent = Span(words.spending(goal, only_limited=True), "muted")
    rows = [spread([Span(" Goal ", "bold"), line(goal["objective"])], [spent], width)]
    if goal["state"] != "active":
        state = Span(f"   {words.STATES[goal['state']].capitalize()}: ", "yellow")
        rows.append(spread([state, line(goal["reason"], "muted")], [Span(words.way_on(goal), "accent")], width))
    elif news := event["doing"] or goal["finding"]:
        rows.append(clip([Span("   "), line(news, "muted")], width))
    return rows
