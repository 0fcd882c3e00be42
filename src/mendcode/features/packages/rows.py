"""Drawing a preview."""

from collections.abc import Iterator, Sequence

from mendcode.api.ui.rows import BLANK, Row, Span, cells, hang, paragraphs
from mendcode.features.packages import wording
from mendcode.features.packages.contract import Section

_DIFF_STYLES = {"+": "green", "-": "red"}


def labelled(rows: Sequence[tuple[str, str]], width: int, label_width: int, style: str = "") -> Iterator[Row]:
    for label, text in rows:
        indent = max(label_width, cells(label)) + 2 if label else 0
        if indent > width // 2:
            yield from paragraphs(label, width, "muted")
            yield from hang(Span("  "), paragraphs(text, width - 2, style))
        else:
            yield from hang(
                Span(label + " " * (indent - cells(label)), "muted"), paragraphs(text, width - indent, style)
            )


def sections(parts: Sequence[Section], width: int) -> Iterator[Row]:
    for index, section in enumerate(parts):
        is_warning = section["level"] == "warning"
        yield from [BLANK] * bool(index)
        yield from paragraphs(section["title"], width, f"bold {'warning' if is_warning else 'accent'}")
        bar, label_width = Span("│ ", f"gutter {'warning' if is_warning else 'border'}"), wording.label_width(section)
        for row in section["rows"]:
            style = _DIFF_STYLES.get(row[1][:1], "muted") if section["title"] == "Differences" else ""
            yield from ((bar, *each) for each in labelled([row], width - 2, label_width, style))
