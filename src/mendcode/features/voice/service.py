"""OpenAI's /audio/transcriptions, or a server like it. A request is never repeated unasked."""

import io
import json
import ssl
import wave

from mendcode.api.daemon import Place, endpoints
from mendcode.api.daemon.models import Model
from mendcode.api.daemon.posting import post
from mendcode.features.voice.contract import SAMPLE_BYTES, SAMPLE_RATE
from mendcode.system.errors import UserError
from mendcode.system.http import httpx
from mendcode.system.text import one_line

_PATH = "/audio/transcriptions"
_PATIENCE_SECONDS = 300
_MAX_ANSWER_BYTES = 1 << 20
_TAKES_SEVERAL_LANGUAGES = "gpt-transcribe"  # in a list, in place of `language`
_BAD_KEY = "Give it another key with /connect."
_ADVICE = {401: _BAD_KEY, 403: _BAD_KEY, 404: "Set `voice.model` to a speech model of a provider that has one."}


class Service:
    is_from_hub = False

    def __init__(self, place: Place, model: Model) -> None:
        self._place, self._model = place, model
        self.name, self.doing = model.name, f"Transcribing with {model.name}"
        self.address: str | None = place.secrets.mask(endpoints.shown_url(model.base_url) + _PATH)

    def prepare(self) -> None:
        self._place.http.prepare(self._model.base_url, self._place.workspace.environment)

    async def transcribe(self, samples: bytes, language: str | None) -> str:
        fields = {"model": self._model.id, "response_format": "json"}
        if language:
            fields["languages[]" if self._model.id.startswith(_TAKES_SEVERAL_LANGUAGES) else "language"] = language
        files = {"file": ("dictation.wav", _wav(samples), "audio/wav")}
        status, body = await self._post(httpx.Request("POST", self._model.base_url + _PATH, data=fields, files=files))
        try:
            answer = json.loads(body)
        except (ValueError, RecursionError):
            answer = None
        match answer:
            case {"text": str(text)} if status == 200:
                return text
            case {"error": {"message": str(said)}} | {"error": str(said)} | {"detail": str(said)}:
                pass
            case _:
                said = body.decode(errors="replace")
        said = one_line(self._place.secrets.mask(said), 300).rstrip(".") or "no explanation"
        raise UserError(f"{self.name} gave no transcript (HTTP {status}): {said}. {_ADVICE.get(status, '')}".rstrip())

    async def _post(self, request: httpx.Request) -> tuple[int, bytes]:
        place, model = self._place, await endpoints.unlocked(self._model, self._place)
        try:
            return (await post(place, model, request, _PATIENCE_SECONDS, _MAX_ANSWER_BYTES))[:2]
        except (TimeoutError, httpx.HTTPError, ssl.SSLError) as error:
            cause = str(error).rstrip(".") or "the connection broke or timed out"
            raise UserError(f"No answer came from {model.address}: {cause}.") from None


def _wav(samples: bytes) -> bytes:
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, SAMPLE_BYTES, SAMPLE_RATE, 0, "NONE", ""))
        writer.writeframes(samples)
    return file.getvalue()
