"""/tasks: this session's children, whoever started them."""

from collections.abc import Mapping
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.words import ago
from mendcode.protocol.events import message_text
from mendcode.system.errors import UsageError

_STATES = {"waiting": "needs you", "running": "working", "stopping": "stopping"}
_KEYS = {"enter": "open", "ctrl+x": "cancel", "ctrl+y": "put its answer in the prompt"}
_ANSWERS_LOOKED_AT = 20


async def tasks(terminal: Terminal, word: str) -> None:
    chat = terminal.chat
    if word.lower() == "back":
        if not chat.child_of:
            raise UserError("This session is nobody's child.")
        await chat.open(chat.child_of)
        return
    if word:
        raise UsageError("Say /tasks, or /tasks back.")
    selected, news = None, ""
    while choices := await _choices(terminal):
        if news:  # only now, or a key that answers it would come before the list is back
            terminal.screen.notify(news)
        if not (picked := await terminal.screen.pick(Picker("Tasks", choices, start=selected, keys=_KEYS))):
            return
        selected, news = picked.value, ""
        if not selected:
            continue
        if picked.key == "enter":
            await chat.open(selected)
            return
        if picked.key == "ctrl+y":
            await _bring_answer(terminal, selected)
            return
        stopped = await terminal.daemon.call("session.interrupt", session=selected, clearQueue=True)
        news = "Cancelled." if stopped["interrupted"] else "That is not at work."
    terminal.screen.notify("This session has no child sessions. The agent starts them, and so does /review.")


async def _choices(terminal: Terminal) -> list[Choice]:
    """From inside a child, its parent and siblings come along."""
    chat, choices = terminal.chat, list[Choice]()
    for parent in filter(None, [chat.id, chat.child_of]):
        group = "Beside this session" * (parent != chat.id)
        children = await terminal.daemon.call("session.children", session=parent)
        choices += [_choice(child, group)._replace(is_current=child["id"] == chat.id) for child in reversed(children)]
    if chat.child_of:
        title = (await terminal.daemon.call("session.get", session=chat.child_of))["title"]
        choices.insert(0, Choice("‹ Back to the parent", chat.child_of, title))
    return choices


def _choice(child: Mapping[str, Any], group: str) -> Choice:
    state = _STATES.get(child["state"]) or f"{child['status'] or 'not started'} · {ago(child['updatedAt'] / 1000)}"
    return Choice(child["title"], child["id"], f"{child.get('role', 'child')} · {child['model']}", state, group)


async def _bring_answer(terminal: Terminal, session: str) -> None:
    wanted = {"types": ["assistant.message"], "limit": _ANSWERS_LOOKED_AT}
    replies = (await terminal.daemon.call("session.events", session=session, **wanted))["events"]
    if not (answer := next(filter(None, (message_text(each["blocks"]).strip() for each in reversed(replies))), "")):
        raise UserError("It has not said anything yet.")
    if session == terminal.chat.id and terminal.chat.child_of:
        await terminal.chat.open(terminal.chat.child_of)
    terminal.screen.draft = terminal.as_message(f"{terminal.screen.draft}\n\n{answer}\n\n".lstrip())
