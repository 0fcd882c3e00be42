"""The Changes tab in the plain screen: a numbered list of files, then a hunk at a time."""

from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Screen
from mendcode.api.ui.rows import text_of
from mendcode.api.ui.slots import Choice
from mendcode.features.git_hub.changes.document import Document
from mendcode.features.git_hub.changes.review import SCOPES, Review
from mendcode.system.errors import UserError
from mendcode.system.text import counted

_KINDS = {"+": "added", "-": "removed", " ": "same"}
_PRINTED = 200  # lines before it asks again
_ACTIONS = ("Next", "Comment on a line", "Revert this", "Back to the files")


async def converse(review: Review, screen: Screen) -> None:
    while review.files or review.comments.all:
        keys = {"send": f"send {counted(len(review.comments.all), 'comment')}"} if review.comments.all else {}
        keys |= {"order": "switch the suggested order on or off"} if review.offers_order else {}
        about = f"Against {review.listing['against']}." * bool(review.files)
        choices = review.choices(is_ordered=review.is_ordered)
        if not (
            picked := await screen.pick(Picker(SCOPES[review.scope], choices, about, keys=keys, empty=review.absence))
        ):
            return
        try:
            if picked.key == "order":
                review.set_order(not review.is_ordered)
            elif picked.key == "send":
                if await review.send(review.comments.all):
                    return
            else:
                file = next(each for each in review.files if each["path"] == picked.value)
                await _read(review, screen, await review.document(file, 3))
        except UserError as error:
            screen.notify(str(error), "error")
        await review.load()
    screen.notify(review.absence)


async def _read(review: Review, screen: Screen, document: Document) -> None:
    screen.notify("\n".join([document.file["path"], *document.diff["notes"]]))
    hunks: list[list[int]] = [[] for _ in document.diff["hunks"]] or [[]]
    for entry in document.unified:
        hunks[entry.hunk] += [] if entry.line is None else [entry.line]
    for hunk, whole in enumerate(hunks):
        for start in range(0, len(whole) or 1, _PRINTED):
            lines = {_label(document, at): at for at in whole[start : start + _PRINTED]}
            screen.notify("\n".join(f"{label}: {text_of(document.spans(at))}" for label, at in lines.items()))
            title = f"Hunk {hunk + 1} of {len(hunks)}" + ", which goes on" * (start + _PRINTED < len(whole))
            picker = Picker(title, [Choice(each, at) for at, each in enumerate(_ACTIONS)], query=None)
            while (picked := await screen.pick(picker)) and picked.value == 1:
                await _comment(review, screen, document, lines)
            if picked and picked.value == 2:
                await review.revert(document, hunk)
            if not picked or picked.value:
                return


def _label(document: Document, at: int) -> str:
    return f"{_KINDS[document.lines[at].kind]} {document.lines[at].number}"


async def _comment(review: Review, screen: Screen, document: Document, lines: dict[str, int]) -> None:
    about = "Its number, with `removed` before it for a removed line. Nothing means the whole file."
    if (answer := await screen.ask(Input("Which line?", about))) is None:
        return
    words = " ".join(answer.lower().split())
    found = [lines[each] for each in (words, f"added {words}", f"same {words}", f"removed {words}") if each in lines]
    if words and not found:
        screen.notify(f"There is no line {words[:20]} in this hunk.", "error")
    else:
        await review.comment(document.comment_at(found[0] if found else None))
