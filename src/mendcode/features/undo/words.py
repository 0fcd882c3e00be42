"""How an outcome is put to a person, in the terminal and on the command line."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from mendcode.system.text import counted, one_line

if TYPE_CHECKING:
    from mendcode.features.undo.contract import Outcome

_DONE = {"restore": "restored", "recreate": "recreated", "delete": "deleted"}


class Line(NamedTuple):
    verb: str
    path: str
    detail: str
    style: str


def subject(outcome: Outcome) -> str:
    later = f" and {counted(outcome['turns'] - 1, 'later turn')}" * (outcome["turns"] > 1)
    return f"“{one_line(outcome['message'], 50)}”{later}"


def tally(outcome: Outcome) -> str:
    counts = [
        counted(len(outcome["files"]), "file") * bool(outcome["files"]),
        f"{counted(len(outcome['conflicts']), 'conflict')} kept" * bool(outcome["conflicts"]),
        f"{len(outcome['notCaptured']):,} not captured" * bool(outcome["notCaptured"]),
    ]
    return ", ".join(filter(None, counts)) or "no files"


def headline(outcome: Outcome, *, is_done: bool = True) -> str:
    verb = ("Redid" if is_done else "Redo") if outcome["redo"] else ("Undid" if is_done else "Undo")
    part = {"both": "", "files": "the files of ", "conversation": "the conversation of "}[outcome["scope"]]
    files = "files stay as they are" if outcome["scope"] == "conversation" else tally(outcome)
    return f"{verb} {part}{subject(outcome)}: {files}."


def lines(outcome: Outcome, *, is_done: bool) -> list[Line]:
    """What needs attention comes first, since a long list is cut short."""
    listed = [Line("conflict", each["path"], f"kept; {each['reason']}", "yellow") for each in outcome["conflicts"]]
    listed += [Line("not captured", each["path"], each["reason"], "yellow") for each in outcome["notCaptured"]]
    for file in outcome["files"]:
        verb, style = (
            _DONE[file["action"]] if is_done else file["action"],
            "red" if file["action"] == "delete" else "green",
        )
        listed.append(Line(verb, file["path"], file.get("detail", ""), style))
    return listed


def report(outcome: Outcome, *, is_done: bool) -> str:
    rows = [
        f"  {verb:<12} {path}{f' ({detail})' * bool(detail)}"
        for verb, path, detail, _ in lines(outcome, is_done=is_done)
    ]
    return "\n".join([headline(outcome, is_done=is_done), *rows, *outcome["notes"]])
