"""The usual footer in capitals, with a gauge of the free context where there is room for one."""

from mendcode.api.ui.rows import Row, Span
from mendcode.api.ui.slots import Footer, Room
from mendcode.views import BUILT_IN

CELLS = 10


def view(footer: Footer, room: Room) -> list[Row]:
    gauge = ""
    if footer.window and "context" in footer.segments and room.width >= 80:
        used = min(CELLS, round(CELLS * footer.tokens / footer.window))
        gauge = f"CORE [{'#' * used:.<{CELLS}}]  "
    [row] = BUILT_IN["footer"](footer, room._replace(width=room.width - len(gauge)))
    # A hint may name a key whose case matters, and the capital of some letters is two.
    loud = [span._replace(text=span.text.upper()) if span.text.isascii() and not footer.hint else span for span in row]
    return [(*loud, Span(gauge, "muted", ("command", "/context")))]
