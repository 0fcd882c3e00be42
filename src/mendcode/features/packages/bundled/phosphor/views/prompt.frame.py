"""A double-ruled box, with the function keys along its foot."""

from mendcode.api.ui.rows import Row, Span, clip, hang, pad, width_of
from mendcode.api.ui.slots import PromptFrame, Room

KEYS = {"F1": "help", "F2": "sessions", "F3": "changes", "F4": "find"}


def view(prompt: PromptFrame, room: Room) -> list[Row]:
    colour = "red" if prompt.mode == "full" else "border"

    def edge(corners: str, labels: list[Span]) -> Row:
        labels = labels if width_of(labels) <= room.width - 4 else []
        rule = "═" * (room.width - 3 - width_of(labels))
        return Span(f"{corners[0]}═", colour), *labels, Span(rule + corners[1], colour)

    unseen = f"+{prompt.above + prompt.below} LINES " if prompt.above or prompt.below else ""
    title = Span(f" {'SHELL' if prompt.is_shell else 'INPUT'} {unseen}", "accent bold")
    keys = [Span(f" {key} {name.upper()} ", "muted", ("command", f"/{name}")) for key, name in KEYS.items()]
    lines = hang(Span("> ", "accent bold"), prompt.rows)
    inside = [(Span("║ ", colour), *pad(row, room.width - 4), Span(" ║", colour)) for row in lines]
    return [clip(row, room.width) for row in (edge("╔╗", [title]), *inside, edge("╚╝", keys))]
