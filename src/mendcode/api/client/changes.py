"""Changed files, as they are shown before they are applied."""

from collections.abc import Iterator, Sequence

from mendcode.api.client.consent import CUT
from mendcode.api.ui import diff
from mendcode.api.ui.rows import BLANK, Row, Span, fold, line, paragraphs, spread
from mendcode.system.patches import File


def changes(files: Sequence[File], width: int) -> Iterator[Row]:
    if len(files) > 1:
        yield from [*(spread([line(each["path"], "muted")], _figures(each), width) for each in files), BLANK]
    for file in files:
        # A name is never cut, since a confirmation shows these rows.
        yield from fold([line(file["path"], "cyan bold"), line(f"  {file['note']}".rstrip(), "muted")], width)
        if file["isCut"]:
            yield from paragraphs(CUT, width, "yellow")
        yield from (
            diff.render(f"--- {file['path']}\n+++ {file['path']}\n{file['hunks']}", width) if file["hunks"] else ()
        )
        yield BLANK


def counts(added: int, removed: int, gap: str = "") -> list[Span]:
    return [Span(f"{gap}+{added:,}", "green"), Span(f" −{removed:,}", "red")] if added or removed else []


def _figures(file: File) -> list[Span]:
    return counts(file["added"], file["removed"]) or [line(file["note"].split(" from ")[0], "muted")]
