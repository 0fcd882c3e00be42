"""No box: one ruled line, like the paper bail."""

from mendcode.api.ui.rows import BLANK, Row, Span, clip, hang
from mendcode.api.ui.slots import PromptFrame, Room


def view(prompt: PromptFrame, room: Room) -> list[Row]:
    notes = {"shell": prompt.is_shell, f"{prompt.above} above": prompt.above, f"{prompt.below} below": prompt.below}
    label = "".join(f" {text} ┄" for text, applies in notes.items() if applies)
    rule = Span(f" {label:┄>{room.width - 2}}", "red" if prompt.mode == "full" else "border")
    return [clip([rule], room.width), *hang(Span(" ¶ ", "accent bold"), prompt.rows), BLANK]
