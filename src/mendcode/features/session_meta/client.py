"""/pin, /settle, /retitle, /link and /summary."""

from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Page
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui import markdown
from mendcode.features.session_meta.contract import LINK, PIN, RETITLE, SETTLE, SUMMARY, Standing, Summary
from mendcode.system.errors import UsageError


async def pin(terminal: Terminal, word: str) -> None:
    if word.lower() not in ("", "on", "off"):
        raise UsageError("Say /pin or /pin off. /sessions pins other sessions.")
    _tell(terminal, await _call(terminal, PIN, pinned=word.lower() != "off"))


async def settle(terminal: Terminal, word: str) -> None:
    match word.lower():
        case "":
            now: Standing = await _call(terminal, SETTLE, settled=True)
            await terminal.chat.new()
            terminal.screen.notify(f"{now['text']} /settle undo brings it back.", "success")
        case "undo":
            await terminal.chat.open(await _last_settled(terminal))
            _tell(terminal, await _call(terminal, SETTLE, settled=False))
        case "list":
            await terminal.run("/sessions settled")
        case _:
            raise UsageError("Say /settle, /settle undo or /settle list.")


async def _last_settled(terminal: Terminal) -> str:
    """The open session comes first, however long ago it was settled."""
    chat, daemon = terminal.chat, terminal.daemon
    if chat.id and "settled" in await daemon.call("session.get", session=chat.id):
        return chat.id
    here = await daemon.call("session.list", cwd=str(chat.directory), only="top")
    if not (settled := [(each["settled"], each["id"]) for each in here if "settled" in each]):
        raise UserError("No session here is settled.")
    return str(max(settled)[1])


async def retitle(terminal: Terminal, words: str) -> None:
    if words:
        raise UsageError("/retitle takes no words. For a title of your own, say /rename TITLE.")
    _tell(terminal, await _call(terminal, RETITLE, "Asking for a title…"))


async def link(terminal: Terminal, written: str) -> None:
    given = {"pullRequest": None if written.lower() == "off" else written} if written else {}
    now: Standing = await _call(terminal, LINK, **given)
    if written or now["pullRequest"]:
        _tell(terminal, now)
    else:
        terminal.screen.notify(f"{now['text']} Say /link URL, or /link NUMBER.")


async def summary(terminal: Terminal, word: str) -> None:
    if word.lower() not in ("", "copy"):
        raise UsageError("Say /summary or /summary copy.")
    found: Summary = await _call(terminal, SUMMARY, "Summing up…")
    if word:
        await terminal.screen.copy(found["text"], "the summary")
    else:
        terminal.screen.notify("Summed up.")  # or the page would go on saying that it is under way
        await terminal.screen.show(Page("Summary", lambda room: markdown.render(found["text"], room.width, room.look)))


async def _call(terminal: Terminal, method: str, meanwhile: str = "", /, **params: Any) -> Any:
    if not terminal.chat.id:
        raise UserError("This session has no messages yet.")
    if meanwhile:
        terminal.screen.notify(meanwhile)
    return await terminal.chat.call(method, **params)


def _tell(terminal: Terminal, now: Standing) -> None:
    terminal.screen.notify(now["text"], "success" if now["changed"] else "info")
