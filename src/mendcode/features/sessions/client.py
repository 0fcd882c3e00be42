"""The commands that act on the open session."""

import time
from pathlib import Path

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Terminal, local_directory
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.words import duration
from mendcode.system.paths import working_directory
from mendcode.system.text import counted


def path_in(terminal: Terminal, written: str) -> Path:
    """As a shell in the session's directory would read it."""
    text = written[1:-1] if len(written) > 1 and written[0] == written[-1] in "'\"" else written
    if text == "~" or text.startswith("~/"):
        return Path(terminal.environment.get("HOME") or Path.home(), text[2:])
    return local_directory(terminal) / text


async def new(terminal: Terminal, _arguments: str) -> None:
    was_busy = terminal.chat.is_busy
    await terminal.chat.new()
    if was_busy:
        terminal.screen.notify("The other session goes on working. /sessions returns to it.")


async def leave_running(terminal: Terminal, _arguments: str) -> None:
    if not terminal.chat.id:
        raise UserError("This session is empty, so there is nothing to leave running.")
    title = terminal.chat.title
    await terminal.chat.new()
    terminal.screen.notify(f"“{title}” is in the background. /sessions returns to it.")


async def rename(terminal: Terminal, title: str) -> None:
    if (
        title := title
        or (await terminal.screen.ask(Input("Name this session", text=terminal.chat.title)) or "").strip()
    ):
        await terminal.chat.rename(title)
        terminal.screen.notify(f"Renamed to “{terminal.chat.title}”", "success")


async def find(terminal: Terminal, text: str) -> None:
    await terminal.screen.find(text)


async def background(terminal: Terminal, _arguments: str) -> None:
    session, stopped = terminal.chat.id, 0
    while items := session and await terminal.daemon.call("background.list", session=session):
        choices = [
            Choice(
                item["label"], item["id"], note=f"{item['kind']} · {duration(time.time() - item['startedAt'] / 1000)}"
            )
            for item in items
        ]
        keys = {"x": "stop", "a": "stop all", "enter": ""}
        picked = await terminal.screen.pick(Picker("In the background", choices, query=None, keys=keys))
        if not picked or picked.key == "enter":
            return
        which = {"id": picked.value} if picked.key == "x" else {}
        await terminal.daemon.call("background.stop", session=session, **which)
        stopped += 1 if which else len(items)
    terminal.screen.notify(f"Stopped {counted(stopped, 'job')}." if stopped else "Nothing runs in the background here.")


async def change_directory(terminal: Terminal, written: str) -> None:
    if not written:
        raise UserError("Say where to: /cd PATH")
    if not (path := path_in(terminal, written)).is_dir():
        raise UserError(f"{path} is not a directory.")
    await terminal.chat.move(working_directory(str(path)))
    if not terminal.chat.id:  # a session's transcript says where it has moved
        await show_directory(terminal, "")


async def show_directory(terminal: Terminal, _arguments: str) -> None:
    terminal.screen.notify(f"{terminal.chat.directory}{f' on {terminal.remote.name}' if terminal.remote else ''}")
