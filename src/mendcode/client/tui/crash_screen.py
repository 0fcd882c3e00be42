"""What shows after a fault in the terminal. It uses no view, since a view may be what failed."""

from collections.abc import Sequence

from mendcode.api.ui.rows import BLANK, Row, Span, hang, paragraphs
from mendcode.api.ui.slots import Room
from mendcode.client import crash
from mendcode.client.tui.dialogs import Dialog
from mendcode.client.tui.inputs import Key
from mendcode.client.workbench import Workbench


class CrashScreen(Dialog[None]):
    covers_all = True

    def __init__(self, workbench: Workbench, error: Exception) -> None:
        super().__init__(workbench)
        self._trace, self._where = crash.record(error, workbench.preferences)

    def key(self, key: Key) -> None:
        if key.name == "n":
            self.workbench.spawn(self.workbench.chat.new())
        if key.name in ("r", "n"):
            self.finish(None)
        elif key.name in ("q", "ctrl+c"):
            self.workbench.screen.quit()

    def draw(self, room: Room) -> Sequence[Row]:
        width = room.width - 2
        rows = [
            *paragraphs("Something went wrong in the terminal", width, "red bold"),
            *paragraphs(f"Your sessions are saved, and running turns go on. {self._where}", width),
            *paragraphs("r return · n new session · q quit", width, "accent"),
            BLANK,
        ]
        trace = paragraphs(self._trace.rstrip()[-4000:], width, "muted", by_word=False)
        return hang(Span(" "), [*rows, *trace[max(0, len(trace) + len(rows) - room.height) :]])
