"""The cards of one preset, as data."""

import importlib

from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import PanelCard
from mendcode.features.panel.facts import Facts
from mendcode.features.panel.presets import KINDS, chosen, usable
from mendcode.features.panel.sources import SOURCES


class Deck:
    def __init__(self, terminal: Terminal, preset: str) -> None:
        self._preset = preset
        self.facts = Facts(terminal, SOURCES)
        self.names: list[str] = []
        self.follow_settings()

    def follow_settings(self) -> bool:
        """Whether that changed what has to be read."""
        terminal, before = self.facts.terminal, (self.names, self.facts.features)
        self.names, self.facts.features = chosen(self._preset, terminal.settings.values), usable(terminal)
        return before != (self.names, self.facts.features)

    @property
    def sources(self) -> set[str]:
        kinds = (KINDS[name] for name in self.names)
        return {source for kind in kinds if kind.feature in self.facts.features for source in kind.sources}

    def card(self, name: str) -> PanelCard:
        kind, facts = KINDS[name], self.facts
        blank = PanelCard(name, kind.title)
        if kind.feature not in facts.features:
            return blank._replace(remark=f"Off · /tier {kind.feature} on")
        problem = next(filter(None, map(facts.problem, kind.sources)), "")
        if kind.sources and facts[kind.sources[0]] is None:
            return blank._replace(remark=problem or "Reading…")
        card: PanelCard = getattr(importlib.import_module(f"{__package__}.cards.{kind.maker}"), name)(blank, facts)
        return card._replace(remark=problem) if problem else card
