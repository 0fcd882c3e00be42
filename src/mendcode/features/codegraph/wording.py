"""Answers as text. Each place is `path:line`, which a model can read and a terminal can open."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from mendcode.system.text import counted

Row = dict[str, Any]
_BYTES_A_TOKEN = 3.5  # signatures are denser than prose
_GUESSES = "Guesses, by name or through an overridden method:"
_VERBS = {"calls": "calls", "imports": "imports", "inherits": "extends"}


def answer(question: str, rows: list[Row], notes: list[str], name: str) -> str:
    write, if_none = _FORMS[question]
    lines = list(write(rows)) or [if_none.format(name=name or "the changed code")] * bool(if_none)
    return "\n".join([*lines, *(f"[{note}]" if lines else note for note in notes)])


def _place(row: Row) -> str:
    return f"{row['path']}:{row['line']}"


def _span(row: Row) -> str:
    return f"{row['line']}-{row['endLine']}" if row["endLine"] > row["line"] else str(row["line"])


def _signature(row: Row) -> str:
    """With its owner's name before its own, where the signature has room for that."""
    owner, _, name = row["symbol"].rpartition(".")
    signature = str(row["signature"] or row["symbol"])
    if signature == name:
        return f"{row['kind']} {row['symbol']}"
    return signature if not owner or row["symbol"] in signature else f"{signature}  in {owner}"


def _definitions(rows: list[Row]) -> Iterator[str]:
    return (f"{row['path']}:{_span(row)} {_signature(row)}" for row in rows)


def _by_caller(rows: Iterable[Row]) -> Iterator[str]:
    for (path, symbol), calls in itertools.groupby(rows, lambda row: (row["path"], row["symbol"])):
        yield f"{path}:{','.join(str(row['line']) for row in calls)} {symbol}"


def _callers(rows: list[Row]) -> Iterator[str]:
    certain = [row for row in rows if row["certain"]]
    for target, calls in itertools.groupby(certain, lambda row: row["target"]):
        yield f"Callers of {target['symbol']} ({_place(target)}):"
        yield from _by_caller(calls)
    if guesses := [row for row in rows if not row["certain"]]:
        yield _GUESSES
        yield from _by_caller({(row["path"], row["line"]): row for row in guesses}.values())


def _callees(rows: list[Row]) -> Iterator[str]:
    for (path, symbol), calls in itertools.groupby(
        rows, lambda row: (row["calledAt"]["path"], row["calledAt"]["symbol"])
    ):
        yield f"Called by {symbol} ({path}):"
        yield from (f"{_place(row)} {row['symbol']}{_doubt(row)}" for row in calls)


def _doubt(row: Row) -> str:
    return "" if row["certain"] else " (guess)"


def _impact(rows: list[Row]) -> Iterator[str]:
    for depth, users in itertools.groupby(rows, lambda row: row["depth"]):
        yield "Directly:" if depth == 1 else f"{depth} steps away:"
        for row in users:
            used = row["through"]["symbol"] or row["through"]["path"]
            yield f"{_place(row)} {row['symbol']} {_VERBS[row['relation']]} {used}{_doubt(row)}"


def _tests(rows: list[Row]) -> Iterator[str]:
    return (f"{_place(row)} {row['symbol']}{_doubt(row)}" for row in rows)


def _outline(rows: list[Row]) -> Iterator[str]:
    for row in rows:
        privacy = "" if row["public"] else " (private)"
        yield f"{'  ' * row['symbol'].count('.') * (row['kind'] != 'test')}{_span(row)} {row['signature']}{privacy}"


def _map_line(row: Row) -> str:
    return f" {row['line']} {_signature(row)}"


def _map(rows: list[Row]) -> Iterator[str]:
    files: dict[str, list[Row]] = {}
    for row in rows:
        files.setdefault(row["path"], []).append(row)
    for path, symbols in files.items():
        yield path
        yield from map(_map_line, sorted(symbols, key=lambda row: row["line"]))


def within_budget(rows: list[Row], tokens: int) -> list[Row]:
    """The first of a map's rows that fit."""
    paths: set[str] = set()
    left = tokens * _BYTES_A_TOKEN
    for count, row in enumerate(rows):
        left -= len(_map_line(row).encode()) + 1 + (len(row["path"].encode()) + 1) * (row["path"] not in paths)
        paths.add(row["path"])
        if left < 0:
            return rows[:count]
    return rows


def unknown(name: str, similar: list[Row]) -> str:
    listed = " or ".join(f"{row['path']}:{row['symbol']}" for row in similar)
    return f"The graph has no symbol or source file {name[:200]}." + f" Did you mean {listed}?" * bool(listed)


def status(row: Row) -> str:
    lines = [f"{counted(row['files'], 'file')}, {counted(row['lines'], 'line')}, {counted(row['symbols'], 'symbol')}."]
    for title in ("languages", "skipped"):
        listed = ", ".join(f"{name} {count:,}" for name, count in row[title].items())
        lines += [f"{title.capitalize()}: {listed}."] * bool(listed)
    return "\n".join(lines)


def left_behind(row: Row, most: int) -> str:
    users = row["users"]
    listed = ", ".join(f"{_place(each)}{_doubt(each)}" for each in users[:most])
    listed += f" and {len(users) - most:,} more" * (len(users) > most)
    if row["change"] == "removed":
        return f"{row['symbol']} is gone from {row['path']}, but is still used at {listed}."
    if row["change"] == "withdrawn":
        return f"{row['path']} no longer offers {row['symbol']}, which is imported at {listed}."
    return f"{row['symbol']} is now `{row['signature']}`. Check its calls at {listed}."


_FORMS: dict[str, tuple[Callable[[list[Row]], Iterator[str]], str]] = {
    "find": (_definitions, ""),
    "complete": (_definitions, ""),
    "search": (_definitions, "No symbol has these words."),
    "callers": (
        _callers,
        "No calls of {name} were found. The graph does not see one that is passed as a value or called by reflection.",
    ),
    "callees": (_callees, "{name} calls nothing that the project defines."),
    "impact": (_impact, "Nothing was found to use {name}."),
    "tests": (_tests, "No test was found to reach {name}."),
    "api": (_outline, "It defines nothing."),
    "map": (_map, "No symbols were found."),
}
