"""The Changes tab."""

from collections.abc import Sequence

from mendcode.api.ui.rows import Row
from mendcode.api.ui.slots import Room
from mendcode.features.git_hub.tab import Tab


class ChangesTab(Tab):
    def draw(self, room: Room) -> Sequence[Row]:
        return []
