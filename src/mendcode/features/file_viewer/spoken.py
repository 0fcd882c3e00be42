"""The viewer on the plain screen: some lines, then a question."""

from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.ui.rows import Span, text_of
from mendcode.api.ui.slots import Choice
from mendcode.features.file_viewer.document import visible
from mendcode.features.file_viewer.reader import Reader
from mendcode.system.errors import UserError

_LINES, _MAX_LINE = 20, 500
_MOVES = "Type a line's number, /words to search, n or N for matches, ] or [ for changes, nothing for more, q to close."


async def converse(reader: Reader, message: str) -> None:
    screen = reader.terminal.screen
    while reader.document.is_folder:
        choices = [Choice(name, at) for at, name in enumerate(reader.document.text.split("\n"), 1)]
        if not (picked := await screen.pick(Picker(reader.content["name"], choices))):
            return
        await reader.enter(picked.value)
    if reader.content["kind"] == "other":
        screen.notify(f"{reader.content['name']}: {reader.content['text']}")
        return
    while True:
        last = _say(reader, message)
        if (answer := await screen.ask(Input(_MOVES))) is None or answer.strip().lower() == "q":
            return
        if not answer.strip() and last >= reader.document.last and not reader.content["has_more"]:
            return
        try:
            await reader.refresh()
            message = await _move(reader, answer.strip(), last)
        except UserError as error:
            message = str(error)


async def _move(reader: Reader, answer: str, last: int) -> str:
    if answer.startswith("/"):
        await reader.search(answer[1:], reader.view.origin())
        return f"Match: {reader.tally()}"
    if answer in ("n", "N"):
        return reader.next_match(1 if answer == "n" else -1) or f"Match: {reader.tally()}"
    if answer in ("]", "["):
        return reader.next_change(1 if answer == "]" else -1)
    if answer and not (answer.isdecimal() and len(answer) <= 10):
        return "That is none of the moves"
    return await reader.go_to(int(answer) if answer else last + 1)


def _say(reader: Reader, message: str) -> int:
    """Returns the last line that it said."""
    document, content = reader.document, reader.content
    first = min(reader.view.line or document.first, document.last)
    last = min(first + _LINES - 1, document.last)
    said = [", ".join([content["name"], f"lines {first} to {last} of {document.last}", *content["notes"]])]
    for number in range(first, last + 1):
        text = document.line(number)
        cut = f" [and {len(text) - _MAX_LINE:,} more characters]" * (len(text) > _MAX_LINE)
        change = document.change_at(number).replace("removed", "after removed lines")
        said.append(f"{number}{change and ' '}{change}: {text_of(visible([Span(text[:_MAX_LINE])]))}{cut}")
    reader.terminal.screen.notify("\n".join(filter(None, [*said, message])))
    return last
