"""/loops."""

import re
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from mendcode.api.client import UserError, budget_dialog
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.board import facts
from mendcode.api.ui.slots import Choice
from mendcode.features.loops import wishes
from mendcode.features.loops.contract import ENDED, LIVE, RESUMABLE, Details, Summary
from mendcode.features.loops.page import actions, boards, creating
from mendcode.features.loops.page.pages import LoopPage, LoopsPage
from mendcode.system.errors import NotFoundError, UsageError, suggestion
from mendcode.system.text import one_line


class _Way(NamedTuple):
    act: Callable[[Terminal, Summary], Awaitable[object]]
    help: str
    statuses: Sequence[str]  # of the loops that are meant when no id is given


_WAYS = {
    "run": _Way(actions.run_now, "Run a loop now", LIVE),
    "pause": _Way(actions.pause, "Pause a loop", LIVE),
    "resume": _Way(actions.resume, "Let a loop go on", RESUMABLE),
    "cancel": _Way(actions.cancel, "End a loop", (*LIVE, *RESUMABLE)),
    "budget": _Way(actions.budget, "Change a loop's limits", (*LIVE, *RESUMABLE, "exhausted")),
    "remove": _Way(actions.remove, "Delete a loop and its sessions", (*RESUMABLE, *ENDED)),
}
_INTERVAL = re.compile(r"(\d+[smhd])+")
_LIMITS = [Word(f"--{unit}", f"The limit on {unit}", needs_more=True) for unit in boards.LIMITS]


async def loops(terminal: Terminal, arguments: str) -> None:
    typed, rest = [*arguments.split(maxsplit=1), "", ""][:2]
    if (word := typed.lower()) == "create":
        await _create(terminal, rest)
    elif word in _WAYS:
        await _act(terminal, word, rest)
    elif word in ("", "list") or (word == "show" and not rest):
        await terminal.screen.browse(LoopsPage(terminal, await actions.loops(terminal)))
    elif loop := await _found(terminal, name := (rest if word == "show" else arguments).strip()):
        await terminal.screen.browse(LoopPage(terminal, loop))
    elif rest and (every := _INTERVAL.fullmatch(word)):
        raise UsageError(f"For a new loop: /loops create {one_line(rest, 200)} --every {every[0]}")
    else:
        ways = ["create", *_WAYS]
        takes = f"/loops takes a loop's id, or one of: {', '.join(ways)}."
        hint = suggestion(word, ways) or ' For a new one: /loops create "OBJECTIVE" --every 10m' * bool(rest)
        raise NotFoundError(f"There is no loop {one_line(name, 40)}. {takes}{hint}")


def words(terminal: Terminal, earlier: Sequence[str]) -> Sequence[Word] | Awaitable[Sequence[Word]]:
    match list(earlier):
        case []:
            return [Word("create", "Create a loop"), *(Word(name, way.help) for name, way in _WAYS.items())]
        case [name] if name in _WAYS:
            return _ids(terminal, _WAYS[name])
        case ["budget" | "resume", *_, last] if not last.startswith("--"):
            return [each for each in _LIMITS if each.text not in earlier]
    return []


async def _ids(terminal: Terminal, way: _Way) -> list[Word]:
    fitting = [each for each in await actions.loops(terminal) if each["status"] in way.statuses]
    return [Word(each["id"], one_line(each["objective"], 100)) for each in fitting]


async def _found(terminal: Terminal, name: str) -> Details | None:
    try:
        return await actions.details(terminal, name)
    except UserError as error:
        if error.kind != "not_found":
            raise
        return None


async def _create(terminal: Terminal, written: str) -> None:
    if written:
        loop: Summary | None = await creating.create(terminal, wishes.wish_of(wishes.parsed(written)))
    else:
        loop = await creating.guided(terminal)
    if loop and terminal.screen.is_plain:
        terminal.screen.notify(f"The loop runs {loop['cadence']}. /loops {loop['id']} shows it.")
    elif loop:
        await terminal.screen.browse(LoopPage(terminal, await actions.details(terminal, loop["id"])))


async def _act(terminal: Terminal, word: str, written: str) -> None:
    limits, typed = dict[str, str](), written.split(maxsplit=1)
    if word in ("budget", "resume"):
        limits, typed = budget_dialog.take_limits(written.split(), boards.LIMITS)
    if len(typed) > 1 and word != "run":
        raise UsageError(f"/loops {word} takes one loop's id, or none.")
    loop: Summary | None = await _found(terminal, typed[0]) if typed else await _meant(terminal, word)
    if typed and not loop:
        form = " A note follows the id, as in: /loops run ID NOTE" * (word == "run")
        raise NotFoundError(f"There is no loop {one_line(typed[0], 40)}. /loops lists them.{form}")
    if not loop:
        return
    if limits:
        loop = await actions.set_limits(terminal, loop, limits)
    if limits and word == "budget":
        if loop["status"] == "paused":
            terminal.screen.notify(f"/loops resume {loop['id']} lets it go on.")
        return
    await (actions.run_now(terminal, loop, typed[1]) if len(typed) > 1 else _WAYS[word].act(terminal, loop))
    if word in ("run", "pause", "resume"):
        loop = await actions.details(terminal, loop["id"])
        terminal.screen.notify(f"Loop {loop['id']}: {boards.doing(loop, time.time())}.")


async def _meant(terminal: Terminal, word: str) -> Summary | None:
    if not (fitting := [each for each in await actions.loops(terminal) if each["status"] in _WAYS[word].statuses]):
        what = "change the budget of" if word == "budget" else word
        raise NotFoundError(f"This project has no loop to {what}. /loops lists its loops.")
    if len(fitting) == 1:
        return fitting[0]
    choices = [
        Choice(
            one_line(each["objective"], 60), each, facts(each["id"], each["cadence"]), boards.doing(each, time.time())
        )
        for each in fitting
    ]
    picked = await terminal.screen.pick(Picker(_WAYS[word].help, choices))
    return picked.value if picked else None
