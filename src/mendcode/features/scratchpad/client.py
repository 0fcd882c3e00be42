from collections.abc import Mapping

from mendcode.api.client.dialogs import Input
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.rows import Row, Span, clip, hang, line
from mendcode.api.ui.slots import Room

_SHOWN = 3


async def edit(terminal: Terminal, arguments: str) -> None:
    shelf = terminal.shelf("scratchpad")
    note = next((record["value"]["text"] for record in await shelf.list(1)), "")
    if arguments.lower() == "clear":
        text: str | None = ""
    elif arguments:
        text = f"{note}\n{arguments}"
    else:
        about = "Kept for this project. No model sees it."
        text = await terminal.screen.ask(Input("Scratchpad", about, note, is_multiline=True))
    if text is not None:
        await (shelf.add({"text": text.strip()}, 1) if text.strip() else shelf.remove())


def dock(note: Mapping[str, str], room: Room) -> list[Row]:
    lines = note["text"].split("\n")
    rows = [[line(text, "muted")] for text in lines[:_SHOWN]]
    rows[-1] += [Span(f"  +{len(lines) - _SHOWN} more", "muted italic")] * (len(lines) > _SHOWN)
    label = Span(" Note  ", "bold", ("command", "/scratchpad"))
    return hang(label, [clip(row, room.width - 8) for row in rows])
