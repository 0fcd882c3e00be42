"""The list of pets, and the calls of /pet new, which need the user's key."""

from typing import Any

from mendcode.api.daemon import Place, PlaceMethod, Registry
from mendcode.features.pets.contract import Drawn, DrawParams, Quote, QuoteParams
from mendcode.features.pets.easel import Easel
from mendcode.features.pets.shelter import Shelter, chosen_name
from mendcode.protocol import methods


def register(registry: Registry) -> None:
    registry.method(PlaceMethod("pets.list", methods.Place, _list))
    registry.method(PlaceMethod("pets.quote", QuoteParams, _quote))
    registry.method(PlaceMethod("pets.draw", DrawParams, _draw, mutates=True))
    registry.method(PlaceMethod("pets.drawn", DrawParams, _drawn))


async def _list(place: Place, _params: methods.Place) -> list[dict[str, Any]]:
    workspace = place.workspace
    shown, pets = chosen_name(workspace.settings.get("pet")), Shelter(workspace.data, workspace.packages).pets()
    return [{**kept.described(), "isShown": name == shown} for name, kept in pets.items()]


async def _quote(place: Place, params: QuoteParams) -> Quote:
    from mendcode.features.pets.generator import quote

    return quote(place, params["description"])


async def _draw(place: Place, params: DrawParams) -> None:
    from mendcode.features.pets.generator import draw

    quote, picture = params["quote"], params["picture"]
    place.shared(Easel).begin((quote["name"], picture), lambda: draw(place, quote, picture))


async def _drawn(place: Place, params: DrawParams) -> Drawn | None:
    return await place.shared(Easel).outcome((params["quote"]["name"], params["picture"]))
