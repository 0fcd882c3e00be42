"""What the keymap's actions do."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from mendcode.api.ui.words import MODES
from mendcode.protocol.events import DRIVES_TURNS, OWN_WORK
from mendcode.system.errors import UsageError
from mendcode.system.job_control import check_can_suspend, suspend
from mendcode.system.text import ESCAPE_TWICE

if TYPE_CHECKING:
    from mendcode.client.tui.screen import Screen

_AGAIN_SECONDS = 2


def perform(screen: Screen, action: str) -> None:
    if action.startswith("/"):
        screen.workbench.spawn(screen.workbench.run(action))
    elif action in _ACTIONS:
        _ACTIONS[action](screen)


def _send(screen: Screen) -> None:
    had_text = bool(screen.composer.editor.text)
    screen.toasts.clear()
    is_command = screen.composer.editor.text.startswith("/")
    screen.composer.enter()
    if not had_text or not (is_command or screen.composer.editor.text):
        screen.transcript.top = None


def _interrupt(screen: Screen) -> None:
    if screen.composer.completion.kind and not screen.request:
        screen.composer.completion.close()
    elif not _stop_work(screen):
        side, is_covered = screen.side, screen.pointer.selection or screen.request
        if side and not (side.page.is_lasting or screen.toasts.shown or is_covered):
            side.page.close()
        elif not (is_covered or screen.composer.editor.text or (side and not side.page.is_lasting)):
            _step_back(screen)
        screen.toasts.clear()
        screen.pointer.selection = None


def _step_back(screen: Screen) -> None:
    """Only a press that had nothing to stop or close counts towards two, so hammering the key opens nothing early."""
    workbench, layout = screen.workbench, screen.layout
    if workbench.chat.child_of:
        workbench.spawn(workbench.chat.open(workbench.chat.child_of))
    elif time.monotonic() < layout.twice_until and workbench.chat.id:
        layout.twice_until = 0
        perform(screen, workbench.keymap.actions.get(ESCAPE_TWICE, ""))
    else:
        layout.twice_until = time.monotonic() + _AGAIN_SECONDS / 2


def _complete(screen: Screen) -> None:
    if screen.side and not (screen.composer.editor.text or screen.request):
        screen.focus(side=True)
    else:
        screen.composer.tab()


def _stop_work(screen: Screen) -> bool:
    workbench, chat = screen.workbench, screen.workbench.chat

    async def stop_turn() -> None:
        await screen.composer.take_back(chat.state.queued)
        await workbench.daemon.call("session.interrupt", session=chat.id)

    async def stop_line() -> None:
        if lines := [item for item in chat.state.background if item["kind"] == OWN_WORK]:
            await workbench.daemon.call("background.stop", session=chat.id, id=lines[-1]["id"])

    if cancel := next((each.cancel for each in screen.indicators.values() if each.cancel), None):
        cancel()
        return True
    if screen.is_looking_on:
        return False
    if chat.is_sending:
        workbench.spawn(workbench.daemon.call("session.withdraw"))
    if (request := screen.request) and "from" in request.event and not chat.is_busy:
        workbench.spawn(workbench.daemon.call("session.interrupt", session=request.event["from"]["session"]))
        return True
    if chat.state.calls and not chat.is_busy:
        workbench.spawn(stop_line())
    elif chat.is_busy or chat.state.has_work(DRIVES_TURNS):
        workbench.spawn(stop_turn())
    else:
        return False
    return True


def _clear(screen: Screen) -> None:
    if screen.pointer.selection and not screen.workbench.preferences.values["copyOnSelect"]:
        screen.pointer.copy_selection()
        screen.pointer.selection = None
    elif screen.composer.editor.text and not screen.request:
        screen.composer.replace("")
    else:
        is_again = time.monotonic() < screen.layout.quit_until
        if not is_again:
            _stop_work(screen)
        _quit(screen)


def _quit(screen: Screen) -> None:
    if time.monotonic() < screen.layout.quit_until:
        screen.quit()
    screen.layout.quit_until = time.monotonic() + _AGAIN_SECONDS
    asyncio.get_running_loop().call_later(_AGAIN_SECONDS, screen.changed)


def _cycle_mode(screen: Screen) -> None:
    """`full` is never a keystroke away. Nor does the mode change under an open request, which it could answer."""
    screen.workbench.require_control()
    chat, cycle = screen.workbench.chat, [mode for mode in MODES if mode != "full"]
    mode = cycle[(cycle.index(chat.mode) + 1) % len(cycle)] if chat.mode in cycle else cycle[0]
    if not screen.request:
        chat.previous_mode = chat.mode
        chat.setup = chat.setup and {**chat.setup, "permissionMode": mode}
        screen.notify(f"{mode}: {MODES[mode][1]}")
        screen.workbench.spawn(chat.configure(permissionMode=mode))


def _copy_code(screen: Screen) -> None:
    lines = screen.transcript.lines
    blocks = [
        (abs(y - len(lines) / 2), span.action[1])
        for y, line in enumerate(lines)
        for span in line.row
        if span.style.endswith("code-block") and span.action
    ]
    if not blocks:
        raise UsageError("No code block is on the screen.")
    screen.workbench.spawn(screen.copy(min(blocks)[1], "the code"))


def _page(screen: Screen, direction: int) -> None:
    if not ((request := screen.request) and request.page(direction)):
        screen.transcript.page(direction)


def _to_prompt(screen: Screen, direction: int) -> None:
    async def go() -> None:
        transcript, chat = screen.transcript, screen.workbench.chat
        (seq, part), line = transcript.lines[0].position
        where = (
            {"after": min(seq, chat.history.newest)}
            if direction > 0
            else {"before": min(seq + bool(line or part), chat.history.newest + 1)}
        )
        page = await screen.workbench.daemon.call(
            "session.events", session=chat.id, types=["user.message"], limit=1, **where
        )
        if page["events"]:
            await transcript.go_to((page["events"][0]["seq"], 0))
        elif direction > 0:
            transcript.top = None

    if screen.transcript.lines:
        screen.workbench.spawn(go())


async def _suspend(screen: Screen) -> None:
    check_can_suspend()
    if screen.is_lent:  # the program that has the terminal was suspended, and gets it back
        suspend()
        return
    screen.require_nothing_live()
    link = screen.workbench.daemon
    await link.release()
    with screen.lent():
        suspend()
    if not screen.workbench.remote:
        await link.connect()
    screen.toasts.clear()


_ACTIONS: dict[str, Callable[[Screen], object]] = {
    "send": _send,
    "complete": _complete,
    "newline": lambda screen: screen.composer.editor.insert("\n"),
    "interrupt": _interrupt,
    "clear": _clear,
    "quit": _quit,
    "cycleMode": _cycle_mode,
    "externalEditor": lambda screen: screen.workbench.spawn(screen.composer.edit_outside()),
    "unfoldPaste": lambda screen: screen.composer.draft.unfold(),
    "pasteImage": lambda screen: screen.workbench.spawn(screen.composer.paste_image()),
    "expandAll": lambda screen: screen.transcript.rows.toggle_all(),
    "copyCode": _copy_code,
    "pageUp": lambda screen: _page(screen, -1),
    "pageDown": lambda screen: _page(screen, 1),
    "lineUp": lambda screen: screen.transcript.scroll(-1),
    "lineDown": lambda screen: screen.transcript.scroll(1),
    "previousPrompt": lambda screen: _to_prompt(screen, -1),
    "nextPrompt": lambda screen: _to_prompt(screen, 1),
    "top": lambda screen: screen.transcript.seek(0),
    "latest": lambda screen: screen.transcript.seek(1),
    "switchFocus": lambda screen: screen.focus(side=not screen.focused_side),
    "redraw": lambda screen: screen.window.resized(),
    "suspend": lambda screen: screen.workbench.spawn(_suspend(screen)),
}
