"""The usual footer, centred between dashes like a page number."""

from itertools import groupby

from mendcode.api.ui.hints import joined
from mendcode.api.ui.rows import Row, Span, clip, under, width_of
from mendcode.api.ui.slots import Footer, Room
from mendcode.views import BUILT_IN


def view(footer: Footer, room: Room) -> list[Row]:
    [row] = BUILT_IN["footer"](footer, room._replace(width=room.width - 2))
    # Its blank spans are two margins, and a gap between its halves.
    halves = [[*spans] for is_blank, spans in groupby(row, lambda span: not span.text.strip()) if not is_blank]
    folio = clip([Span("— ", "muted"), *under("italic", joined(halves)), Span(" —", "muted")], room.width)
    return [(Span(" " * ((room.width - width_of(folio)) // 2)), *folio)]
