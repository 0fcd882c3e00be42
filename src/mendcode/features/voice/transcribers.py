"""Choosing what transcribes. No project, trusted or not, has a say in where the audio and the key go."""

import contextlib
import dataclasses
from typing import Protocol

from mendcode.api.daemon import Place, endpoints
from mendcode.api.daemon.models import Model
from mendcode.features.voice import local
from mendcode.features.voice.service import Service
from mendcode.system import extras
from mendcode.system.errors import UserError

_USUAL_SIZE = "base"
_USUAL_MODELS = {"openai": "gpt-transcribe", "groq": "whisper-large-v3-turbo"}


class Transcriber(Protocol):
    name: str
    address: str | None
    is_from_hub: bool

    @property
    def doing(self) -> str:
        """For the user who waits."""

    def prepare(self) -> None:
        """Begin what is slow and needs no audio."""

    async def transcribe(self, samples: bytes, language: str | None) -> str: ...


def chosen(place: Place) -> Transcriber:
    written = place.workspace.own_settings["voice"]["model"]
    if written == "auto":
        return _first_usable(place)
    provider, _, model = written.partition("/")
    if provider.lower() == local.PROVIDER:
        return local.Whisper(place, model)
    try:
        return Service(place, _endpoint(place, provider, model))
    except UserError as error:
        raise UserError(f"`voice.model` is {written}. {error}") from None


def _first_usable(place: Place) -> Transcriber:
    if extras.is_installed(local.LIBRARY):
        return local.Whisper(place, _USUAL_SIZE)
    for provider, model in _USUAL_MODELS.items():
        with contextlib.suppress(UserError):
            return Service(place, _endpoint(place, provider, model))
    raise UserError(
        "Nothing can transcribe yet. To do it on this machine, run `mendcode extra add whisper`. "
        "Or /connect openai or groq, or set `voice.model` to another provider's speech model."
    )


def _endpoint(place: Place, provider: str, model: str) -> Model:
    workspace = dataclasses.replace(place.workspace, settings=place.workspace.own_settings)
    server = endpoints.endpoint(endpoints.provider_named(provider, workspace), workspace)
    if server.api not in ("chat", "responses"):
        raise UserError(f"{server.provider} has no OpenAI-style transcription endpoint. Name another provider.")
    return dataclasses.replace(server, id=model)
