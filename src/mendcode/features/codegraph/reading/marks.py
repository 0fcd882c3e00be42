"""Settings that one pattern gives to a node that another pattern defines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

    from mendcode.features.codegraph.reading.definitions import Captures, Settings

_MOST_BETWEEN = 20  # attributes and comments


def marks_of(matches: list[tuple[Captures, Settings]]) -> dict[int, Settings]:
    """By the id of the node."""
    marks: dict[int, Settings] = {}
    for captures, settings in matches:
        for node in _marked(captures["mark"][0], settings):
            marks.setdefault(node.id, {}).update(settings)
    return marks


def _marked(node: Node, settings: Settings) -> Iterator[Node]:
    if "next" not in settings and "until" not in settings:
        yield node
        return
    after, passed = node.next_named_sibling, 0
    while after and after.type != settings.get("until"):
        is_marked, passed = after.type != node.type and not after.is_extra, passed + 1
        if is_marked:
            yield after
        if "next" in settings and (is_marked or passed > _MOST_BETWEEN):
            return
        after = after.next_named_sibling
