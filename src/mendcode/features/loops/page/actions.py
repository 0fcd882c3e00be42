"""What the user does with a loop: on a page, after /loops, and in the plain mode alike."""

import os
from collections.abc import Mapping
from typing import Any

from mendcode.api.client import budget_dialog
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal, in_session
from mendcode.api.ui.slots import Choice
from mendcode.features.loops.contract import Details, Removed, Summary
from mendcode.features.loops.page.boards import LIMITS, amounts, is_short
from mendcode.system.text import one_line


async def loops(terminal: Terminal) -> list[Summary]:
    return list(await terminal.chat.call("loop.list"))


async def details(terminal: Terminal, name: str) -> Details:
    loop: Details = await terminal.chat.call("loop.show", id=name)
    return loop


async def run_now(terminal: Terminal, loop: Summary, note: str = "") -> None:
    await _change(terminal, "run", loop, **{"note": note} if note else {})
    if loop["status"] != "idle":
        terminal.screen.notify("It is at work, so another run follows this one.")


async def pause(terminal: Terminal, loop: Summary) -> None:
    await _change(terminal, "pause", loop)


async def resume(terminal: Terminal, loop: Summary) -> None:
    await _change(terminal, "resume", loop)


async def cancel(terminal: Terminal, loop: Summary) -> None:
    if await _agrees(terminal, loop, "Cancel", "it never runs again; its reports stay"):
        await _change(terminal, "cancel", loop)


async def budget(terminal: Terminal, loop: Summary) -> None:
    """A loop that its budget has paused goes on."""
    is_held = is_short(loop)
    then = "The loop then goes on." * is_held
    if limits := await budget_dialog.ask_limit(terminal.screen, LIMITS, *amounts(loop), then=then):
        loop = await set_limits(terminal, loop, limits)
        if is_held and not is_short(loop):
            await resume(terminal, loop)


async def set_limits(terminal: Terminal, loop: Summary, limits: Mapping[str, str]) -> Summary:
    changed: Summary = await _change(terminal, "budget", loop, budget=limits)
    terminal.screen.notify(budget_dialog.in_words(LIMITS, *amounts(changed)), "success")
    return changed


async def remove(terminal: Terminal, loop: Summary) -> bool:
    if not await _agrees(terminal, loop, "Remove", "with its sessions and reports; a branch with its work stays"):
        return False
    chat = terminal.chat
    if loop["session"] in (chat.id, chat.child_of):
        await chat.new()
    removed: Removed = await chat.call("loop.remove", id=loop["id"])
    await terminal.daemon.call("session.delete", session=removed["session"])
    kept = f" Its work stays on {removed['kept']['branch']}, in {removed['kept']['path']}." if removed["kept"] else ""
    terminal.screen.notify(f"Removed loop {loop['id']}.{kept}", "success")
    return True


async def _agrees(terminal: Terminal, loop: Summary, verb: str, outcome: str) -> bool:
    choices = [Choice("No", False), Choice(f"{verb} it", True, outcome)]
    picker = Picker(f"{verb} loop {loop['id']}?", choices, one_line(loop["objective"], 200), query=None)
    return bool((picked := await terminal.screen.pick(picker)) and picked.value)


async def _change(terminal: Terminal, method: str, loop: Summary, **params: Any) -> Any:
    """A call that must not be made twice, even if the daemon ends before it answers."""
    place = {**in_session(terminal, loop["session"]), "id": loop["id"], "clientRequestId": os.urandom(8).hex()}
    return await terminal.daemon.call(f"loop.{method}", **place, **params)
