"""The goal above the prompt, until it is complete or cleared."""

from mendcode.api.ui.rows import Row, Span, clip, line, spread, width_of
from mendcode.api.ui.slots import Room
from mendcode.features.goal import words
from mendcode.protocol.events import Event


def dock(event: Event, room: Room) -> list[Row]:
    if not (goal := event["goal"]) or goal["state"] == "complete":
        return []
    goal, width = goal if event["isAtWork"] else words.as_unattended(goal), room.width - 1
    title = [Span(" Goal ", "bold"), line(goal["objective"])]
    spent = words.spending(goal, only_limited=True)
    while " · " in spent and len(spent) > width - min(width_of(title) + 1, width // 2):  # half a figure would mislead
        spent = spent.rpartition(" · ")[0]
    rows = [spread(title, [Span(spent, "muted")], width)]
    if goal["state"] != "active":
        state = Span(f"   {words.STATES[goal['state']].capitalize()}: ", "yellow")
        way = Span(words.way_on(goal), "accent")  # it is to be typed, so all else gives way to it
        why = clip([state, line(goal["reason"], "muted")], max(0, width - len(way.text) - 1))
        rows.append(spread(why, [way], width))
    elif news := event["doing"] or goal["finding"]:
        rows.append(clip([Span("   "), line(news, "muted")], width))
    return rows
