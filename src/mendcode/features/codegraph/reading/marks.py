"""Settings that one pattern gives to a node that another pattern defines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

    from mendcode.features.codegraph.reading.definitions import Captures, Settings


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
    after = node.next_named_sibling
    while after and after.type != settings.get("until"):
        if after.type != node.type and not after.is_extra:
            yield after
            if "next" in settings:
                return
        after = after.next_named_sibling
