"""`pets.quote` says what a new pet would take, and asks nobody.

Each `pets.draw` starts one paid call. `pets.drawn` waits a moment for it, and gives `Drawn`, or None while it goes on.
"""

from typing import Required

from typing_extensions import TypedDict

from mendcode.protocol.methods import Place


class QuoteParams(Place, total=False):
    description: Required[str]


class Quote(TypedDict):
    name: str
    description: str
    model: str
    endpoint: str
    pictures: list[str]  # those that are still to be paid for, in order
    estimateUsd: float | None


class DrawParams(Place, total=False):
    quote: Required[Quote]  # as the user agreed to it
    picture: Required[str]


class Drawn(TypedDict):
    usage: dict[str, float]  # empty if the server gave none
    wasKept: bool  # an earlier call had made it, so this one was not sent
