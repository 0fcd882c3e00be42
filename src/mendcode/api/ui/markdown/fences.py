"""Code blocks, and the panel that a diagram shares with them."""

from mendcode.api.ui import code
from mendcode.api.ui.markdown import cache, diagrams
from mendcode.api.ui.markdown.nodes import Frame, Node
from mendcode.api.ui.rows import BLANK, Row, Span, clip, fold, line, literal, pad, under

_BACKGROUND = "on:codeBackground"
_ROOMY = 40  # from this width the margin is two cells, and marks the rows that continue a line


def draw(node: Node, frame: Frame) -> list[Row]:
    if node.label.lower() == "mermaid" and frame.look.renderer == "full":
        margin = _margin(frame)
        if diagram := diagrams.draw(node.text, frame.width - margin - 1):
            rows = [_on_panel(" " * margin, row, frame.width) for row in diagram]
            return _framed(rows, node, frame, frame.look.copy_hints in ("auto", "all"))
    return draw_source(node, frame)


def draw_source(node: Node, frame: Frame) -> list[Row]:
    width, margin, is_full = frame.width, _margin(frame), frame.look.renderer == "full"
    margins = " " * margin, "↪ " if margin == 2 else " "

    def draw_piece(start: int, piece: str) -> list[Row]:
        lines = code.highlight_piece(piece, node.label, start)
        if not is_full:
            indent = Span(margins[0], "gutter")
            return [(indent, *row) for each in lines for row in fold(each, width - margin)]
        return [
            _on_panel(margins[index > 0], row, width)
            for each in lines
            for index, row in enumerate(fold(each, width - margin - 1))
        ]

    rows = cache.piecewise((node.label, width, frame.look), literal(node.text), code.pieces, draw_piece)
    hints = frame.look.copy_hints
    return _framed(rows, node, frame, hints in ("code", "all") or (hints == "auto" and "\n" in node.text))


def copy_hint(source: str) -> Span:
    return Span("copy", "gutter codeHeader", ("copy", source))


def _margin(frame: Frame) -> int:
    return 2 if frame.width >= _ROOMY else 1


def _on_panel(margin: str, row: Row, width: int) -> Row:
    return pad(under(_BACKGROUND, (Span(margin, "gutter codeHeader"), *row)), width, _BACKGROUND)


def _framed(rows: list[Row], node: Node, frame: Frame, has_hint: bool) -> list[Row]:
    if frame.look.renderer == "full":
        margin = " " * _margin(frame)
        hint = (copy_hint(node.text),) if has_hint else ()
        room = frame.width - len(margin) - 1 - 4 * has_hint
        name = clip([line(node.label, "gutter codeHeader italic")], max(0, room - has_hint))
        header = _on_panel(margin, (*pad(name, room), *hint), frame.width)
        if not frame.look.is_compact:
            rows = [header, *rows, _on_panel(margin, BLANK, frame.width)]
        elif node.label or has_hint:
            rows = [header, *rows]
    marker = (Span("", "code-block", ("copy", node.text)),)
    return [marker + row for row in rows]
