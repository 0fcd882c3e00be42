"""Whisper on the daemon's machine, in a process of its own that ends when it is idle."""

import asyncio
import base64
import re

from mendcode.api.daemon import Place, UserError
from mendcode.features.voice.whisper_worker import is_folder
from mendcode.system import extras

PROVIDER, LIBRARY = "whisper", "faster_whisper"
_SIZES = ("tiny", "base", "small", "medium", "large-v3", "large-v3-turbo", "tiny.en", "base.en", "small.en")
_FOR_THE_DOWNLOAD = re.compile(r"(?i)HF_\w+|XDG_CACHE_HOME|SSL_CERT_(FILE|DIR)|(https?|all|no)_proxy|HOME|USERPROFILE")


class Whisper:
    address: str | None = None

    def __init__(self, place: Place, model: str) -> None:
        self.name, self.is_from_hub = f"{PROVIDER}/{model}", not is_folder(model)
        if self.is_from_hub and "/" not in model and model not in _SIZES:
            sizes = ", ".join(_SIZES)
            raise UserError(f"Whisper has no size {model!r}. Set `voice.model` to whisper/ and one of: {sizes}.")
        for library in (LIBRARY, "safetensors"):
            extras.require("whisper", library, f"Transcribing with {self.name}")
        self._worker = place.worker(f"{__package__}.whisper_worker", model)
        environment = place.workspace.environment
        self._variables = {name: value for name, value in environment.items() if _FOR_THE_DOWNLOAD.fullmatch(name)}

    @property
    def doing(self) -> str:
        step = (self._worker.progress or {}).get("step")
        return f"{step} {self.name}, only this once" if step else f"Transcribing with {self.name}"

    def prepare(self) -> None:
        """If that fails, it fails again with the audio, and is reported then."""
        if not self._worker.is_busy:
            self._worker.ask({"variables": self._variables})

    async def transcribe(self, samples: bytes, language: str | None) -> str:
        request = {"variables": self._variables, "samples": base64.b64encode(samples).decode(), "language": language}
        try:
            return str(await self._worker.ask(request))
        except asyncio.CancelledError:
            await self._worker.stop()  # nothing else interrupts the model
            raise
