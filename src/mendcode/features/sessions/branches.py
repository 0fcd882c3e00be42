"""/fork, /tree and /retry. A branch shares its parent's conversation. Files are put back only by undo."""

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
    ends = (end async for end in chat.events("turn.finished") if "compacts" not in end)
    files, end = await chat.attachments(message), await anext(ends, None)
    if not await _settle_files(terminal, message):
        return
    if end and end["status"] == "completed":
        await _branch_before(terminal, chat.id, message)
        terminal.screen.notify("Trying again in a new branch; /tree has the earlier answer.")
    command = message.get("command")
    await chat.send(message["text"].partition(" ")[2] if command else message["text"], files, command=command)


async def _settle_files(terminal: Terminal, message: Event) -> bool:
    """Offer to take back what the earlier attempt changed. False when the user cancels."""
    if not _has_undo(terminal):
        terminal.screen.notify("Undo is off, so files were not put back.")
        return True
    caller = {key: value for key, value in terminal.chat.place().items() if key in ("session", "environment", "flags")}
    request = {**caller, "scope": "files", "at": message["seq"]}
    try:
        preview = await terminal.daemon.call("undo.preview", **request)
    except UserError as error:
        if error.kind != "not_found":
            terminal.screen.notify(f"Files were not put back. {error}", "warning")
        return True
    if not (preview["files"] or preview["conflicts"]):
        left = [f"Not captured: {each['path']}." for each in preview["notCaptured"][:3]]
        terminal.screen.notify(" ".join(["No files were put back.", *preview["notes"], *left]))
        return True
    parts = {"files": "Can be put back", "conflicts": "In conflict, and kept", "notCaptured": "Not captured"}
    about = [
        f"{lead}: {one_line(', '.join(each['path'] for each in preview[part]), 200)}"
        for part, lead in parts.items()
        if preview[part]
    ]
    choices = [Choice("Put the files back, then retry", True), Choice("Retry with the files as they are", False)]
    picker = Picker("The last attempt changed files", choices, "\n".join(about + preview["notes"]), query=None)
    if (picked := await terminal.screen.pick(picker)) and picked.value:
        await terminal.daemon.call("undo.apply", **request, clientRequestId=os.urandom(8).hex())
    return bool(picked)


def _has_undo(terminal: Terminal) -> bool:
    return any(feature.id == "undo" and feature.on for feature in terminal.settings.features())


async def tree(terminal: Terminal, _arguments: str) -> None:
    chat = terminal.chat
    if not chat.id:
        raise UserError(_EMPTY)
    listed = await terminal.daemon.call("session.list")
    family = {each["id"]: each for each in listed if "childOf" not in each or each["id"] == chat.id}
    root = family[chat.id]
    while root["parent"] in family:
        root = family[root["parent"]]
    choices = [choice async for choice in _rows(terminal, root, list(family.values()), 0)]
    about = "Choose a ◆ branch to open it, or a message to go back to it."
    if not (picked := await terminal.screen.pick(Picker("Branches", choices, about, start=(chat.id, None)))):
        return
    session, message = picked.value
    if not message:
        await chat.open(session)
        return
    if _has_undo(terminal) and await _is_in_chat(terminal, message):
        ways = [
            Choice("Branch from here", False, "in a new session; files stay as they are"),
            Choice("Rewind to here", True, "files, conversation or both, after a preview"),
        ]
        if not (way := await terminal.screen.pick(Picker(one_line(message["text"], 60), ways, query=None))):
            return
        if way.value:
            await terminal.run(f"/undo @{message['seq']}")
            return
    await _branch_before(terminal, session, message)
    terminal.screen.draft = terminal.as_message(message["text"], is_command="command" in message)
    terminal.screen.notify("You are in a new branch. Files were not put back.")


async def _is_in_chat(terminal: Terminal, message: Event) -> bool:
    """A fork's first messages are listed under its parent."""
    page = await terminal.daemon.call("session.events", session=terminal.chat.id, after=message["seq"] - 1, limit=1)
    return any(event.get("input") == message["input"] for event in page["events"])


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
