"""/graph, the footer's note, and symbols after `@`."""

import asyncio
import re
from collections.abc import AsyncIterator, Sequence
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Input, Picker
from mendcode.api.client.terminal import Terminal, Word
from mendcode.api.ui.slots import Choice
from mendcode.system.errors import suggestion

_LOOKUPS = {
    "find": "Where a symbol is defined",
    "callers": "The calls of a symbol",
    "callees": "What a symbol calls",
    "impact": "What a change can reach",
    "tests": "The tests that a change affects",
    "search": "Find symbols by a few words",
    "api": "A file's symbols",
    "map": "The most used symbols",
}
_MAY_STAND_ALONE = ("impact", "tests", "map")
_MODES = {
    "auto": "Index when the graph is first needed, unless the project is very large",
    "on": "Index as soon as a chat opens, whatever the size",
    "off": "Never index",
}
_OTHER_WORDS = {"index": "Bring the index up to date", "default": "Choose the same for other projects"}
_SYMBOL = re.compile(r"[^\W\d][\w$]+(?:\.[\w$]*)*")
_ROWS, _MENTIONS = 300, 12
_LOOK_SECONDS = 0.4
_waiters: set[asyncio.Future[None]] = set()  # the footer's notes, which look again when this terminal asks something


def words(_terminal: Terminal, earlier: Sequence[str]) -> list[Word]:
    modes = [Word(*pair) for pair in _MODES.items()]
    if earlier:
        return modes if list(earlier) == ["default"] else []
    lookups = [Word(word, about, word not in _MAY_STAND_ALONE) for word, about in _LOOKUPS.items()]
    return [*lookups, *modes, *(Word(word, about, word == "default") for word, about in _OTHER_WORDS.items())]


async def graph(terminal: Terminal, arguments: str) -> None:
    word, _, rest = arguments.strip().partition(" ")
    word, rest = word.lower(), rest.strip()
    if not word:
        await _menu(terminal)
    elif word in _LOOKUPS:
        await _look_up(terminal, word, rest)
    elif word == "index":
        terminal.screen.notify((await _ask(terminal, "status"))["text"].replace("\n", " "))
    elif word in _MODES and not rest:
        await _set_mode(terminal, word, is_default=False)
    elif "default" in (pair := {word, rest.lower()}) and (modes := pair & _MODES.keys()):
        await _set_mode(terminal, modes.pop(), is_default=True)
    else:
        hint = suggestion(word, [*_LOOKUPS, *_MODES, "index"])
        raise UserError(
            f"/graph takes a lookup such as `callers NAME`, or on, off or auto, after `default` for all.{hint}"
        )


async def _state(terminal: Terminal) -> Any:
    return await terminal.chat.call("graph.progress")


async def _ask(terminal: Terminal, question: str, **given: Any) -> Any:
    for waiter in _waiters:
        asyncio.get_running_loop().call_later(_LOOK_SECONDS, _wake, waiter)
    return await terminal.chat.call("graph.ask", question=question, **given)


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


async def _menu(terminal: Terminal) -> None:
    state = await _state(terminal)
    choices = [Choice(word, word, about, group="Look up") for word, about in _LOOKUPS.items() if not state["refusal"]]
    choices += [
        Choice(mode, mode, about, group="Indexing here", is_current=mode == state["indexing"])
        for mode, about in _MODES.items()
    ]
    picker = Picker("Code graph", choices, state["refusal"], start=choices[0].value, keys={"ctrl+d": "set as default"})
    if picked := await terminal.screen.pick(picker):
        if picked.value in _MODES:
            await _set_mode(terminal, picked.value, is_default=picked.key != "enter")
        else:
            await _look_up(terminal, picked.value, "")


async def _set_mode(terminal: Terminal, mode: str, *, is_default: bool) -> None:
    keys = ["indexing"] if is_default else ["projects", (await _state(terminal))["project"]]
    await terminal.settings.save(["graph", *keys], mode)
    state = await _state(terminal)
    kept = f" This project keeps its own choice, {state['indexing']}." * (state["indexing"] != mode)
    terminal.screen.notify(f"Indexing is {mode} {'by default' if is_default else 'for this project'}.{kept}")
    if state["indexing"] == "off":
        await terminal.chat.call("graph.stop")
    elif state["indexing"] == "on":
        await _ask(terminal, "status", patience=0.0)


async def _look_up(terminal: Terminal, question: str, name: str) -> None:
    if not name and question not in _MAY_STAND_ALONE:
        name = await terminal.screen.ask(Input(_LOOKUPS[question], _example(question))) or ""
        if not name.strip():
            return
    answer = await _ask(terminal, question, name=name, limit=30 if question == "search" else _ROWS, patience=1.5)
    if "indexing" in answer:  # a list that opened much later would take keys meant for the prompt
        terminal.screen.notify("The project is being indexed; the footer shows how far. You can go on meanwhile.")
        await _ask(terminal, "status")
        terminal.screen.notify(f"The index is ready. Ask again: /graph {question} {name}".rstrip())
        return
    if not answer["rows"]:
        terminal.screen.notify(answer["text"].replace("\n", " "))
        return
    notes = " ".join(line[1:-1] for line in answer["text"].split("\n") if line.startswith("[") and line.endswith(".]"))
    can_open = any(each.name == "open" and not each.off for each in terminal.commands())
    choices = [_choice(question, row) for row in answer["rows"]]
    picker = Picker(
        f"{question} {name}".strip(),
        choices,
        notes,
        keys={"m" if terminal.screen.is_plain else "tab": "mention"} if can_open else {},
    )
    if picked := await terminal.screen.pick(picker):
        if can_open and picked.key == "enter":
            await terminal.run(f"/open {picked.value['path']}:{picked.value['line']}")
        else:
            mention = _lines(picked.value)
            written = f'@"{mention}"' if " " in mention else f"@{mention}"
            terminal.screen.draft = f"{terminal.screen.draft.rstrip()} {written} ".lstrip()


def _example(question: str) -> str:
    examples = {"search": "retry failed request", "api": "src/parser.py"}
    return f"Such as {examples.get(question, 'parse, module.parse or Class.method')}"


def _choice(question: str, row: dict[str, Any]) -> Choice:
    group = ""
    if question == "callers":
        target = row["target"]
        group = f"Callers of {target['symbol']} · {target['path']}:{target['line']}" if row["certain"] else "Guesses"
    elif question == "impact":
        group = "Directly" if row["depth"] == 1 else f"{row['depth']} steps away"
    note = row.get("kind", "") if row.get("certain", True) else "guess"
    return Choice(row["symbol"], row, f"{row['path']}:{row['line']}", note, group)


def _lines(row: dict[str, Any]) -> str:
    return f"{row['path']}:{row['line']}" + (f"-{row['endLine']}" if row.get("endLine", 0) > row["line"] else "")


async def symbols(terminal: Terminal, typed: str) -> list[Choice]:
    if not _SYMBOL.fullmatch(typed):
        return []
    rows = (await _ask(terminal, "complete", name=typed, limit=_MENTIONS))["rows"]
    return [Choice(row["symbol"], _lines(row), f"{row['path']}:{row['line']}", row["kind"]) for row in rows]


async def progress(terminal: Terminal) -> AsyncIterator[str]:
    while True:
        change = terminal.chat.next_change("turn.started", "tool.finished")
        _waiters.add(change)
        try:
            while (state := await _state(terminal))["busy"]:
                yield "" if state["done"] is None else f"indexing {state['done']:.0%}"
                await asyncio.sleep(_LOOK_SECONDS)
            yield ""
            await change
            await asyncio.sleep(_LOOK_SECONDS)  # not beside the turn's request, nor once for each of many quick calls
        finally:
            _waiters.discard(change)
