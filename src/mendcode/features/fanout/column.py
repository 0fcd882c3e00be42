"""One candidate as rows."""

from collections.abc import Iterator, Sequence

from mendcode.api.client.consent import CUT
from mendcode.api.ui import diff, markdown
from mendcode.api.ui.hints import joined
from mendcode.api.ui.rows import BLANK, Row, Span, clip, fold, line, paragraphs, spread, width_of
from mendcode.api.ui.slots import Room
from mendcode.api.ui.words import duration
from mendcode.features.fanout import report, words
from mendcode.features.fanout.contract import AT_WORK, Candidate
from mendcode.system.patches import File
from mendcode.system.text import counted

_CHECK_MARKS = {"passed": ("✓", "green"), "queued": ("○", "muted"), "running": ("●", "accent")}
_CHECK_MARKS |= {"stopped": ("■", "yellow"), "refused": ("!", "yellow"), "failed": ("✗", "red")}
_CHECK_MARKS |= {"timedOut": ("✗", "red")}


def mark(candidate: Candidate, *, has_check: bool) -> Span:
    """Where there is a check, a tick means that it passed."""
    sign, _, colour = report.STATES[candidate["state"]]
    if has_check and candidate["state"] == "completed":
        check = candidate["check"]
        sign, colour = _CHECK_MARKS[check["state"] if check and not check["isOutdated"] else "queued"]
    return Span(sign, colour)


def head(candidate: Candidate, width: int, *, has_check: bool, is_selected: bool) -> list[Row]:
    sign, word, colour = report.STATES[candidate["state"]]
    state, number = Span(f"{sign} {word}", colour), f"{candidate['number']} "
    name = line(candidate["model"], "accent bold" if is_selected else "bold")
    if width_of([name, state]) + 4 > width:  # the end of a model's name says the most
        name = name._replace(text=name.text.removesuffix("/default").rpartition("/")[2])
    title = [Span(f"❯{number}" if is_selected else f" {number}", "accent bold" if is_selected else "muted"), name]
    size = [Span(counted(candidate["files"], "file")), *_counts(candidate["added"], candidate["removed"], "  ")]
    if not candidate["files"]:
        size = [Span("no changes" if candidate["commit"] else "no diff yet", "muted")]
    fate = [[Span("applied", "green bold")] * candidate["isApplied"]]
    fate += [[Span("removed", "muted")] * (not candidate["hasWorktree"])]
    rows = [
        joined([Span(each)] for each in report.spend(candidate)),
        spread(size, joined(fate), width - 1),
        *[_check(candidate)] * has_check,
    ]
    return [spread(title, [state], width), *((Span(" "), *clip(row, width - 1)) for row in rows)]


def body(candidate: Candidate, files: Sequence[File], room: Room) -> Iterator[Row]:
    width, is_at_work = room.width, candidate["state"] in AT_WORK
    asks = "It asks you something. Esc goes to the conversation, where you answer." * (candidate["state"] == "waiting")
    for text, colour in ((asks, "yellow"), (candidate["error"], "red"), (candidate["problem"], "yellow")):
        yield from [*paragraphs(text, width, colour), BLANK] if text else ()
    if candidate["summary"]:
        yield from [*markdown.render(candidate["summary"], width, room.look), BLANK]
    if is_at_work:
        lines = [*candidate["activity"], *["Working…"] * (not asks)]
        yield from (clip([line(each, "muted")], width) for each in lines)
    else:
        yield from changes(files, width)


def changes(files: Sequence[File], width: int) -> Iterator[Row]:
    if len(files) > 1:
        yield from [*(spread([line(each["path"], "muted")], _figures(each), width) for each in files), BLANK]
    for file in files:
        # A name is never cut, since a confirmation shows these rows.
        yield from fold([line(file["path"], "cyan bold"), line(f"  {file['note']}".rstrip(), "muted")], width)
        if file["isCut"]:
            yield from paragraphs(CUT, width, "yellow")
        yield from (
            diff.render(f"--- {file['path']}\n+++ {file['path']}\n{file['hunks']}", width) if file["hunks"] else ()
        )
        yield BLANK


def _figures(file: File) -> list[Span]:
    return _counts(file["added"], file["removed"]) or [line(file["note"].split(" from ")[0], "muted")]


def _counts(added: int, removed: int, gap: str = "") -> list[Span]:
    return [Span(f"{gap}+{added:,}", "green"), Span(f" −{removed:,}", "red")] if added or removed else []


def _check(candidate: Candidate) -> Row:
    if not (check := candidate["check"]):
        return (Span("○ check to come" if candidate["isBusy"] else "○ not checked", "muted"),)
    sign, colour = _CHECK_MARKS[check["state"]]
    took = duration(check["seconds"], is_precise=check["state"] != "running") * bool(check["seconds"])
    verdict = Span(f"{sign} {words.verdict(check)}", "muted" if check["isOutdated"] else colour)
    return joined([[verdict], [Span(took, "muted")] * bool(took)])
