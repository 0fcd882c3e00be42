"""The cards as rows, one below the other. A card is drawn again only when its data has changed."""

from collections.abc import Sequence
from typing import NamedTuple

from mendcode.api.ui.rows import BLANK, Action, Row, Span, clip
from mendcode.api.ui.slots import CardItem, Orbit, PanelCard, Room, View

_MARGIN = Span(" ", "gutter")
_SMALL_GALAXY_ROWS = 17

Key = tuple[str, str, Action | None]  # an item's card, text and action, which outlast its place in the list


class Target(NamedTuple):
    """An item that can be opened."""

    key: Key
    y: int


class _Drawn(NamedTuple):
    inputs: tuple[View, PanelCard, Room]
    rows: list[Row]
    targets: list[Target]


class Column:
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.targets: list[Target] = []
        self._drawn: dict[str, _Drawn] = {}

    def arrange(self, cards: Sequence[PanelCard], view: View, room: Room, orbit: Orbit, selected: Key | None) -> None:
        self.rows, self.targets, drawn = [], [], {}
        for card in cards:
            height = 0
            if card.orbit:
                card, height = card._replace(orbit=orbit), room.height if len(cards) == 1 else _SMALL_GALAXY_ROWS
            if (
                selected
                and selected[0] == card.name
                and selected in (keys := [_key(card, each) for each in card.items])
            ):
                card = card._replace(selected=keys.index(selected))
            inputs = view, card, room._replace(width=room.width - 2, height=height)
            known = self._drawn.get(card.name)
            drawn[card.name] = own = known if known and known.inputs == inputs else _draw(*inputs)
            self.rows += [BLANK] * bool(self.rows and own.rows and not room.look.is_compact)
            self.targets += [Target(key, y + len(self.rows)) for key, y in own.targets]
            self.rows += own.rows
        self._drawn = drawn


def _key(card: PanelCard, item: CardItem) -> Key:
    return card.name, item.text, item.action


def _draw(view: View, card: PanelCard, room: Room) -> _Drawn:
    """Only the view knows where an item is, so that is read from the actions of its spans."""
    rows = [(_MARGIN, *clip(row, room.width)) for row in view(card, room)]
    places = {span.action: y for y, row in reversed(list(enumerate(rows))) for span in row if span.action}
    keys = dict.fromkeys(_key(card, item) for item in card.items if item.action and rows)
    return _Drawn((view, card, room), rows, [Target(key, places.get(key[2], 0) if key[2] else 0) for key in keys])
