"""/mflow."""

from collections.abc import Sequence
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picker, Report
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Check, Choice
from mendcode.features.mflow.words import (
    NO_ROOM,
    WHAT_IT_DOES,
    file_names,
    joined,
    left,
    released,
    session_name,
    status_rows,
)
from mendcode.system.errors import UsageError
from mendcode.system.words import split_words

_HOW = "/mflow join ROOM, leave, release [FILE | all], relay [FILE | off]"
_ABOUT_RELAY = (
    "Daemons with different data directories share a room through a relay. "
    "Run `mendcode mflow serve` in another terminal, and give the path of the key file that it prints."
)
_WORDS = {
    (): [
        Word("status", "The room, its peers and their leases"),
        Word("join", "Put this project's sessions in a room", needs_more=True),
        Word("leave", "Take them out of it"),
        Word("release", "End a lease, whoever holds it"),
        Word("relay", "Share the room with other daemons"),
    ],
    ("release",): [Word("all", "Every lease in the room")],
    ("relay",): [Word("off", "Keep the room in this daemon")],
}


def words(_terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    return _WORDS.get(tuple(earlier), [])


async def mflow(terminal: Terminal, arguments: str) -> None:
    action, *rest = split_words(arguments) or [""]
    await terminal.settings.reload()  # another terminal, or the command line, may have joined or left
    status: dict[str, Any] = await _call(terminal, "status") if _is_on(terminal) else {"room": None}
    match action.lower(), rest:
        case "join", [room, "--relay", relay]:
            await _join(terminal, room, relay)
        case "join", [room]:
            await _join(terminal, room, None)
        case ("" | "join") as word, [] if word or not status["room"]:
            if name := await terminal.screen.ask(Input("Name a room for this project's sessions", WHAT_IT_DOES)):
                await _join(terminal, name.strip(), None)
        case "status" | "leave" | "release" | "relay", _ if not status["room"]:
            terminal.screen.notify(f"{NO_ROOM} /mflow join ROOM puts it in one.")
        case "" | "status", []:
            checks = [Check(*row) for row in status_rows(status)]
            await terminal.screen.show(Report("Mflow", [*checks, Check("to change", "info", _HOW)]))
        case "leave", []:
            if not (result := await _call(terminal, "leave"))["isStillUsed"]:
                await terminal.settings.save(["mflowEnabled"], None)
            terminal.screen.notify(left(result), "success")
        case "release", [] | [_]:
            await _release(terminal, status, *rest)
        case "relay", [] | [_]:
            if answer := rest[0] if rest else await terminal.screen.ask(Input("The relay's key file", _ABOUT_RELAY)):
                await _join(terminal, status["room"], None if answer.strip() == "off" else answer.strip())
        case _:
            raise UsageError(f"Say /mflow, or {_HOW}.")


def _is_on(terminal: Terminal) -> bool:
    return any(feature.id == "mflow" and feature.on for feature in terminal.settings.features())


async def _call(terminal: Terminal, action: str, **params: Any) -> Any:
    return await terminal.chat.call(f"mflow.{action}", **params)


async def _join(terminal: Terminal, room: str, relay: str | None) -> None:
    if not (was_on := _is_on(terminal)):
        await terminal.settings.save(["tierOverrides", "mflow"], None)
        await terminal.settings.save(["mflowEnabled"], True)
    try:
        status = await _call(terminal, "join", room=room, **({} if relay is None else {"relay": relay}))
    except UserError:
        if not was_on:
            await terminal.settings.save(["mflowEnabled"], None)
        raise
    terminal.screen.notify(joined(status), "success")


async def _release(terminal: Terminal, status: dict[str, Any], path: str | None = None) -> None:
    if status["problem"]:
        raise UserError(status["problem"])
    if path is None and status["leases"]:
        choices = [
            Choice(file_names([lease["path"]], status["project"]), lease["path"], session_name(lease))
            for lease in status["leases"]
        ]
        about = "Its holder has to wait for it like any other session before writing it again."
        if not (picked := await terminal.screen.pick(Picker("Release which file?", choices, about))):
            return
        path = picked.value
    if path is None:
        result: dict[str, Any] = {"released": []}
    else:
        result = await _call(terminal, "release", **({"all": True} if path == "all" else {"path": path}))
    terminal.screen.notify(released(result), "success" if result["released"] else "info")
