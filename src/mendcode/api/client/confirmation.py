"""A question under all that it is about. A picker would cut a long diff or list short."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from mendcode.api.client.dialogs import Picker
from mendcode.api.client.page import LivePage
from mendcode.api.client.terminal import Screen
from mendcode.api.ui.rows import Row, Span, line
from mendcode.api.ui.sheet import Lazy, Scroll, foot, top_bar
from mendcode.api.ui.slots import Choice, Room


class Confirmation(LivePage):
    """Enter agrees to nothing, and no key does before the page has been drawn."""

    def __init__(
        self,
        screen: Screen,
        title: str,
        answers: Mapping[str, str],
        rows: Callable[[int], Iterable[Row]],
        text: str,
        *,
        leaving: str = "no",
    ) -> None:
        """`answers` has what each key does, and `leaving` what Esc does; `text` is for the plain mode."""
        super().__init__()
        self._screen, self._title, self._answers, self._rows, self._text = screen, title, answers, rows, text
        self._scroll, self._answer, self._leaving = Scroll(), "", leaving
        self._drawn: tuple[int, Lazy] | None = None

    async def ask(self) -> str:
        """The key of the answer, or nothing."""
        await self._screen.browse(self)
        return self._answer

    def draw(self, room: Room) -> Sequence[Row]:
        if not self._drawn or self._drawn[0] != room.width:
            self._drawn = room.width, Lazy(self._rows(max(4, room.width - 4)))
        [rows] = self._scroll.windows([self._drawn[1]], max(0, room.height - 2))
        more = [Span("↓ more", "yellow")] * self._scroll.has_more
        pairs = [*self._answers.items(), *[("↑↓", "scroll")] * bool(more or self._scroll.first), ("esc", self._leaving)]
        top = top_bar([line(self._title, "bold")], more, room.width)
        return [top, *((Span("  ", "gutter"), *row) for row in rows), foot(pairs, room.width)]

    async def key(self, name: str) -> None:
        if name in self._answers and self._drawn:
            self._answer = name
        if self._answer or name in ("escape", "q", "n"):
            self.close()
        self._scroll.key(name)

    def wheel(self, x: int, y: int, lines: int) -> None:
        self._scroll.move(lines)

    async def converse(self) -> None:
        self._screen.notify(self._text)
        choices = [Choice(does.capitalize(), key) for key, does in {"": self._leaving, **self._answers}.items()]
        picked = await self._screen.pick(Picker(self._title, choices, query=None))
        self._answer = picked.value if picked else ""
