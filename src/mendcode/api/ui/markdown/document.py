"""A whole text. Its start is settled block by block, so that a call for a longer text parses only the end."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from mendcode.api.ui.look import Look
from mendcode.api.ui.markdown import arriving, blocks, cache
from mendcode.api.ui.markdown.nodes import Frame, Node, References, closing_fence, parse, walk
from mendcode.api.ui.rows import BLANK, Row, paragraphs, text_of
from mendcode.system.text import printable, scrub

# Past either limit the rest of a text is shown as it was written.
_MAX_CHARACTERS, _MAX_LINES = 150_000, 6_000
_FIRST_LINES = re.compile(rf"(?:.*\n){{{_MAX_LINES}}}")
_LABEL = re.compile(r"\[((?:[^\[\]\\]|\\.){1,999})\]", re.DOTALL)
_BLOCK_START = re.compile(r" {0,3}(?:```|~~~|#{1,6} )")


@dataclass
class _Settled:
    """The start of a text, which nothing that follows can parse differently."""

    end: int = 0
    nodes: list[Node] = field(default_factory=list)
    targets: dict[str, str] = field(default_factory=dict)
    # The rows of the nodes, the last node that has any, and what they were drawn for.
    rows: list[Row] = field(default_factory=list)
    last_shown: Node | None = None
    drawn_for: tuple[Frame, dict[str, str]] | None = None


_streams: cache.Prefixes[_Settled] = cache.Prefixes(4)


def render(text: str, width: int, look: Look, *, is_streaming: bool = False) -> list[Row]:
    """The rows of a text. While `is_streaming`, half-arrived syntax is hidden and work is kept for the next call."""
    had_streams, cache.growing.is_keeping = bool(_streams), is_streaming
    if look.renderer == "plain":
        rows = _as_written(text, width)
    else:
        rows = _formatted(arriving.decided(text) if is_streaming else text, Frame(width, look), is_streaming)
    if had_streams and not is_streaming and not _streams:
        cache.growing.clear()
    while rows and _is_blank(rows[-1]):
        rows.pop()
    first = next((at for at, row in enumerate(rows) if not _is_blank(row)), 0)
    return rows[first:] if first else rows


def code_blocks(text: str) -> list[tuple[str, str]]:
    """The language and source of each code block, in order."""
    nodes = (each for _, node in parse(_clean(text)) for each in walk(node))
    return [(node.label, node.text) for node in nodes if node.kind == "code"]


def forget() -> None:
    """Drop all that is cached."""
    for each in (_streams, cache.growing, cache.drawn):
        each.clear()


def _formatted(text: str, frame: Frame, is_streaming: bool) -> list[Row]:
    _, settled = _streams.take(None, text) or (0, _Settled())
    end = _formatted_length(text)
    fresh, unsettled, settled.end = _advance(text, settled.end, end, settled)
    rest = text[end:]
    if rest and unsettled:
        unsettled[-1], rest = _with_whole_fence(unsettled[-1], rest)
    if is_streaming and unsettled and not rest and not (text.endswith("\n\n") and unsettled[-1].kind == "paragraph"):
        unsettled[-1] = arriving.mended(unsettled[-1], not text.endswith("\n"))

    settled.nodes += fresh
    settled.targets = _targets(fresh) | settled.targets
    targets = _targets(unsettled) | settled.targets
    if settled.drawn_for != (frame, targets):
        fresh, settled.rows, settled.last_shown, settled.drawn_for = settled.nodes, [], None, (frame, targets)
    settled.last_shown = _append(settled.rows, settled.last_shown, fresh, frame, targets)
    rows = settled.rows.copy()
    _append(rows, settled.last_shown, unsettled, frame, targets)
    if is_streaming and settled.end:
        # The next line is what ended the last settled block, so another text must share that too.
        _streams.keep(None, text[: text.index("\n", settled.end) + 1], settled)
    return [*rows, BLANK, *_as_written(rest.lstrip("\n"), frame.width)] if rest else rows


def _advance(text: str, start: int, end: int, settled: _Settled) -> tuple[list[Node], list[Node], int]:
    """Parse from `start`: the nodes that are now settled, the others, and where those begin."""
    tail = text[start:end]
    source = _clean(tail)
    line_before = _clean(text[text.rfind("\n", 0, start - 1) + 1 : start - 1]) if start else ""
    parsed = parse(source, settled.nodes[-1] if settled.nodes else None, line_before)
    nodes = [node for _, node in parsed]
    lines = source.split("\n", parsed[-1][0] + 1) if len(parsed) > 1 else []
    for index in range(len(parsed) - 1, 0, -1):
        at, node = parsed[index]
        if at + 1 < len(lines) and _stands_alone(node, lines[at - 1], lines[at]):
            return nodes[:index], nodes[index:], end - len(tail.split("\n", at)[-1])
    return [], nodes, start


def _stands_alone(node: Node, line_before: str, line: str) -> bool:
    """Whether a node whose first line is whole starts there whatever follows, and parses the same with no past."""
    if node.kind != "item" and not line_before.strip(" \t"):
        return True
    # A line with a bar may yet become the head of a table.
    return "|" not in line and (node.kind == "item" or bool(_BLOCK_START.match(line)))


def _append(
    rows: list[Row], previous: Node | None, nodes: Iterable[Node], frame: Frame, targets: dict[str, str]
) -> Node | None:
    for node in nodes:
        if drawn := blocks.draw(node, frame._replace(references=_used(node, targets)) if targets else frame):
            if previous and blocks.are_apart(previous, node, frame):
                rows.append(BLANK)
            rows += drawn
            previous = node
    return previous


def _targets(nodes: list[Node]) -> dict[str, str]:
    """The target of each label. The first definition wins."""
    defining = [each for node in nodes for each in walk(node) if each.kind in ("definition", "footnote")]
    return {_label(f"^{node.label}" if node.kind == "footnote" else node.label): node.mark for node in defining[::-1]}


def _used(node: Node, targets: dict[str, str]) -> References:
    """Only these are part of the node's key, so a new definition redraws just the blocks that mention it."""
    labels = (_label(label) for each in walk(node) if each.kind != "code" for label in _LABEL.findall(each.text))
    return frozenset((label, targets[label]) for label in labels if label in targets)


def _label(text: str) -> str:
    from mendcode.api.ui.markdown.parser import reference_label

    return reference_label(text)


def _formatted_length(text: str) -> int:
    end = len(text) if len(text) <= _MAX_CHARACTERS else text.rfind("\n", 0, _MAX_CHARACTERS) + 1
    lines = _FIRST_LINES.match(text) if end > _MAX_LINES and text.count("\n", 0, end) >= _MAX_LINES else None
    return lines.end() if lines else end


def _with_whole_fence(node: Node, rest: str) -> tuple[Node, str]:
    """A code block that the limit falls in runs on to its end, so that copying it gives all of it."""
    if node.kind != "code" or not node.mark:
        return node, rest
    rest = f"\n{rest}"
    fence = closing_fence(node.mark, rest)
    more = _clean(rest[: fence.start()] if fence else rest.removesuffix("\n"))
    node = node._replace(text=node.text + more if node.text else more[1:])
    return (node._replace(mark=""), rest[fence.end() :]) if fence else (node, "")


def _as_written(text: str, width: int) -> list[Row]:
    def draw(_: int, piece: str) -> list[Row]:
        key = piece, width
        return cache.drawn.get(key) or cache.drawn.put(key, paragraphs(piece, width, "body"), len(piece))

    return cache.piecewise(width, text, _stretches, draw)


def _stretches(text: str, start: int) -> Iterator[tuple[int, str]]:
    while (end := text.find("\n", start + 500)) >= 0:
        yield start, text[start:end]
        start = end + 1
    yield start, text[start:]


def _clean(text: str) -> str:
    """Tabs stay, for code that is copied. No line feed comes or goes, so lines are numbered as in the original."""
    return printable(scrub(text))


def _is_blank(row: Row) -> bool:
    return not text_of(row).strip() and not any(span.action for span in row)
