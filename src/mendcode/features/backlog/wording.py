"""How items are written, and how a command's words are read. The terminal and the command line share both."""

import re
from collections.abc import Sequence
from typing import Any

from mendcode.features.backlog.contract import Item
from mendcode.system.errors import UsageError

_NUMBER = re.compile(r"#?([0-9]{1,9})")


def named(item: Item) -> str:
    return f"#{item['number']} {item['text']}"


def listed(items: Sequence[Item]) -> str:
    return "\n".join(f"[{' ' if item['doneAt'] is None else 'x'}] {named(item)}" for item in items)


def tally(items: Sequence[Item]) -> str:
    done = sum(item["doneAt"] is not None for item in items)
    return f"{len(items) - done} open, {done} done." if items else "The backlog is empty."


def parameters(action: str, rest: str) -> dict[str, Any]:
    """Of the method `backlog.ACTION`, from what follows the action's word."""
    match action, rest.split(maxsplit=1):
        case "add", _:
            return {"text": rest}
        case "edit", [number, *text]:
            return {"number": _number(number), "text": "".join(text)}
        case "edit", _:
            raise UsageError("Say which item to edit, by its number, and then the new text.")
        case ("list" | "clear", []) | ("clear", ["done"]):
            return {}
        case "list", _:
            raise UsageError("`list` takes no further words.")
        case "clear", _:
            raise UsageError("`clear` removes all the done items, and no others. For one item, use `remove NUMBER`.")
        case _:
            return {"numbers": [_number(word) for word in rest.replace(",", " ").split()]}


def _number(word: str) -> int:
    if not (found := _NUMBER.fullmatch(word)):
        raise UsageError(f"{word[:40]!r} is not an item's number, such as 3. List the backlog for the numbers.")
    return int(found[1])
