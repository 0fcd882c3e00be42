"""The galaxy's stars: the files used most recently, in the order in which they were first used."""

import math
import time

from mendcode.api.ui.slots import CardItem, Orbit, PanelCard
from mendcode.features.panel.actions import source_of
from mendcode.features.panel.cards.work import CUT, NO_FILES, file_item
from mendcode.features.panel.facts import Facts
from mendcode.features.panel.symbols import MOST_FILES
from mendcode.features.panel.touches import Touches, named_by
from mendcode.system.text import counted

_GLOW_SECONDS, _GLOW_STEPS = 2.4, 4
_MOST_SYMBOLS = 120


def galaxy(card: PanelCard, facts: Facts) -> PanelCard:
    touches: Touches = facts["touches"].touches
    files, state, now = touches.latest(MOST_FILES), facts.chat.state, time.time()
    in_use = {named_by(call, facts.chat.directory) for call in state.calls.values()}
    # Most calls end within a frame, so what the turn used last stays lit while the model thinks about it.
    held = files[0].at if files and state.started and files[0].at >= state.started else None

    def glow(at: float) -> float:
        left = math.ceil((1 - abs(now - at) / _GLOW_SECONDS) * (_GLOW_STEPS - 1))
        return 1 if at == held else max(0, left) / _GLOW_STEPS

    stars, symbols = {}, 0
    for file in files:
        stars[file.order] = [file_item(file, facts)._replace(glow=1 if file.path in in_use else glow(file.at))]
        for name, mark in file.symbols.items() if symbols < _MOST_SYMBOLS else ():
            opens, symbols = source_of(file.path, mark.first), symbols + 1
            stars[file.order].append(CardItem(name, f"line {mark.first}", mark.state, opens, 1, glow(mark.at)))
    total = counted(len(touches.files), "file")
    note = f"latest {len(files)} of {total}" if len(files) < len(touches.files) else total
    return card._replace(
        note=(note + f" · {counted(symbols, 'symbol')}" * bool(symbols)) * bool(files),
        items=[item for order in sorted(stars) for item in stars[order]],
        remark=CUT * touches.is_cut if files else NO_FILES,
        orbit=Orbit(),
    )
