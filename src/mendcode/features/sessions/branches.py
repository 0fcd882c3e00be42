"""/fork, /tree and /retry. A branch shares its parent's conversation; files are not put back."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.words import ago
from mendcode.protocol.events import Event
from mendcode.system.text import one_line

Session = Mapping[str, Any]
_MESSAGES = 200  # the newest of each branch
_EMPTY = "This session has no messages yet."


async def fork(terminal: Terminal, title: str) -> None:
    if not terminal.chat.id:
        raise UserError(_EMPTY)
    await terminal.chat.open((await _fork(terminal, terminal.chat.id))["id"])
    if title:
        await terminal.chat.rename(title)
    terminal.screen.notify("You are in a fork now. /tree shows both branches.", "success")


async def retry(terminal: Terminal, _arguments: str) -> None:
    """After a whole answer it branches, so that the model does not see that answer."""
    chat = terminal.chat
    if chat.is_busy:
        raise UserError("A turn is running. Stop it first.")
    if not chat.id or not (message := await anext(chat.events("user.message"), None)):
        raise UserError(_EMPTY)
    files, end = await chat.attachments(message), await anext(chat.events("turn.finished"), None)
    if end and end["status"] == "completed":
        await _branch_before(terminal, chat.id, message)
        terminal.screen.notify("Trying again in a new branch; /tree has the earlier answer. Files were not put back.")
    await chat.send(message["text"], files)


async def tree(terminal: Terminal, _arguments: str) -> None:
    chat = terminal.chat
    if not chat.id:
        raise UserError(_EMPTY)
    family = {each["id"]: each for each in await terminal.daemon.call("session.list")}
    root = family[chat.id]
    while root["parent"] in family:
        root = family[root["parent"]]
    choices = [choice async for choice in _rows(terminal, root, list(family.values()), 0)]
    about = "Choose a ◆ branch to open it, or a message to change it in a new branch."
    if not (picked := await terminal.screen.pick(Picker("Branches", choices, about, start=(chat.id, None)))):
        return
    session, message = picked.value
    if not message:
        await chat.open(session)
        return
    await _branch_before(terminal, session, message)
    terminal.screen.draft = terminal.as_message(message["text"])
    terminal.screen.notify("You are in a new branch. Files were not put back.")


async def _rows(terminal: Terminal, session: Session, everyone: Sequence[Session], depth: int) -> AsyncIterator[Choice]:
    name, indent = session["id"], "│ " * min(depth, 8)
    is_open, when = name == terminal.chat.id, ago(session["updatedAt"] / 1000)
    yield Choice(f"{indent}◆ {session['title']}", (name, None), note=when, is_current=is_open)
    page = await terminal.daemon.call("session.events", session=name, types=["user.message"], limit=_MESSAGES)
    own = [(event["seq"], event, False) for event in page["events"] if not depth or event["seq"] > session["forkedAt"]]
    forks = [(each["forkedAt"], each, True) for each in reversed(everyone) if each["parent"] == name]
    for _, item, is_fork in sorted([*own, *forks], key=lambda each: each[0]):
        if is_fork:
            async for choice in _rows(terminal, item, everyone, depth + 1):
                yield choice
        else:
            yield Choice(f"{indent}│ {one_line(item['text'], 200)}", (name, item))


async def _branch_before(terminal: Terminal, session: str, message: Event) -> None:
    call, environment = terminal.daemon.call, dict(terminal.environment)
    kinds = ["turn.started", "user.message", "assistant.message", "tool.finished"]
    page = await call("session.events", session=session, types=kinds, before=message["seq"], limit=1)
    first = next((event for event in page["events"] if event["type"] == "turn.started"), message)
    now, made = await call("session.get", session=terminal.chat.id), await _fork(terminal, session, at=first["seq"] - 1)
    # The branch would otherwise go back to the directory, the model and the mode of that moment.
    if made["cwd"] != now["cwd"]:
        await call("session.move", session=made["id"], cwd=now["cwd"], environment=environment)
    options = {key: now.get(key) for key in ("permissionMode", "model", "effort") if now.get(key) != made.get(key)}
    await call("session.configure", session=made["id"], options=options, environment=environment)
    await terminal.chat.open(made["id"])


async def _fork(terminal: Terminal, session: str, **where: int) -> Session:
    return dict(
        await terminal.daemon.call("session.fork", session=session, clientRequestId=os.urandom(8).hex(), **where)
    )
