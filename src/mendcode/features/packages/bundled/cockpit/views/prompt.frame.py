"""A filled strip, with a bar in the permission mode's colour."""

from mendcode.api.ui.rows import Row, Span, pad, spread, under
from mendcode.api.ui.slots import PromptFrame, Room
from mendcode.api.ui.words import MODES


def view(prompt: PromptFrame, room: Room) -> list[Row]:
    bar = Span("▌ ", "magenta" if prompt.is_shell else MODES[prompt.mode][0])

    def margin(arrow: str, unseen: int) -> Row:
        return spread([bar], [Span(f"{arrow}{unseen} " if unseen else "", "muted")], room.width)

    lines = [pad([bar, *row], room.width) for row in prompt.rows]
    return [under("on:surface", row) for row in (margin("↑", prompt.above), *lines, margin("↓", prompt.below))]
