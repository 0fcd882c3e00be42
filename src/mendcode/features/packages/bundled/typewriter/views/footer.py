"""The usual footer, centred between dashes like a page number."""

from mendcode.api.ui.rows import Row, Span, under, width_of
from mendcode.api.ui.slots import Footer, Room
from mendcode.views import BUILT_IN


def view(footer: Footer, room: Room) -> list[Row]:
    [row] = BUILT_IN["footer"](footer, room._replace(width=room.width - 4))
    # Its blank spans are two margins, and a gap between its halves.
    words = [span if span.text.strip() else Span(" ") for span in row if span.text]
    folio = [Span("—", "muted"), *under("italic", words), Span("—", "muted")]
    return [(Span(" " * ((room.width - width_of(folio)) // 2)), *folio)]
