"""Naming the symbols at the lines that tools have used, with the code graph."""

from collections.abc import Mapping, Sequence
from typing import Any

from mendcode.api.client.terminal import Terminal
from mendcode.features.codegraph.contract import Answer
from mendcode.features.panel.touches import File, Mark, stronger
from mendcode.system.errors import UserError

MOST_FILES = 90  # in the picture
_MOST_SYMBOLS = 6  # of one file
_MOST_ROWS = 2000


async def name_symbols(terminal: Terminal, file: File) -> None:
    times = file.times
    try:
        answer: Answer = await terminal.chat.call("graph.ask", question="api", name=file.path, limit=_MOST_ROWS)
    except UserError:  # no source file, or the project is not indexed: the file is still drawn
        answer = {"rows": [], "text": ""}
    if file.times == times:  # else the lines may have moved, and the next round asks again
        file.symbols, file.marks = _named(file, answer["rows"]), []


def _named(file: File, rows: Sequence[Mapping[str, Any]]) -> dict[str, Mark]:
    """Those known before get their present lines, or go if they are gone."""
    spans = {row["symbol"]: (row["line"], row["endLine"]) for row in rows}
    named = {name: Mark(*spans[name], mark.state, mark.at) for name, mark in file.symbols.items() if name in spans}
    for mark in file.marks:
        hit = [name for name, (first, last) in spans.items() if first <= mark.last and mark.first <= last]
        owners = {name.rpartition(".")[0] for name in hit}
        for name in [each for each in hit if each not in owners][:_MOST_SYMBOLS]:
            state = stronger(named.pop(name, mark).state, mark.state)
            named[name] = Mark(*spans[name], state, mark.at)
    kept = sorted(named, key=lambda name: (named[name].state == "changed", named[name].at))[-_MOST_SYMBOLS:]
    return {name: named[name] for name in sorted(kept, key=spans.__getitem__)}
