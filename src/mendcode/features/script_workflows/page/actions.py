"""What the user does with a run: on a page, after /workflows, and in the plain mode alike."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mendcode.api.client import UserError, budget_dialog
from mendcode.api.client.changes import changes
from mendcode.api.client.confirmation import Confirmation
from mendcode.api.client.consent import diff
from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Terminal, in_session
from mendcode.api.ui.rows import BLANK, Row, Span, cells, hang, paragraphs
from mendcode.api.ui.slots import Choice
from mendcode.api.ui.words import short_path
from mendcode.features.script_workflows.contract import (
    LIVE,
    UNITS,
    AtStake,
    Details,
    Preview,
    Question,
    Resumed,
    Summary,
)
from mendcode.features.script_workflows.page.boards import is_short
from mendcode.system import patches
from mendcode.system.text import exact, one_line

_SCRIPTS = [
    Choice("Run the edited script", "edited", "results that do not depend on the change are kept"),
    Choice("Run the earlier script", "stored", "as the journal has it"),
]
_FITS_A_DIALOG, _FITS_THE_HINTS = 200, 30  # characters


async def runs(terminal: Terminal) -> list[Summary]:
    return list(await terminal.chat.call("workflow.list"))


async def details(terminal: Terminal, name: str) -> Details:
    run: Details = await terminal.chat.call("workflow.show", id=name)
    return run


async def pause(terminal: Terminal, run: Summary) -> None:
    await _change(terminal, "pause", run)


async def resume(terminal: Terminal, run: Summary) -> None:
    try:
        resumed: Resumed = await _change(terminal, "resume", run)
    except UserError as error:
        if error.kind != "diverged":
            raise
        where = str(error).partition(" Nothing was changed.")[0]  # the rest is for the command line
        picker = Picker("The script has changed", _SCRIPTS, where, query=None)
        if not (picked := await terminal.screen.pick(picker)):
            return
        resumed = await _change(terminal, "resume", run, script=picked.value)
    if resumed["warning"]:
        terminal.screen.notify(resumed["warning"], "warning")


async def cancel(terminal: Terminal, run: Summary) -> None:
    choices = [Choice("No", False), Choice("Cancel it", True, "its agents stop, and it cannot be resumed")]
    picked = await terminal.screen.pick(Picker(f"Cancel {_named(run)}?", choices, query=None))
    if picked and picked.value:
        await _change(terminal, "cancel", run)


async def verify(terminal: Terminal, run: Summary) -> None:
    await _change(terminal, "verify", run)


async def budget(terminal: Terminal, run: Summary) -> None:
    """A run that its budget has paused goes on."""
    is_held = is_short(run)
    then = "The run then goes on." * is_held
    if limits := await budget_dialog.ask_limit(terminal.screen, UNITS, run["budget"], run["spent"], then=then):
        run = await set_limits(terminal, run, limits)
        if is_held and not is_short(run):
            await resume(terminal, run)


async def set_limits(terminal: Terminal, run: Summary, limits: Mapping[str, str]) -> Summary:
    changed: Summary = await _change(terminal, "budget", run, budget=limits)
    terminal.screen.notify(budget_dialog.in_words(UNITS, changed["budget"], changed["spent"]), "success")
    return changed


async def answer(terminal: Terminal, run: Summary, meant: Question | None = None) -> None:
    """Its first question, unless another is meant."""
    if not (questions := (await details(terminal, run["id"]))["questions"]):
        raise UserError(f"{_named(run)} has no question for you.")
    question = meant if meant and meant in questions else questions[0]
    if (text := await _ASKERS[question["kind"]](terminal, run, question)) is not None:
        run = await _change(terminal, "answer", run, question=question["id"], text=text)
        if run["status"] in ("paused", "interrupted"):
            terminal.screen.notify("It has the answer, and goes on when you resume it.")


async def apply(terminal: Terminal, run: Summary) -> None:
    preview: Preview = await _call(terminal, "preview", run)
    if await _showing(terminal, run, preview, {"y": "apply"}, leaving="no").ask():
        done = await _change(terminal, "apply", run, version=preview["version"])
        terminal.screen.notify(done["text"], "success")


async def remove(terminal: Terminal, run: Summary) -> bool:
    screen, title = terminal.screen, f"Remove {_named(run)}?"
    if run["status"] in LIVE:
        raise UserError(f"{_named(run)} is at work. Cancel it first.")
    choices = [Choice("No", False), Choice("Remove it", True, "with its journal, result and worktrees")]
    if not ((picked := await screen.pick(Picker(title, choices, query=None))) and picked.value):
        return False
    stake: AtStake = await _change(terminal, "remove", run)
    while not stake["isRemoved"]:  # asked again if the work has changed meanwhile
        warning, work = "Its work that was not applied goes with it, and /undo cannot bring it back.", stake["work"]

        def rows(width: int, warning: str = warning, work: list[str] = work) -> Iterator[Row]:
            yield from [BLANK, *paragraphs(warning, width), BLANK]
            yield from (
                row for each in work for row in hang(Span("• ", "muted"), paragraphs(each, width - 2, "yellow"))
            )

        if not await Confirmation(screen, title, {"d": "delete it all"}, rows, "\n".join([*work, warning])).ask():
            return False
        stake = await _change(terminal, "remove", run, version=stake["version"])
    screen.notify(f"Removed {_named(run)}.", "success")
    return True


async def _ask_question(terminal: Terminal, run: Summary, question: Question) -> str | None:
    screen, title = terminal.screen, f"{one_line(run['name'], 40)} asks"
    text = "\n\n".join(filter(None, [question["detail"], question["text"]]))

    def rows(width: int) -> list[Row]:
        detail = [BLANK, *paragraphs(question["detail"], width)] if question["detail"] else []
        return [BLANK, *paragraphs(question["text"], width, "bold" * bool(detail)), *detail]

    if not screen.is_plain and (len(text) > _FITS_A_DIALOG or text.count("\n") > 2):  # which would cut it short
        options = {str(number): each for number, each in enumerate(question["options"], 1)}
        fits = 0 < len(options) < 10 and sum(cells(each) + 5 for each in options.values()) <= _FITS_THE_HINTS
        answers = {key: one_line(each, _FITS_THE_HINTS) for key, each in options.items()} if fits else {"a": "answer"}
        key = await Confirmation(screen, title, answers, rows, text, leaving="later").ask()
        if fits or not key:
            return options.get(key)
        text = one_line(question["text"], _FITS_A_DIALOG)
    if not question["options"]:
        return (await screen.ask(Input(title, text, is_multiline=True)) or "").strip() or None
    choices = [Choice(each, each) for each in question["options"]]
    picked = await screen.pick(Picker(title, choices, text, query=None if len(choices) < 10 else ""))
    return picked.value if picked else None


async def _ask_command(terminal: Terminal, run: Summary, question: Question) -> str | None:
    command = exact(question["detail"])

    def rows(width: int) -> list[Row]:
        written = paragraphs(command, width - 2, "bold", by_word=False)
        return [BLANK, *paragraphs(question["text"], width), BLANK, *hang(Span("$ ", "gutter accent"), written)]

    title, text = f"Let {one_line(run['name'], 40)} run this?", f"{question['text']}\n$ {command}"
    answers = {"y": "run it", "n": "refuse", "A": "allow all"}
    key = await Confirmation(terminal.screen, title, answers, rows, text, leaving="later").ask()
    return {"y": "yes", "n": "no", "A": "all"}.get(key)


async def _ask_apply(terminal: Terminal, run: Summary, _question: Question) -> str | None:
    try:
        preview: Preview = await _call(terminal, "preview", run)
    except UserError as error:  # the checkout has changed since it asked, and the run still needs an answer
        choices = [Choice("Answer later"), Choice("Leave the work on its branch", "leave", "the run goes on")]
        picked = await terminal.screen.pick(Picker("It cannot be applied now", choices, str(error), query=None))
        return picked.value if picked else None
    key = await _showing(terminal, run, preview, {"y": "apply", "n": "leave it"}, "later").ask()
    return {"y": "apply", "n": "leave"}.get(key)


_ASKERS = {"question": _ask_question, "command": _ask_command, "apply": _ask_apply}


def _showing(
    terminal: Terminal, run: Summary, preview: Preview, answers: Mapping[str, str], leaving: str
) -> Confirmation:
    files, checkout = preview["files"], short_path(Path(preview["checkout"]), terminal.environment.get("HOME"))
    size = patches.size(len(files), sum(each["added"] for each in files), sum(each["removed"] for each in files))
    first = f"This changes {size}, in {checkout}. Nothing is staged or committed."

    def rows(width: int) -> Iterator[Row]:
        yield from [BLANK, *paragraphs(first, width)]
        yield from (row for note in preview["notes"] for row in paragraphs(note, width, "yellow"))
        yield BLANK
        yield from changes(files, width)

    text = "\n".join([diff(files), first, *preview["notes"]])
    title = f"Apply the work of {one_line(run['name'], 40)}?"
    return Confirmation(terminal.screen, title, answers, rows, text, leaving=leaving)


def _named(run: Summary) -> str:
    return f"{one_line(run['name'], 40)} ({run['id']})"


async def _call(terminal: Terminal, method: str, run: Summary, **params: Any) -> Any:
    return await terminal.daemon.call(
        f"workflow.{method}", **in_session(terminal, run["session"]), id=run["id"], **params
    )


async def _change(terminal: Terminal, method: str, run: Summary, **params: Any) -> Any:
    """A call that must not be made twice, even if the daemon ends before it answers."""
    return await _call(terminal, method, run, **params, clientRequestId=os.urandom(8).hex())
