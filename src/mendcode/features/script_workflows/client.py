"""/workflows."""

import shlex
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from mendcode.api.client import UserError, budget_dialog
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.board import facts
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.words import ago
from mendcode.features.script_workflows.contract import LIVE, RESUMABLE, UNITS, Details, Summary
from mendcode.features.script_workflows.page import actions, boards, starting
from mendcode.features.script_workflows.page.pages import RunPage, RunsPage
from mendcode.system.errors import NotFoundError, UsageError, suggestion
from mendcode.system.text import one_line


class _Way(NamedTuple):
    act: Callable[[Terminal, Summary], Awaitable[object]]
    help: str
    statuses: Sequence[str]  # of the runs that are meant when no id is given


_STOPPED = ("completed", "cancelled", *RESUMABLE)
_WAYS = {
    "answer": _Way(actions.answer, "Answer a run's question", (*LIVE, *RESUMABLE)),
    "pause": _Way(actions.pause, "Pause a run", LIVE),
    "resume": _Way(actions.resume, "Let a run go on", RESUMABLE),
    "cancel": _Way(actions.cancel, "End a run", (*LIVE, "paused", "interrupted")),
    "budget": _Way(actions.budget, "Change a run's limits", (*LIVE, *RESUMABLE)),
    "verify": _Way(actions.verify, "Check a run's contract again", ("completed", "blocked")),
    "apply": _Way(actions.apply, "Put a run's merged work in the checkout", _STOPPED),
    "remove": _Way(actions.remove, "Delete a run and its worktrees", _STOPPED),
}
_OF_THE_COMMAND_LINE = {
    "--args": "Here each argument is written as NAME=VALUE, and a value may be JSON.",
    "--detach": "A run that starts here needs no --detach: it goes on when you close its page.",
    **dict.fromkeys(
        ("--model", "-m", "--effort", "--permission-mode", "--dangerous", "-d"),
        "A run that starts here has this session's model, effort and permission mode. Choose those first.",
    ),
    **dict.fromkeys(("--edited", "--stored"), "/workflows resume asks which text to run, if the script has changed."),
}
_LIMITS = [Word(f"--{unit}", f"The limit on {unit}", needs_more=True) for unit in UNITS]


async def workflows(terminal: Terminal, arguments: str) -> None:
    written = _split(arguments)
    if own := next((each for each in written if each.partition("=")[0] in _OF_THE_COMMAND_LINE), None):
        raise UsageError(_OF_THE_COMMAND_LINE[own.partition("=")[0]])
    limits, typed = budget_dialog.take_limits(written, UNITS)
    word, *rest = typed or ["list"]
    if limits and word.lower() not in ("run", "budget", "resume"):
        raise UsageError("Limits go with /workflows run, budget and resume.")
    if word.lower() == "run":
        await _run(terminal, rest, limits)
    elif way := _WAYS.get(word.lower()):
        if len(rest) > 1:
            raise UsageError(f"/workflows {word} takes one run's id, or none.")
        await _act(terminal, word.lower(), way, "".join(rest), limits)
    elif word.lower() == "list" or (word.lower() == "show" and not rest):
        await terminal.screen.browse(RunsPage(terminal, await actions.runs(terminal)))
    else:
        await _open(terminal, rest[0] if word.lower() == "show" else word)


def words(terminal: Terminal, earlier: Sequence[str]) -> Sequence[Word] | Awaitable[Sequence[Word]]:
    match list(earlier):
        case []:
            return [Word("run", "Start a workflow"), *(Word(name, way.help) for name, way in _WAYS.items())]
        case ["run"]:
            return _names(terminal)
        case [name] if name in _WAYS:
            return _ids(terminal, _WAYS[name])
        case ["budget" | "resume", *_, last] if not last.startswith("--"):
            return [each for each in _LIMITS if each.text not in earlier]
    return []


async def _names(terminal: Terminal) -> list[Word]:
    usable = [each for each in await starting.available(terminal) if not each["problem"]]
    return [Word(shlex.quote(each["name"]), each["description"]) for each in usable]


async def _ids(terminal: Terminal, way: _Way) -> list[Word]:
    fitting = [each for each in await actions.runs(terminal) if each["status"] in way.statuses]
    return [Word(each["id"], facts(each["name"], boards.RUNS[each["status"]].word)) for each in fitting]


def _split(arguments: str) -> list[str]:
    lexer = shlex.shlex(arguments, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""  # a path may have backslashes
    try:
        return list(lexer)
    except ValueError:
        raise UsageError('A quote is not closed. Write a value with spaces or quotes as topic="it\'s new".') from None


async def _open(terminal: Terminal, name: str) -> None:
    if run := await _found(terminal, name):
        await terminal.screen.browse(RunPage(terminal, run))
        return
    ways = ["run", *_WAYS]
    advice = f"/workflows takes a run's id, or one of: {', '.join(ways)}.{suggestion(name, ways)}"
    if name.endswith(starting.ENDINGS) or name in (each["name"] for each in await starting.available(terminal)):
        advice = f"To start that workflow: /workflows run {one_line(name, 200)}"
    raise NotFoundError(f"There is no run {one_line(name, 40)}. {advice}")


async def _found(terminal: Terminal, name: str) -> Details | None:
    try:
        return await actions.details(terminal, name)
    except UserError as error:
        if error.kind != "not_found":
            raise
        return None


async def _run(terminal: Terminal, typed: Sequence[str], limits: dict[str, str]) -> None:
    run = await starting.start(terminal, typed, limits)
    if run and not terminal.screen.is_plain:  # where a list that is open would hold its agents' approvals back
        await terminal.screen.browse(RunPage(terminal, await actions.details(terminal, run["id"])))


async def _act(terminal: Terminal, word: str, way: _Way, name: str, limits: dict[str, str]) -> None:
    run: Summary | None = await _found(terminal, name) if name else await _meant(terminal, word, way)
    if name and not run:
        then = ", and then shows the question" * (word == "answer")
        raise NotFoundError(f"There is no run {one_line(name, 40)}. /workflows {word} takes a run's id or none{then}.")
    if not run:
        return
    if limits:
        run = await actions.set_limits(terminal, run, limits)
    if limits and word == "budget":
        if run["status"] == "paused":
            terminal.screen.notify(f"/workflows resume {run['id']} lets it go on.")
        return
    await way.act(terminal, run)
    if word in ("pause", "resume", "verify"):
        run = await actions.details(terminal, run["id"])
        terminal.screen.notify(f"{one_line(run['name'], 60)}: {boards.RUNS[run['status']].word}.")


async def _meant(terminal: Terminal, word: str, way: _Way) -> Summary | None:
    fitting = [each for each in await actions.runs(terminal) if each["status"] in way.statuses]
    if word == "answer":
        fitting = [each for each in fitting if (await actions.details(terminal, each["id"]))["questions"]]
    if not fitting:
        what = "change the budget of" if word == "budget" else word
        raise NotFoundError(f"This project has no run to {what}. /workflows lists its runs.")
    if len(fitting) == 1:
        return fitting[0]
    choices = [
        Choice(each["name"], each, facts(each["id"], boards.RUNS[each["status"]].word), ago(each["startedAt"] / 1000))
        for each in fitting
    ]
    picked = await terminal.screen.pick(Picker(way.help, choices))
    return picked.value if picked else None
