"""What the user and the model said, and how a turn ended."""

from mendcode.api.ui import markdown
from mendcode.api.ui.rows import Row, Span, clip, hang, line, pad, paragraphs, under, wrap
from mendcode.api.ui.slots import TOGGLE, AssistantMessage, Reasoning, Room, TurnStatus, UserMessage
from mendcode.api.ui.words import amount, dollars, duration, percent
from mendcode.system.text import counted
from mendcode.views.parts import INDENT

_FOLDED_ROWS = 10
_ENDINGS = {"failed": ("✗ Failed", "red"), "interrupted": ("■ Stopped", "yellow"), "paused": ("■ Paused", "yellow")}


def user(message: UserMessage, room: Room) -> list[Row]:
    width, text = room.width - 3, message.text.strip("\n")
    start = text[: (_FOLDED_ROWS + 4) * room.width]
    rows = paragraphs(start, width)
    if len(rows) > _FOLDED_ROWS + 2 or start != text:
        lines = text.count("\n") + 1
        size = counted(lines, "line") if lines > _FOLDED_ROWS else counted(len(text), "character")
        if message.is_expanded:
            rows = [*paragraphs(text, width), (Span("▴ fold", "gutter muted", TOGGLE),)]
        else:
            rows = [*rows[:_FOLDED_ROWS], (Span(f"▸ show all {size}", "gutter muted", TOGGLE),)]
    rows += [clip([Span("+ ", "gutter muted"), line(name, "cyan")], width) for name in message.attachments]
    rows = hang(Span("❯ ", "gutter accent bold"), rows)
    return [under("bold" if room.look.is_compact else "on:surface", pad(row, room.width)) for row in rows]


def assistant(message: AssistantMessage, room: Room) -> list[Row]:
    rows = markdown.render(message.text, room.width - 2, room.look, is_streaming=message.is_streaming)
    indent: Row = (INDENT,)
    return [indent + row for row in rows]


def reasoning(thought: Reasoning, room: Room) -> list[Row]:
    label, text = "Thinking" if thought.is_streaming else "Thought", thought.text.strip()
    if thought.is_expanded:
        rows = paragraphs(text, room.width - 2, "muted italic")
        return [(Span(f"▾ {label}", "gutter muted", TOGGLE),), *((Span("│ ", "gutter border"), *row) for row in rows)]
    glimpse = text[-2000:].rpartition("\n")[2] if thought.is_streaming else text[:2000].partition("\n")[0]
    spans = [Span(f"▸ {label}  ", "gutter muted"), line(glimpse.strip("*#_ "), "muted italic")]
    return [under("", clip(spans, room.width), TOGGLE)]


def turn_status(turn: TurnStatus, room: Room) -> list[Row]:
    usage, facts = turn.usage, [] if turn.seconds is None else [duration(turn.seconds, is_precise=True)]
    if usage.get("inputTokens") or usage.get("outputTokens"):
        about = "~" * bool(usage.get("estimatedSteps"))
        hits = usage.get("cacheReadTokens", 0) / (usage.get("inputTokens") or 1)
        cached = f" ({percent(hits)} cached)" if hits else ""
        facts += [f"{about}{amount(usage.get('inputTokens', 0))} in{cached}"]
        facts += [f"{about}{amount(usage.get('outputTokens', 0))} out"]
    facts += [dollars(usage["costUsd"])] if usage.get("costUsd") else []
    ending, colour = _ENDINGS.get(turn.status, ("◆ Done", "muted"))
    spans = [Span(ending[2:], colour), Span("".join(f" · {fact}" for fact in facts), "muted")]
    spans += [Span(" · ", "muted"), line(f"cache miss: {turn.cache_miss}", "yellow")] if turn.cache_miss else []
    error = paragraphs(turn.error, room.width - 2, colour) if turn.error else []
    return hang(Span(ending[:2], f"gutter {colour}"), [*wrap(spans, room.width - 2), *error])
