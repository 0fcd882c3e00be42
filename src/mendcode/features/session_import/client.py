"""/import: this project's histories, of which one is opened or all are imported."""

from collections.abc import Sequence

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.words import ago
from mendcode.features.session_import import wording
from mendcode.features.session_import.contract import FIND, PROGRAMS, READ, Found, Outcome, Source

_LISTED = 30  # a title may be anywhere in its file, so each is read whole
_ALL = "all"
_NOTES = {"unchanged": "imported", "updated": "has grown", "copied": "has grown"}


async def choose(terminal: Terminal, _arguments: str) -> None:
    found: Found = await terminal.chat.call(FIND, here=True)
    sources = {source["path"]: source for source in found["sources"]}
    previews = [await _read(terminal, source, is_dry=True) for source in found["sources"][:_LISTED]]
    listed = sorted((each for each in previews + found["outcomes"] if "title" in each), key=lambda e: -e["updatedAt"])
    if not listed:
        raise UserError(
            "Claude Code, Codex and pi have no history of this project. `mendcode session import` reads all."
        )
    choices = [*map(_choice, listed), *[Choice(f"Import all {len(sources):,}", _ALL)] * (len(sources) > 1)]
    about = "This project's conversations in other programs. Their files are not changed."
    if not (picked := await terminal.screen.pick(Picker("Import", choices, about))):
        return
    if picked.value == _ALL:
        outcomes = [await _read(terminal, source) for source in sources.values()]
        _warn(terminal, outcomes)
        terminal.screen.notify(f"{wording.tally(outcomes)} /sessions lists them.")
        return
    outcome: Outcome = picked.value
    if source := sources.get(outcome["path"]):
        outcome = await _read(terminal, source)
    _warn(terminal, [outcome])
    if session := outcome.get("id"):
        await terminal.chat.open(session)
    if outcome["status"] == "copied":
        terminal.screen.notify(wording.COPIED)


async def _read(terminal: Terminal, source: Source, *, is_dry: bool = False) -> Outcome:
    outcome: Outcome = await terminal.chat.call(READ, source=source, dryRun=is_dry)
    return outcome


def _choice(outcome: Outcome) -> Choice:
    detail = " · ".join(filter(None, [PROGRAMS[outcome["program"]], _NOTES.get(outcome["status"])]))
    return Choice(outcome["title"], outcome, detail, ago(outcome["updatedAt"] / 1000))


def _warn(terminal: Terminal, outcomes: Sequence[Outcome]) -> None:
    for problem in (problem for outcome in outcomes for problem in wording.problems(outcome)):
        terminal.screen.notify(problem, "warning")
