"""/undo and /redo."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Page, Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui import diff
from mendcode.api.ui.rows import BLANK, Row, Span, clip, line, paragraphs
from mendcode.api.ui.slots import Choice, Room
from mendcode.features.undo import words
from mendcode.system.text import counted

if TYPE_CHECKING:
    from mendcode.features.undo.contract import Outcome

_PREVIEW_ROWS, _LISTED = 12, 2000
_DETAILS = "details"


async def undo(terminal: Terminal, arguments: str) -> None:
    """The argument is a turn's number, or @ and the number of an event in it."""
    number = arguments.strip().removeprefix("@")
    if arguments.strip() and not (number.isascii() and number.isdigit() and len(number) < 10):
        raise UserError("Give a turn's number, such as /undo 2, or choose a message in /tree.")
    where = {"at" if "@" in arguments else "turn": int(number)} if number else {}
    files = await _preview_if_any(terminal, scope="files", **where)
    both = await _preview_if_any(terminal, **where) if files else await _call(terminal, "undo.preview", **where)
    offers: list[tuple[Choice, Outcome]] = []

    def offer(label: str, detail: str, outcome: Outcome, **request: Any) -> None:
        # The turn is named, so that what is applied is what was shown.
        pinned = {"at": outcome["at"]} if outcome["turn"] else {}
        offers.append((Choice(label, {"scope": outcome["scope"], **pinned, **request}, detail), outcome))

    has_files = bool(both and files and files["at"] == both["at"])
    if both and has_files:
        offer("Files and conversation", words.tally(both), both)
    elif both:
        offer("Conversation", "it has no changes to files to take back", both)
    if files and (has_files or not where):
        offer("Files only", "keep the conversation" if has_files else f"of {words.subject(files)}", files)
    if both and has_files:
        kept: Outcome = {**both, "scope": "conversation", "files": [], "conflicts": [], "notCaptured": [], "notes": []}
        offer("Conversation only", "keep the files as they are", kept)
    if (main := offers[0][1])["conflicts"]:
        forced = await _call(terminal, "undo.preview", **offers[0][0].value, force=True)
        if len(forced["conflicts"]) < len(main["conflicts"]):
            offer("Override the conflicts too", "/redo brings your versions back", forced, force=True)
    if request := await _choose(terminal, f"Undo {words.subject(main)}", offers):
        done = await _apply(terminal, request)
        if done["scope"] != "files":
            _return_message(terminal, done)


async def redo(terminal: Terminal, _arguments: str) -> None:
    preview = await _call(terminal, "undo.preview", redo=True)
    if preview["conflicts"] or preview["notCaptured"] or preview["notes"]:
        offer = Choice("Redo the rest", {"redo": True}, words.tally(preview))
        if not await _choose(terminal, f"Redo {words.subject(preview)}", [(offer, preview)]):
            return
    done = await _apply(terminal, {"redo": True})
    if terminal.screen.draft == terminal.as_message(done["message"], is_command=done["isCommand"]):
        terminal.screen.draft = ""


def _return_message(terminal: Terminal, done: Outcome) -> None:
    draft, message = terminal.screen.draft, done["message"]  # a key binding may have run this in the middle of typing
    terminal.screen.draft = (
        f"{draft}\n\n{message}" if draft.strip() else terminal.as_message(message, is_command=done["isCommand"])
    )


async def _call(terminal: Terminal, method: str, **request: Any) -> Outcome:
    if not terminal.chat.id:
        raise UserError("This session has no messages yet.")
    caller = {key: value for key, value in terminal.chat.place().items() if key in ("session", "environment", "flags")}
    outcome: Outcome = await terminal.daemon.call(method, **caller, **request)
    return outcome


async def _preview_if_any(terminal: Terminal, **request: Any) -> Outcome | None:
    try:
        return await _call(terminal, "undo.preview", **request)
    except UserError as error:
        if error.kind != "not_found":
            raise
        return None


async def _apply(terminal: Terminal, request: dict[str, Any]) -> Outcome:
    done = await _call(terminal, "undo.apply", **request, clientRequestId=os.urandom(8).hex())
    if conflicts := [each["path"] for each in done["conflicts"]]:
        more = f" and {len(conflicts) - 3:,} more" * (len(conflicts) > 3)
        terminal.screen.notify(
            f"Kept {counted(len(conflicts), 'conflict')}: {', '.join(conflicts[:3])}{more}.", "warning"
        )
    return done


async def _choose(terminal: Terminal, title: str, offers: list[tuple[Choice, Outcome]]) -> dict[str, Any] | None:
    screen, choices = terminal.screen, [choice for choice, _ in offers]
    outcomes = {choice.label: outcome for choice, outcome in offers}
    fullest = max(outcomes.values(), key=lambda each: (len(each["files"]), len(each["conflicts"])))
    shown = offers[0][1] if offers[0][1]["files"] or offers[0][1]["conflicts"] else fullest
    if has_details := bool(words.lines(shown, is_done=False)):
        choices.append(Choice("Show every file and diff", _DETAILS))

    def preview(choice: Choice, room: Room) -> list[Row]:
        return _brief(outcomes.get(choice.label, shown), room.width - 1)

    # The plain mode draws no previews.
    about = "\n".join(words.report(offers[0][1], is_done=False).split("\n")[1:31]) if screen.is_plain else ""
    while picked := await screen.pick(Picker(title, choices, about, query=None, preview=preview)):
        if not (has_details and picked.value == _DETAILS):
            return dict(picked.value)
        await screen.show(Page(title, lambda room: [*_listing(shown, room.width), *_diffs(shown, room.width)]))
    return None


def _brief(outcome: Outcome, width: int) -> list[Row]:
    if outcome["scope"] == "conversation":
        return paragraphs("The message returns to the prompt. No file changes.", width, "muted")
    rows = list(islice(_listing(outcome, width), _PREVIEW_ROWS + 1))
    if len(rows) > _PREVIEW_ROWS:
        return [*rows[: _PREVIEW_ROWS - 1], (Span(f"… in all, {words.tally(outcome)}", "muted"),)]
    return [*rows, *islice(_diffs(outcome, width), _PREVIEW_ROWS - len(rows))]


def _listing(outcome: Outcome, width: int) -> Iterator[Row]:
    for note in outcome["notes"]:
        yield from paragraphs(note, width, "yellow")
    lines = words.lines(outcome, is_done=False)
    column = max((len(each.verb) for each in lines), default=0) + 2
    for verb, path, detail, style in lines[:_LISTED]:
        yield clip([Span(verb.ljust(column), style), line(path), line(f"  {detail}", "muted")], width)
    if len(lines) > _LISTED:
        yield (Span(f"… and {len(lines) - _LISTED:,} more", "muted"),)


def _diffs(outcome: Outcome, width: int) -> Iterator[Row]:
    for file in outcome["files"]:
        if "diff" in file:
            yield from (BLANK, clip([line(file["path"], "bold")], width), *diff.render(file["diff"], width))
