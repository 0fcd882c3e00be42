"""Draws each kind of block. Rows depend only on the node and its frame, which is what lets them be cached."""

import re
from collections.abc import Callable, Sequence

from mendcode.api.ui.markdown import fences, inline, rtl, tables
from mendcode.api.ui.markdown.cache import drawn
from mendcode.api.ui.markdown.nodes import Frame, Node
from mendcode.api.ui.rows import BLANK, Row, Span, cells, hang, line, pad, paragraphs, under, width_of, wrap

_MIN_WIDTH = 6  # nested blocks are not indented into less than this
_BULLETS = "•◦▪"
_TASK = re.compile(r"\[([ xX])\](?:\s+|\Z)")
_CALLOUT = re.compile(r"\[!(note|tip|important|warning|caution)\][ \t]*\n?", re.IGNORECASE | re.ASCII)
_CALLOUT_SIGNS = {"note": "●", "tip": "✦", "important": "◆", "warning": "▲", "caution": "■"}


def draw(node: Node, frame: Frame) -> list[Row]:
    key = node, frame
    if (rows := drawn.get(key)) is None:
        rows = _DRAWERS[node.kind](node, frame)
        drawn.put(key, rows, max(len(node.text), len(rows) * frame.width))
    return rows


def are_apart(previous: Node, node: Node, frame: Frame) -> bool:
    """Whether a blank row goes between two blocks. Lists follow their source, so a later item never moves the rest."""
    if frame.look.is_compact and (previous.kind == "heading" or previous.kind == node.kind == "item"):
        return False
    if previous.kind == node.kind == "footnote":
        return False
    if frame.list_depth or (node.kind == "item" and previous.kind in ("item", "paragraph")):
        return node.follows_blank
    return True


def _stack(nodes: Sequence[Node], frame: Frame) -> list[Row]:
    rows: list[Row] = []
    previous = None
    for node in nodes:
        if more := draw(node, frame):
            rows += [BLANK, *more] if previous and are_apart(previous, node, frame) else more
            previous = node
    return rows


def _flow(lines: list[Row], node: Node, frame: Frame) -> list[Row]:
    rows = [row for each in lines for row in wrap(each, frame.width)]
    if frame.look.reorders_rtl and rtl.is_in(node.text):
        is_rtl = rtl.leads(node)
        return [rtl.reordered(row, frame.width, is_rtl) for row in rows]
    return rows


def _paragraph(node: Node, frame: Frame) -> list[Row]:
    return _flow(inline.lines(node.text, frame.colour, frame.references), node, frame) if node.text else []


def _heading(node: Node, frame: Frame) -> list[Row]:
    level = len(node.mark)
    colour = f"heading{min(level, 3)}"
    style = frame.look.heading_style if frame.look.renderer == "full" else "classic"
    is_underlined = (style, level) in (("bold", 1), ("underline", 3))
    attributes = "bold underline" if is_underlined else "bold" if level <= 3 else "bold italic"
    lines = inline.lines(node.text, f"{colour} {attributes}", frame.references)
    if style == "classic":
        lines[0] = (Span(f"{node.mark} ", f"{colour} bold"), *lines[0])
    elif not node.text:
        return []
    elif style == "uppercase":
        # Code and addresses mean something else in another case.
        lines = [tuple(s._replace(text=s.text.upper()) if colour in s.style else s for s in each) for each in lines]
    elif style == "banner" and level <= 2:
        edge = Span("▌" if level == 1 else " ", f"gutter {colour}")
        rows = _flow(lines, node, frame._replace(width=frame.width - 3))
        return [under("on:headingBackground", pad((edge, Span(" ", "gutter"), *row), frame.width)) for row in rows]
    rows = _flow(lines, node, frame)
    if style == "underline" and level <= 2:
        stroke = "━" * frame.width if level == 1 else "─" * max(map(width_of, rows))
        rows.append((Span(stroke, f"gutter {colour if level == 1 else 'rule'}"),))
    return rows


def _rule(node: Node, frame: Frame) -> list[Row]:
    return [(Span("─" * frame.width, "gutter rule"),)]


def _definition(node: Node, frame: Frame) -> list[Row]:
    """A link shows its own target. Anything else, such as `[TODO]: later`, was probably meant to be read."""
    return [] if inline.opening(node.mark) else paragraphs(node.text, frame.width, "linkTarget")


def _item(node: Node, frame: Frame) -> list[Row]:
    bullet = _BULLETS[frame.list_depth % len(_BULLETS)] if frame.look.renderer == "full" else "-"
    marker = Span(f"{node.label}{node.mark} " if node.label else f"{bullet} ", "bullet")
    frame = frame._replace(list_depth=frame.list_depth + 1)
    if frame.look.renderer == "full" and (task := _opening(_TASK, node)):
        match, node = task
        sign, style = ("○", "taskOpen") if match[1] == " " else ("✓", "taskDone")
        marker = Span(f"{marker.text if node.label else ''}{sign} ", style)
    return _behind(marker, node, frame)


def _footnote(node: Node, frame: Frame) -> list[Row]:
    return _behind(line(f"{inline.footnote_mark(node.label)} ", "footnote"), node, frame._replace(colour="quote"))


def _behind(marker: Span, node: Node, frame: Frame) -> list[Row]:
    width = frame.width - cells(marker.text)
    if width < _MIN_WIDTH:
        return [*wrap([marker], frame.width), *_stack(node.children, frame)]
    rows = _stack(node.children, frame._replace(width=width)) or [BLANK]
    return rtl.hang(marker, rows, width) if frame.look.reorders_rtl and rtl.leads(node) else hang(marker, rows)


def _quote(node: Node, frame: Frame) -> list[Row]:
    width = frame.width - 2 if frame.width - 2 >= _MIN_WIDTH else frame.width
    is_full = frame.look.renderer == "full"
    inner = frame._replace(width=width, colour="quote", is_quoted=True)
    bar, title = "quoteBar", BLANK
    if is_full and (callout := _opening(_CALLOUT, node)):
        match, node = callout
        bar, inner = match[1].lower(), inner._replace(colour="body")
        title = (Span(f"{_CALLOUT_SIGNS[bar]} ", f"gutter {bar}"), Span(bar.title(), f"{bar} bold"))
    is_rtl = frame.look.reorders_rtl and rtl.leads(node)
    rows = wrap(title, width) if title else []
    rows = [rtl.to_right(row, width) for row in rows] if is_rtl else rows
    rows += _stack(node.children, inner)
    if is_full and frame.look.copy_hints == "all" and not frame.is_quoted:
        rows.append(rtl.to_right((fences.copy_hint(node.text),), width))
    if width == frame.width:
        return rows
    stroke = "┃" if title else "│"
    if is_rtl:
        return [(*pad(row, width), Span(f" {stroke}", f"gutter {bar}")) for row in rows]
    edge = Span(f"{stroke} ", f"gutter {bar}")
    return [(edge, *row) for row in rows or [BLANK]]


def _opening(pattern: re.Pattern[str], node: Node) -> tuple[re.Match[str], Node] | None:
    """The match at the start of a container's first paragraph, and the container without it."""
    if not node.children or (first := node.children[0]).kind != "paragraph" or not (match := pattern.match(first.text)):
        return None
    return match, node._replace(children=(first._replace(text=first.text[match.end() :]), *node.children[1:]))


_DRAWERS: dict[str, Callable[[Node, Frame], list[Row]]] = {
    "paragraph": _paragraph,
    "heading": _heading,
    "rule": _rule,
    "definition": _definition,
    "item": _item,
    "footnote": _footnote,
    "quote": _quote,
    "table": tables.draw,
    "code": fences.draw,
    "arriving code": fences.draw_source,
}
