"""/handoff."""

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Page
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui import markdown
from mendcode.features.handoff.contract import RECEIVED, START, Handoff
from mendcode.protocol.events import DRAFTED
from mendcode.system.errors import UsageError


async def handoff(terminal: Terminal, goal: str) -> None:
    if not goal:
        await _look_back(terminal)
        return
    chat, screen, origin = terminal.chat, terminal.screen, terminal.chat.id
    try:
        if not origin:
            raise UserError("This session has no messages yet, so there is nothing to hand off. Send the goal here.")
        screen.notify("Writing the digest…")
        made: Handoff = await chat.call(START, goal=goal)
        if has_stayed := chat.id == origin:
            await chat.open(made["id"])
    except UserError:
        # The plain mode would send a draft at the next empty line, and has the command on its screen still.
        if not (screen.is_plain or screen.draft):
            screen.draft = f"/handoff {goal}" if origin else terminal.as_message(goal)
        raise
    if made["problem"]:
        screen.notify(f"The digest only quotes the old session. {made['problem']}", "warning")
    if not has_stayed:
        screen.notify(f"The new session “{made['title']}” is ready. /sessions opens it.", "success")
        return
    if not made["problem"]:
        screen.notify("This is the new session. The goal is not sent yet.", "success")
    # As it was typed, so that sending it can still put a pasted key in the vault.
    screen.draft = terminal.as_message("\n\n".join(filter(None, [goal, screen.draft])))


async def _look_back(terminal: Terminal) -> None:
    """Shows the digest, and puts a goal that was never sent back in the prompt."""
    chat, screen = terminal.chat, terminal.screen
    received = await chat.newest(1, RECEIVED)
    waiting = [event for event in await chat.newest(1, DRAFTED, "user.message") if event["type"] == DRAFTED]
    if not (received or waiting):
        raise UsageError("Say what the new session is for: /handoff GOAL")
    if received:
        title, digest = f"Digest of session {received[0]['from']}", received[0]["digest"]
        await screen.show(Page(title, lambda room: markdown.render(digest, room.width, room.look)))
    if waiting and not screen.draft:
        screen.draft = terminal.as_message(waiting[0]["draft"])
