"""Keeping one syntax error, such as an open bracket, from swallowing the rest of a file."""

from __future__ import annotations

import itertools
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

    from mendcode.features.codegraph.languages import Language

_SWALLOWED_LINES = 12
_MOST_PARSES = 2000
_OPENER = re.compile(rb"(?m)(?<=\n\n)([ \t]*)[A-Za-z_@$#/]")  # a line after a blank one


def recovered(language: Language, source: bytes) -> tuple[Node, bytes]:
    """The tree and its text, in which the broken blocks are blank if that is what it takes to read the others."""
    root = language.parse(source).root_node
    # Where there are macros, valid code fails to parse too, and blanking it would lose more than it saves.
    if language.includes or not root.has_error or not (swallowed := _swallowed(root)):
        return root, source
    mended = b"".join(map(_Mender(language).mend, _blocks(source, b"")))
    other = language.parse(mended).root_node
    lost = sum(map(bytes.__ne__, source.split(b"\n"), mended.split(b"\n")))
    return (other, mended) if _swallowed(other) + lost < swallowed else (root, source)


def _swallowed(root: Node) -> int:
    """The lines in long errors, and in whatever the end of the file left open."""
    lines, waiting = 0, [root]
    while waiting:
        node = waiting.pop()
        size, broken = node.end_point[0] - node.start_point[0], [each for each in node.children if each.has_error]
        is_left_open = node != root and any(each.is_missing and each.end_byte >= root.end_byte - 2 for each in broken)
        if size >= _SWALLOWED_LINES and (node.is_error or is_left_open):
            lines += size
        elif size >= _SWALLOWED_LINES:
            waiting += broken
    return lines


class _Mender:
    def __init__(self, language: Language) -> None:
        self._language, self._parses = language, 0

    def mend(self, block: bytes) -> bytes:
        if self._is_whole(block):
            return block
        indents = [each[1] for each in _OPENER.finditer(block) if each[1]]
        mended = self._mend_members(block, min(indents, key=len)) if indents else b""
        return mended if mended and self._is_whole(mended) else _blank(block)

    def _mend_members(self, block: bytes, indent: bytes) -> bytes:
        """Each is tried between its class's head and end."""
        head, *members, last = _blocks(block, indent)
        end = last[closing.start() :] if (closing := re.search(rb"(?m)^\S", last)) else b""
        members.append(last.removesuffix(end))
        while members and not self._is_whole(head + end):  # its own comment has blank lines
            head += members.pop(0)
        return head + b"".join(each if self._is_whole(head + each + end) else _blank(each) for each in members) + end

    def _is_whole(self, text: bytes) -> bool:
        self._parses += 1 + len(text) // 10_000
        return self._parses > _MOST_PARSES or not self._language.parse(text).root_node.has_error


def _blank(text: bytes) -> bytes:
    return b"\n" * text.count(b"\n")


def _blocks(text: bytes, indent: bytes) -> list[bytes]:
    """Told apart by blank lines and indentation alone."""
    starts = [each.start() for each in _OPENER.finditer(text) if each[1] == indent]
    return [text[start:end] for start, end in itertools.pairwise([0, *starts, len(text)])]
