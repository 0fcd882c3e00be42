"""Keeps half-arrived syntax off the screen: what cannot be read yet waits, and what is open is closed for now."""

import re

from mendcode.api.ui.markdown.nodes import Node

_UNDECIDED_LINE = re.compile(
    r"[-+*#>=_~`|:\s]*+(?:\d{1,9}[.)]?\s*+)?+"  # marks with no text yet: a bullet, a rule, a table's second line
    r"(?:\[(?:[ xX]\]?\s*|![A-Za-z]*\]?|\^\w*\]?)?)?"  # and then a task's box, a callout's kind or a footnote's label
    r"|[-+*>\d.)\s]*+(?:```|~~~)[^`]*"  # a fence, whose language may be half there
    r"|\s*\[[^\]^]+\]:\s*\S*"  # a definition, whose target may be
)
_MAX_LINE = 300
_MAX_MENDED = 4000
_TABLE_HEAD = re.compile(r"(?:\A|\n)\|[^\n]*\Z")
_HALF_LINK = re.compile(r"!?(?<![\w\]])\[([^\[\]\n]*)(?:\]\([^()\s]*|\])?\Z")
_MARK = re.compile(r"\\.|`+|\*+|~~|~\Z|(?<!\w)_+|_+(?!\w)")


def decided(text: str) -> str:
    """The text without its last line, if that could still turn out to be one of several things."""
    start = text.rfind("\n") + 1
    return text[:start] if len(text) - start <= _MAX_LINE and _UNDECIDED_LINE.fullmatch(text, start) else text


def mended(node: Node, is_line_open: bool) -> Node:
    """The last node of a growing text as it will probably turn out."""
    if node.children:
        return node._replace(children=(*node.children[:-1], mended(node.children[-1], is_line_open)))
    if node.kind == "code":
        return node._replace(kind="arriving code") if node.mark else node
    if node.kind == "paragraph" and (head := _TABLE_HEAD.search(node.text)):
        return node._replace(text=node.text[: head.start()])
    if is_line_open and node.kind in ("paragraph", "heading", "table"):
        separator = "|" if node.kind == "table" else "\n"
        start = node.text.rfind(separator) + 1
        if len(node.text) - start <= _MAX_MENDED:
            return node._replace(text=node.text[:start] + _closed(node.text[start:]))
    return node


def _closed(line: str) -> str:
    opened: list[str] = []
    for match in _MARK.finditer(line):
        mark, before, after = match[0], line[match.start() - 1 : match.start()], line[match.end() : match.end() + 1]
        is_in_code = bool(opened) and opened[-1][0] == "`"
        if opened and mark == opened[-1] and (is_in_code or before.strip()):
            opened.pop()
        elif not after:  # it opens nothing yet, or is half of what will close
            line = line[: match.start()]
        elif is_in_code or mark[0] == "\\":
            continue
        elif mark[0] == "`" or (after.strip() and not before.isalnum() and (len(mark) > 1 or after.isalpha())):
            opened.append(mark)
        elif before.strip() and "".join(opened).endswith(mark):  # as *** closes both * and **
            del opened[-2:]
    if not (opened and opened[-1][0] == "`") and (link := _HALF_LINK.search(line)) and "`" not in link[1]:
        line = line[: link.start()] + link[1]
    return line.rstrip() + "".join(reversed(opened))
