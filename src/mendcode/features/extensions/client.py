"""/extensions."""

from mendcode.api.client.dialogs import Input, Page, Picker
from mendcode.api.client.own_code import Piece
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.rows import BLANK, Row, paragraphs
from mendcode.api.ui.slots import Choice, Room
from mendcode.system.errors import UsageError
from mendcode.system.text import counted

_MARKS = {"on": "●", "off": "○", "failed": "✗"}
_KEYS = {"enter": "details", "ctrl+t": "on/off", "ctrl+r": "retry", "ctrl+n": "new"}
_PREVIEW_ROWS = 5


async def extensions(terminal: Terminal, arguments: str) -> None:
    word, _, name = arguments.partition(" ")
    if word.lower() == "reload":
        await _reload(terminal)
    elif word.lower() == "new":
        await _new(terminal, name.strip())
    elif word:
        raise UsageError("Say /extensions, /extensions reload or /extensions new NAME.")
    else:
        await _browse(terminal)


async def _browse(terminal: Terminal) -> None:
    start = None
    while True:
        pieces = {each.path: each for each in terminal.own_code.pieces("extensions")}
        picker = Picker(
            "Extensions",
            [_choice(each) for each in pieces.values()],
            start=start,
            keys=_KEYS if pieces else {"ctrl+n": "new"},
            preview=lambda choice, room, pieces=pieces: _preview(pieces[choice.value], room),  # type: ignore[misc]
            empty="Nothing matches." if pieces else "You have none yet. Ctrl+N writes a first one.",
        )
        if not (picked := await terminal.screen.pick(picker)):
            return None
        start, piece = picked.value, pieces.get(picked.value)
        if picked.key == "ctrl+n":
            return await _new(terminal, "")
        if picked.key == "ctrl+r":
            await _reload(terminal)
        elif piece:
            await (_switch if picked.key == "ctrl+t" else _details)(terminal, piece)


def _choice(piece: Piece) -> Choice:
    detail = ", ".join(piece.offers) if piece.state == "on" else f"{piece.state} · {_without_folder(piece)}"
    return Choice(f"{_MARKS[piece.state]} {piece.name}", piece.path, detail, piece.layer, is_muted=piece.state == "off")


def _without_folder(piece: Piece) -> str:
    return piece.reason.replace(str(piece.path), piece.path.name)


def _described(piece: Piece, room: Room) -> list[Row]:
    colour = "red" if piece.state == "failed" else "muted"
    texts = (str(piece.path), "muted"), (_without_folder(piece), colour), (", ".join(piece.offers), "")
    return [row for text, style in texts if text for row in paragraphs(text, room.width - 1, style)]


def _preview(piece: Piece, room: Room) -> list[Row]:
    """Always the same number of rows, so that the list stays still."""
    return [*_described(piece, room), *[BLANK] * _PREVIEW_ROWS][:_PREVIEW_ROWS]


async def _details(terminal: Terminal, piece: Piece) -> None:
    logs = terminal.settings.file.parent / "logs" / "extensions.log"
    more = f"If it raised, the traceback is in {logs}. Saving the file tries it again." * (piece.state == "failed")
    title = f"{piece.name} · {piece.state} · {piece.layer}"
    await terminal.screen.show(
        Page(title, lambda room: [BLANK, *_described(piece, room), BLANK, *paragraphs(more, room.width - 1, "muted")])
    )


async def _switch(terminal: Terminal, piece: Piece) -> None:
    feature = next((each for each in terminal.settings.features() if each.id == piece.name), None)
    if feature and not feature.is_kernel and (piece.state == "on" or piece.reason == feature.reason):
        await terminal.settings.save(["tierOverrides", piece.name], not feature.on)
    else:
        why = "it replaces a part of the kernel" if piece.state == "on" else _without_folder(piece)
        terminal.screen.notify(f"{piece.name} cannot be switched: {why}", "warning")


async def _reload(terminal: Terminal) -> None:
    await terminal.own_code.reload()
    states = [each.state for each in terminal.own_code.pieces("extensions")]
    if "failed" not in states:  # else that has been told
        terminal.screen.notify(f"{counted(states.count('on'), 'extension')} loaded.", "success")


async def _new(terminal: Terminal, name: str | None) -> None:
    if name := name or await terminal.screen.ask(Input("New extension", "Its name, which its slash command has too")):
        path = await terminal.own_code.scaffold("extensions", name.strip())
        terminal.screen.notify(f"Wrote {path}. Try /{path.stem}; your edits are loaded at once.", "success")
