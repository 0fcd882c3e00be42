"""What the user does with a candidate, on the page and in the plain mode alike."""

from collections.abc import Iterator
from pathlib import Path

from mendcode.api.client import UserError
from mendcode.api.client.consent import diff
from mendcode.api.client.dialogs import Page
from mendcode.api.ui.rows import BLANK, Row, Span, hang, paragraphs
from mendcode.api.ui.words import short_path
from mendcode.features.fanout import column, report, words
from mendcode.features.fanout.confirmation import Confirmation
from mendcode.features.fanout.contract import AtStake, Candidate, Preview
from mendcode.features.fanout.watch import Watch

_CHANGED = "Its work has changed since the comparison showed it. This is the newest."


async def apply(watch: Watch, candidate: Candidate) -> None:
    screen, number = watch.terminal.screen, candidate["number"]
    preview: Preview = await watch.call("preview", number=number)
    first, *notes = report.before_applying({**preview, "checkout": _shown(watch, preview["checkout"])})
    if preview["commit"] != candidate["commit"]:
        notes.append(_CHANGED)
    elif watch.comparison["check"] and (not (check := candidate["check"]) or check["state"] != "passed"):
        notes.append(f"Its {words.verdict(check)}." if check else "It has not been checked.")
    elif (check := candidate["check"]) and check["isOutdated"]:
        notes.append("It has changed since its check passed.")

    def rows(width: int) -> Iterator[Row]:
        yield from [BLANK, *paragraphs(first, width)]
        yield from (row for note in notes for row in paragraphs(note, width, "yellow"))
        yield BLANK
        yield from column.changes(preview["files"], width)

    title, text = f"Apply {report.name_of(candidate)}?", "\n".join([diff(preview["files"]), first, *notes])
    if await Confirmation(screen, title, {"y": "apply"}, rows, text).ask():
        done = await watch.change("apply", number=number, version=preview["version"])
        screen.notify(done["text"], "success")
        await watch.refresh()
        if any(each["isBusy"] for each in watch.candidates):
            screen.notify("Others are still at work, so every worktree stays.")
        elif any(each["hasWorktree"] for each in watch.candidates):
            await remove(watch, candidate)


async def remove(watch: Watch, candidate: Candidate) -> None:
    screen = watch.terminal.screen
    stakes: list[AtStake] = await watch.call("inspect")
    if not stakes:
        raise UserError("This fan-out's worktrees are gone already.")
    others = [each for each in stakes if each["number"] != candidate["number"]]

    def rows(width: int) -> Iterator[Row]:
        yield from [BLANK, *paragraphs(report.warning(stakes), width)]
        for each in stakes:
            yield from [BLANK, *paragraphs(f"{each['number']} {each['model']}", width, "bold")]
            yield from hang(Span("  "), paragraphs(_shown(watch, each["path"]), width - 2, "muted", by_word=False))
            colour = "yellow" if each["work"] and not each["isApplied"] else ""
            for text in report.holdings(each):
                yield from hang(Span("  • ", "muted"), paragraphs(text, width - 4, colour))
        yield BLANK

    # Not y, which has just applied the winner, and may still be held down.
    answers = {"d": "delete all"} | ({"o": f"all but #{candidate['number']}"} if 0 < len(others) < len(stakes) else {})
    question = Confirmation(screen, "Remove the worktrees?", answers, rows, report.before_removing(stakes))
    if answer := await question.ask():
        agreed = [
            {"number": each["number"], "version": each["version"]} for each in (others if answer == "o" else stakes)
        ]
        screen.notify((await watch.change("remove", candidates=agreed))["text"], "success")


async def show_check(watch: Watch, candidate: Candidate) -> None:
    if not (check := candidate["check"]):
        raise UserError("It has not been checked." if watch.comparison["check"] else "This fan-out has no check.")
    if check["state"] in ("queued", "running"):
        raise UserError("The check has not ended yet.")
    output = (await watch.call("details", number=candidate["number"]))["checkOutput"]
    screen, title = watch.terminal.screen, f"{report.name_of(candidate)}: {words.verdict(check)}"
    text = f"$ {watch.comparison['check']}\n{output or '(no output)'}"
    if screen.is_plain:  # whose pages lose the indentation
        screen.notify(f"{title}\n{text}")
    else:
        await screen.show(Page(title, lambda room: paragraphs(text, room.width, by_word=False)))


async def check_again(watch: Watch, candidate: Candidate) -> None:
    await watch.change("check", number=candidate["number"])


async def stop(watch: Watch, candidate: Candidate) -> None:
    if not (await watch.call("stop", number=candidate["number"]))["wasAtWork"]:
        watch.terminal.screen.notify(f"{report.name_of(candidate)} had already ended.")


def _shown(watch: Watch, path: str) -> str:
    return short_path(Path(path), watch.terminal.environment.get("HOME"))
