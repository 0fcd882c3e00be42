"""Where a terminal meets the user's extensions and views. Until a folder of them exists, nothing more is imported."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mendcode.api.ui.rows import Row
from mendcode.api.ui.slots import View
from mendcode.loader.homes import OWN_PREFIX

if TYPE_CHECKING:
    from mendcode.client.own_code.keeper import Keeper
    from mendcode.client.workbench import Workbench

Draw = Callable[..., Sequence[Row]]


class Extending:
    def __init__(self, workbench: Workbench, built_in: Mapping[str, View]) -> None:
        self._workbench, self._preferences, self._built_in = workbench, workbench.preferences, built_in
        self._preferences.listeners.append(self._follow)
        self._follow()

    @cached_property
    def keeper(self) -> Keeper:
        from mendcode.client.own_code.keeper import Keeper

        return Keeper(self._workbench, self._built_in)

    @property
    def _is_needed(self) -> bool:
        return bool(self._preferences.homes) or "keeper" in vars(self)

    def _follow(self) -> None:
        if self._is_needed:
            self.keeper.follow()

    def start(self) -> list[str]:
        """Returns the warnings that it has told of itself."""
        return self.keeper.start() if self._is_needed else []

    def warnings(self) -> list[str]:
        return self.keeper.warnings() if self._is_needed else []

    async def notice_changes(self) -> None:
        """Until a folder exists, nothing watches for one."""
        if self._preferences.has_new_home():
            await self._workbench.settings.reload()
        elif self._is_needed:
            await self.keeper.notice_changes()

    def entry(self, name: str) -> Any:
        """The function that a manifest names."""
        return self.keeper.entry(name) if name.startswith(OWN_PREFIX) else self._preferences.catalog.entry(name)

    def drawing(self, draw: Draw) -> Draw:
        """A page's or a preview's function. An extension's has its rows checked."""
        return self.keeper.drawing(draw) if str(getattr(draw, "__module__", "")).startswith(OWN_PREFIX) else draw

    def note_opener(self, dialog: object) -> None:
        if self._is_needed:
            self.keeper.note_opener(dialog)

    def blame(self, error: Exception, dialog: object = None) -> bool:
        """Whether an extension raised it, or gave the open dialog its data. That one is then switched off."""
        return self._is_needed and self.keeper.blame(error, dialog)
