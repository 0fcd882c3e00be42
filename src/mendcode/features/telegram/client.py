"""/remote-control."""

import asyncio
from collections.abc import Sequence
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picker, Report
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Check, Choice
from mendcode.features.telegram import words
from mendcode.features.telegram.contract import NEEDS_TOKEN, Invited, Status
from mendcode.features.telegram.words import SLASH


def menu(_terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    return [] if earlier else [Word(action, text) for action, text in words.ACTIONS.items()]


async def remote_control(terminal: Terminal, arguments: str) -> None:
    action, params = words.parse(arguments.split(), SLASH)
    screen = terminal.screen
    if action == "status":
        rows = words.rows(await _call(terminal, "status"), SLASH)
        await screen.show(Report("Remote control through Telegram", [*map(Check._make, rows)]))
    elif action == "off":
        screen.notify(words.switched_off(await _call(terminal, "stop", **params), SLASH))
    elif action == "unpair":
        before = await _call(terminal, "status")
        screen.notify(words.unpaired(before, await _call(terminal, "unpair", **params)))
    elif status := await _start(terminal):
        if action == "pair":
            await _pair(terminal)
        else:
            screen.notify(words.switched_on(status, SLASH), "success")


async def _call(terminal: Terminal, method: str, /, **params: Any) -> Any:
    return await terminal.chat.call(f"telegram.{method}", **params)


async def _start(terminal: Terminal) -> Status | None:
    given: dict[str, str] = {}
    while True:
        try:
            status: Status = await _call(terminal, "start", **given)
        except UserError as error:
            if error.kind != NEEDS_TOKEN:
                raise
            about = f"{'✗ ' * bool(given)}{error}\n{words.WHERE_FROM}\nIt stays hidden. {words.WHO_READS}"
        else:
            return status
        if not (token := await terminal.screen.ask(Input("The bot's token", about, is_hidden=True))):
            return None
        given = {"token": token}


async def _pair(terminal: Terminal) -> None:
    screen = terminal.screen
    await terminal.chat.require()  # so that the chat and the terminal share it
    invited: Invited = await _call(terminal, "pair")
    showing, problem = asyncio.ensure_future(_show(terminal, invited)), None
    try:
        with terminal.unasked():
            while not showing.done():
                status: Status = await _call(terminal, "status")
                if chat := words.newcomer(status, invited):
                    screen.notify(words.paired(chat, SLASH), "success")
                    return
                if status["codeExpiresAt"] != invited["expiresAt"]:
                    raise UserError(words.LAPSED)
                if problem != (problem := status["problem"]) and problem:
                    screen.notify(problem, "warning")
                await asyncio.wait([showing], timeout=0.5)
            await showing
            screen.notify(f"The code stays good until it expires. {SLASH} shows who is paired.")
    finally:
        showing.cancel()


async def _show(terminal: Terminal, invited: Invited) -> None:
    choices = [Choice("Copy the link", True), Choice("Close", False)]
    picker = Picker("Waiting for your chat", choices, words.invitation(invited), query=None)
    while (picked := await terminal.screen.pick(picker)) and picked.value:
        await terminal.screen.copy(invited["link"], "the link")
