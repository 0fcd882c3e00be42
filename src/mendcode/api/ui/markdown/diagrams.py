"""Mermaid diagrams, drawn by termaid."""

import re

from mendcode.api.ui.rows import Row, Span, literal, text_of, width_of

# Layout cannot be interrupted and grows much faster than the source, so only small diagrams are tried.
_MAX_CHARACTERS, _MAX_LINES, _MAX_NODES, _MAX_EDGES = 3000, 60, 24, 30
_GRAPH = re.compile(r"^\s*(?:graph|flowchart|stateDiagram)|\A[^\n]*(?:--|==)", re.MULTILINE | re.IGNORECASE)
_SIDEWAYS = re.compile(r"^( *(?:graph|flowchart) +)(?:LR|RL)\b", re.MULTILINE)
_SETTINGS = ((2, 4, None), (1, 2, 14), (0, 1, 8))  # padding, gap and the width of labels, ever tighter
_STYLES = {"node": "function", "edge": "comment", "arrow": "bullet", "edge_label": "type", "subgraph": "tableBorder"}


def draw(source: str, width: int) -> list[Row]:
    """No rows if the diagram is too large, too wide or not understood."""
    if len(source) > _MAX_CHARACTERS or source.count("\n") >= _MAX_LINES:
        return []
    try:
        # A chart that is too wide from left to right often fits from top to bottom.
        upright = _SIDEWAYS.sub(r"\1TD", source, count=1)
        return _fitted(source, width) or (_fitted(upright, width) if upright != source else [])
    except Exception:  # whatever goes wrong in the library, the source can still be shown
        return []


def _fitted(source: str, width: int) -> list[Row]:
    import termaid

    if _GRAPH.search(source):
        graph = termaid.parse(source)
        if len(graph.nodes) > _MAX_NODES or len(graph.edges) > _MAX_EDGES:
            return []
    for padding, gap, label_width in _SETTINGS:
        drawing = termaid.render_styled(source, padding_x=padding, gap=gap, max_label_width=label_width)
        rows = [
            tuple(
                Span(literal(each["text"]).replace("\n", " "), _STYLES.get(each["style"], "codeText")) for each in row
            )
            for row in drawing["lines"]
        ]
        if not (filled := [at for at, row in enumerate(rows) if text_of(row).strip()]):
            break
        if (widest := max(map(width_of, rows))) <= width:
            return rows[filled[0] : filled[-1] + 1]
        if widest > width * 3:
            break
    return []
