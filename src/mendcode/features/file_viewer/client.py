"""/open, and a click on a path."""

import asyncio
import contextlib
import heapq
import re
from collections.abc import Sequence

from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.rows import Span
from mendcode.api.ui.slots import Choice
from mendcode.features.file_viewer import guesses
from mendcode.features.file_viewer.contract import Located
from mendcode.features.file_viewer.page import FilePage
from mendcode.features.file_viewer.reader import Reader
from mendcode.system.errors import NotFoundError, suggestion
from mendcode.system.text import one_line

_LISTED, _FOUND = 3000, 50  # a picker filters its own choices at each key; the other files are searched in a thread
_SURELY_A_PATH = re.compile(r"[\w.~/-]*/[\w.-]+\.[A-Za-z]\w*")


async def open_path(terminal: Terminal, argument: str) -> None:
    if not argument:
        await _pick(terminal)
    elif not await _open_first(terminal, named := guesses.of_argument(argument), is_guess=False):
        name = named[-1].name
        hint = await asyncio.to_thread(suggestion, name, (await _files(terminal))[:_LISTED], 0.75)
        raise NotFoundError(f"There is no file {one_line(name, 200)}.{hint or ' /open alone lists the files.'}")


async def open_clicked(terminal: Terminal, spans: Sequence[Span], offset: int) -> bool:
    if not (named := guesses.of_click(spans, offset)):
        return False
    sure = next((guess.name for guess in named if _SURELY_A_PATH.fullmatch(guess.name)), None)
    with contextlib.nullcontext() if sure else terminal.unasked():
        if await _open_first(terminal, named, is_guess=True):
            return True
    if sure:
        terminal.screen.notify(f"There is no file {sure}.", "warning")
    return False


async def _open_first(terminal: Terminal, named: list[guesses.Guess], *, is_guess: bool) -> bool:
    """Whether any of them exists."""
    names, place = [guess.name for guess in named], terminal.chat.place()
    found: Located | None = await terminal.daemon.call("viewer.locate", **place, names=names, isGuess=is_guess)
    if not found:
        return False
    (name, line), path = named[found["index"]], found["paths"][0]
    if len(found["paths"]) > 1:
        choices = list(map(Choice, found["names"], found["paths"]))
        if not (picked := await terminal.screen.pick(Picker(f"Which {one_line(name, 60)}?", choices))):
            return True
        path = picked.value
    await _show(terminal, path, line)
    return True


async def _pick(terminal: Terminal) -> None:
    files = await _files(terminal)

    async def more(query: str) -> list[Choice]:
        return [Choice(name, name) for name in await asyncio.to_thread(_fitting, files, query)]

    choices = [Choice(name, name) for name in files[:_LISTED]]
    if picked := await terminal.screen.pick(Picker("Open a file", choices, more=more, empty="No file matches.")):
        await _show(terminal, picked.value, 0)


def _fitting(files: list[str], query: str) -> list[str]:
    """Those that have its letters in order; first the ones that have them together."""
    query = "".join(query.lower().split())[:100]
    scattered = re.compile("".join(f"[^{re.escape(letter)}]*+{re.escape(letter)}" for letter in query))
    found = (name for name in files if scattered.match(name.lower()))
    return heapq.nsmallest(_FOUND, found, key=lambda name: (query not in name.lower(), len(name)))


async def _files(terminal: Terminal) -> list[str]:
    return list(await terminal.chat.call("viewer.files"))


async def _show(terminal: Terminal, path: str, line: int) -> None:
    page = next((each for each in terminal.screen.pages_beside if isinstance(each, FilePage)), None)
    page = page or FilePage(Reader(terminal))
    page.note_opened(await page.reader.open(path, line))
    await terminal.screen.show_beside(page)
