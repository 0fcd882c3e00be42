"""/views."""

from collections.abc import Sequence

from mendcode.api.client.dialogs import Page, Picker
from mendcode.api.client.own_code import Piece
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.rows import BLANK, Row, paragraphs
from mendcode.api.ui.samples import sample_room, samples
from mendcode.api.ui.slots import CARET, SLOTS, Choice, Room
from mendcode.system.errors import UsageError, suggestion

_PREVIEW_ROWS = 7


def words(_terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    return [] if earlier else [Word(slot) for slot in SLOTS]


async def views(terminal: Terminal, slot: str | None) -> None:
    if slot:
        if slot.lower() not in SLOTS:
            raise UsageError(
                f"There is no slot {slot[:60]!r}.{suggestion(slot.lower(), list(SLOTS))} /views lists them."
            )
        return await _show(terminal, slot.lower())
    while True:
        picker = Picker(
            "Views",
            [_choice(each, _own(terminal, each)) for each in SLOTS],
            start=slot,
            keys={"enter": "preview", "ctrl+n": "write your own"},
            preview=lambda choice, room: [*_drawn(terminal, choice.value, room), *[BLANK] * _PREVIEW_ROWS][
                :_PREVIEW_ROWS
            ],
        )
        if not (picked := await terminal.screen.pick(picker)) or not (slot := picked.value):
            return None
        if picked.key == "ctrl+n":
            path = await terminal.own_code.scaffold("views", slot)
            return terminal.screen.notify(
                f"Wrote {path}. Your edits show at once, here and in /views {slot}.", "success"
            )
        await _show(terminal, slot)


def _own(terminal: Terminal, slot: str) -> Piece | None:
    """The one that is in use, or would be."""
    found = [each for each in terminal.own_code.pieces("views") if each.name == slot]
    return max(reversed(found), key=lambda each: each.state != "off", default=None)


def _choice(slot: str, own: Piece | None) -> Choice:
    if not own:
        return Choice(slot, slot, "built-in")
    reason = own.reason.replace(str(own.path), own.path.name)
    return Choice(slot, slot, str(own.path) if own.state == "on" else f"{own.state} · {reason}", own.layer)


def _drawn(terminal: Terminal, slot: str, room: Room) -> list[Row]:
    """A sample takes no clicks, and no cursor."""
    view, room = terminal.view(slot), sample_room(slot, room._replace(width=max(16, room.width - 1)))
    rows = [row for data in samples(slot) for row in (BLANK, *view(data, room)[: room.height or None])][1:]
    return [tuple(span._replace(action=None) for span in row if span != CARET) for row in rows]


async def _show(terminal: Terminal, slot: str) -> None:
    def draw(room: Room) -> list[Row]:
        rows, own = _drawn(terminal, slot, room), _own(terminal, slot)
        about = (
            (own.reason or str(own.path)) if own else f"The built-in view. For your own: mendcode view scaffold {slot}"
        )
        return [*paragraphs(about, room.width - 1, "red" if own and own.state == "failed" else "muted"), BLANK, *rows]

    await terminal.screen.show(Page(f"{slot} · sample data", draw))
