"""Having an image model draw a pet: a reference, then each pose as an edit of it. No call is ever repeated unasked."""

import dataclasses
import itertools
import re
from collections.abc import Mapping
from typing import NamedTuple

from mendcode.api.daemon import Place, endpoints
from mendcode.api.daemon.models import Model
from mendcode.features.pets.contract import Drawn, Quote
from mendcode.features.pets.images_api import Tokens, request_image
from mendcode.features.pets.pet import MAX_ABOUT, POSES
from mendcode.features.pets.shelter import ACTIONS, DESCRIPTION, PICTURES, REFERENCE, Shelter, pet_name
from mendcode.system.errors import UsageError, UserError
from mendcode.system.files import read_limited, replace_file
from mendcode.system.images import MAX_SOURCE_BYTES
from mendcode.system.text import one_line

_MAX_DESCRIPTION = 500
_STYLE = (
    "Pixel art on a grid of 16 by 16 large pixels: a big head, large dark eyes, a few flat mid-tone colours, no fine "
    "detail. One whole figure, centred, on a transparent background, with no text, ground or shadow."
)
_POSES = {
    "idle": "sitting calmly, looking at the viewer",
    "working": "busy, typing on a small laptop",
    "waiting": "waving for attention, with a large yellow question mark beside its head",
    "failed": "slumped and sad, with large blue tears",
    "done": "delighted, cheering, with two yellow sparkles",
}
_FILLERS = ("a", "an", "the", "my")
_PROMPT_TOKENS, _REFERENCE_TOKENS = 200, 1500  # generous guesses; the server counts them only afterwards


class _Price(NamedTuple):
    """Dollars for a million tokens."""

    text: float
    image: float
    output: float
    output_tokens: int = 824  # of one picture, 1024 by 1024 at low quality

    def of(self, tokens: Tokens) -> float:
        return round((tokens.text * self.text + tokens.image * self.image + tokens.output * self.output) / 1e6, 8)


_PRICES = {
    r"openai/gpt-image-2\.6-(flare|sunburst)": _Price(5, 8, 30),
    r"openai/gpt-image-2\.5-(flare|sunburst)(-[-\d]+)?": _Price(5, 8, 30, 196),
}


def quote(place: Place, description: str) -> Quote:
    model, shelter = _model(place), Shelter(place.workspace.data, place.workspace.packages)
    description = _checked(place, description)
    name = _name(shelter, description)
    pictures = [each for each in PICTURES if not shelter.picture(name, each).is_file()]
    estimate = None
    if price := _price(place, model):
        calls = (
            Tokens(_PROMPT_TOKENS, _REFERENCE_TOKENS * (each != REFERENCE), price.output_tokens) for each in pictures
        )
        estimate = round(sum(map(price.of, calls)), 4)
    return {
        "name": name,
        "description": description,
        "model": model.name,
        "endpoint": _shown(place, model),
        "pictures": pictures,
        "estimateUsd": estimate,
    }


async def draw(place: Place, agreed: Quote, picture: str) -> Drawn:
    """The picture is saved here, so it is kept even if the user has stopped waiting."""
    model, shelter, name = _model(place), Shelter(place.workspace.data), agreed["name"]
    description = _checked(place, agreed["description"])
    if picture not in PICTURES or not name or name != pet_name(name):
        raise UsageError("`quote` and `picture` must be as `pets.quote` gave them.")
    if (model.name, _shown(place, model)) != (agreed["model"], agreed["endpoint"]):
        raise UserError("The model or its address has changed since you agreed, so nothing more was sent.")
    if (path := shelter.picture(name, picture)).is_file():
        return {"usage": {}, "wasKept": True}
    # First, so that a folder that cannot be written costs nothing.
    replace_file(path.with_name(DESCRIPTION), description.encode(), 0o600)
    if picture == REFERENCE:
        prompt, reference = f"A friendly mascot: {description}. {_STYLE}", None
    else:
        prompt = f"The same character, at the same size and in the same colours, {_POSES[picture]}. {_STYLE}"
        reference = read_limited(shelter.picture(name, REFERENCE), MAX_SOURCE_BYTES)
    image, tokens = await request_image(place, await endpoints.unlocked(model, place), prompt, reference)
    try:
        if image:
            replace_file(path, image, 0o600)
    finally:
        usage = _charged(place, model, tokens) if tokens else {}
    if not image:
        raise UserError(f"{model.name} answered without a picture in `b64_json`. The call may have been billed.")
    return {"usage": usage, "wasKept": False}


def _model(place: Place) -> Model:
    """Not even a trusted project has a say in where the key goes."""
    workspace = dataclasses.replace(place.workspace, settings=place.workspace.own_settings)
    if place.workspace.settings["tierOverrides"].get("pet_generator") is False:
        raise UserError("The pet generator is off. Switch it on: mendcode tier pet_generator on")
    provider, _, model_id = workspace.settings["petModel"].partition("/")
    try:
        server = endpoints.endpoint(endpoints.provider_named(provider, workspace), workspace)
    except UserError as error:
        raise UserError(f"/pet new uses {provider}/{model_id}, the setting `petModel`. {error}") from None
    if server.api not in ("chat", "responses"):
        raise UserError(f"{provider} has no OpenAI-style image endpoint. Set `petModel` to another provider's model.")
    return dataclasses.replace(server, id=model_id)


def _shown(place: Place, model: Model) -> str:
    return place.secrets.mask(f"{endpoints.shown_url(model.base_url)}/images")


def _checked(place: Place, description: str) -> str:
    if not 0 < len(description.strip()) <= _MAX_DESCRIPTION:
        raise UsageError(f"Describe the pet in up to {_MAX_DESCRIPTION} characters, as in: /pet new a sleepy red panda")
    return one_line(place.mask(description), 2 * _MAX_DESCRIPTION)[:_MAX_DESCRIPTION]


def _name(shelter: Shelter, description: str) -> str:
    """That of an unfinished pet of this description, or else one that is free."""
    words = [word for word in description.lower().split() if word not in _FILLERS]
    stem, pets = pet_name(" ".join(words[:3]))[:28].rstrip("-") or "pet", shelter.pets()
    for number in itertools.count(1):
        folder = shelter.folder / (name := stem if number == 1 else f"{stem}-{number}")
        noted = folder / DESCRIPTION
        is_begun = noted.is_file() and noted.read_text("utf-8", "replace") == description
        if name in pets:
            if is_begun and _is_unfinished(shelter, name, description):
                break
        elif is_begun or not (folder.exists() or name in ACTIONS):
            break
    return name


def _is_unfinished(shelter: Shelter, name: str, description: str) -> bool:
    """Its last picture may have come after the user stopped. A pet that was imported under the name is left alone."""
    try:
        pet = shelter.find(name).read()
    except UserError:
        return False
    is_whole = len(pet.pixels) == len(POSES) and all(shelter.picture(name, each).is_file() for each in PICTURES)
    return not is_whole and pet.about == one_line(description, MAX_ABOUT)


def _price(place: Place, model: Model) -> _Price | None:
    own: Mapping[str, float] = place.workspace.own_settings["modelProfiles"].get(model.name, {}).get("price", {})
    if "input" in own and "output" in own:
        return _Price(own["input"], own["input"], own["output"])
    return next((price for pattern, price in _PRICES.items() if re.fullmatch(pattern, model.name)), None)


def _charged(place: Place, model: Model, tokens: Tokens) -> dict[str, float]:
    usage: dict[str, float] = {"inputTokens": tokens.text + tokens.image, "outputTokens": tokens.output}
    if price := _price(place, model):
        usage["costUsd"] = price.of(tokens)
    place.limits.charge(model.name, usage)
    return usage
