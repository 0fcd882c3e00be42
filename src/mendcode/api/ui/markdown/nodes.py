"""The blocks of a text as values, which can be compared and used as keys."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mendcode.api.ui.look import Look

References = frozenset[tuple[str, str]]  # (label, target); a footnote's label starts with ^
_BLANK_LINE = re.compile(r"[ \t>]*")
_QUOTE_MARK = re.compile(r"^[ \t]*(?:[-*+] +|\d+[.)] +)?> ?", re.MULTILINE)
# One line in which nothing can be Markdown. It spares a short answer the import of the parser.
_PROSE = re.compile(r"[^\W\d_][^\n]*\n*")
_OPEN_FENCE = re.compile(r"(`{3,}|~{3,})(?!~)([^`|\n]*)\n")
_KINDS = {
    "paragraph_open": "paragraph",
    "heading_open": "heading",
    "blockquote_open": "quote",
    "list_item_open": "item",
    "footnote_reference_open": "footnote",
    "fence": "code",
    "code_block": "code",
    "table": "table",
    "hr": "rule",
    "definition": "definition",
}


class Node(NamedTuple):
    """A list is not a node: its items stand side by side, so that each can be finished while the list grows."""

    kind: str
    text: str = ""  # inline source, code, or the source of a table, quote or definition
    label: str = ""  # a language, an item's number, or the label of a footnote or definition
    mark: str = ""  # a heading's #s, an item's bullet or delimiter, a definition's target, or a fence yet to close
    children: tuple["Node", ...] = ()
    follows_blank: bool = False


class Frame(NamedTuple):
    """Everything but the node itself that decides its rows."""

    width: int
    look: Look
    references: References = frozenset()
    colour: str = "body"
    list_depth: int = 0
    is_quoted: bool = False


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children:
        yield from walk(child)


def closing_fence(mark: str, text: str, start: int = 0) -> re.Match[str] | None:
    """The line that closes a fence, with the line feed before it."""
    return re.compile(rf"\n {{0,3}}{mark[0]}{{{len(mark)},}}[ \t\r]*(?:\n|\Z)").search(text, start)


def parse(source: str, previous: Node | None = None, line_before: str = "") -> list[tuple[int, Node]]:
    """The top-level nodes with their first lines. To go on from the middle of a text, say what came before."""
    follows_blank = bool(_BLANK_LINE.fullmatch(line_before))
    if not source.strip(" \t\n"):
        return []
    if _PROSE.fullmatch(source):
        return [(0, Node("paragraph", source.rstrip(" \t\n"), follows_blank=follows_blank))]
    if (fence := _OPEN_FENCE.match(source)) and not closing_fence(fence[1], source):
        # The parser would walk every line of a long block, each time that one more arrives.
        text = source[fence.end() :].removesuffix("\n")
        return [(0, Node("code", text, _language(fence[2]), fence[1], follows_blank=follows_blank))]
    return _parse(source if source.endswith("\n") else source + "\n", previous, line_before)


def _parse(source: str, previous: Node | None, line_before: str) -> list[tuple[int, Node]]:
    from mendcode.api.ui.markdown.parser import block_tokens

    lines = source.split("\n")
    tokens = iter(block_tokens(source))

    def siblings(previous: Node | None) -> Iterator[tuple[int, Node]]:
        for token in tokens:
            if token.type.endswith(("list_open", "list_close")):
                continue
            if token.nesting < 0:
                return
            kind, (start, end) = _KINDS[token.type], token.map or (0, 0)
            text, label, mark = token.content, "", ""
            children: tuple[Node, ...] = ()
            if kind in ("paragraph", "heading"):
                text, _ = next(tokens).content, next(tokens)
                mark = "#" * int(token.tag[1]) if kind == "heading" else ""
            elif token.nesting:
                children = tuple([child for _, child in siblings(None)])
            if kind == "code":
                label, mark = _language(token.info), token.markup if end - start < text.count("\n") + 2 else ""
                text = text.removesuffix("\n")
            elif kind == "item":
                label, mark = token.info, token.markup
                if label and previous and previous.kind == "item" and previous.mark == mark:
                    label = str(int(previous.label) + 1)
            elif kind == "quote":
                text = _QUOTE_MARK.sub("", "\n".join(lines[start:end])).strip()
            elif kind == "footnote":
                label = token.meta["label"]
            elif kind == "definition":
                text, label, mark = "\n".join(lines[start:end]).strip(), token.meta["id"], token.meta["url"]
            follows_blank = bool(_BLANK_LINE.fullmatch(lines[start - 1] if start else line_before))
            previous = Node(kind, text, label, mark, children, follows_blank)
            yield start, previous

    return list(siblings(previous))


def _language(info: str) -> str:
    """The first word of a fence's line, as in `python title="a.py"`, `rust,ignore` or `{r}`."""
    return re.split(r"[\s,{}]", info.strip(" \t{."), maxsplit=1)[0]
