"""The cards as lines of text, for the plain screen."""

from collections.abc import Iterator

from mendcode.api.client.dialogs import Page
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.rows import line
from mendcode.api.ui.slots import PanelCard
from mendcode.api.ui.words import percent
from mendcode.features.panel.deck import Deck


async def tell(terminal: Terminal, preset: str) -> None:
    deck = Deck(terminal, preset)
    for source in deck.sources:
        await deck.facts.read(source)
    rows = [(line(text),) for name in deck.names for text in _lines(deck.card(name))]
    await terminal.screen.show(Page(f"Panel: {preset}", lambda _room: rows))


def _lines(card: PanelCard) -> Iterator[str]:
    yield f"{card.title}: {card.note}".rstrip()
    for meter in card.meters:
        if meter.label:
            yield f"- {meter.label}: {meter.text or percent(meter.share)}"
        yield from (f"- {label}: {figure}" for label, _, figure in meter.parts)
    yield from (f"- {each.label}: {each.text}" for each in card.values)
    yield from (f"- {each.label}: {each.text}" for each in card.series)
    yield from (
        "-" * (1 + each.depth) + " " + ", ".join(filter(None, (each.text, each.state, each.note)))
        for each in card.items
    )
    yield card.remark
