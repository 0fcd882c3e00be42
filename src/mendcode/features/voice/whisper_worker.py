"""The process that holds a Whisper model. Its argument is a size, a repository of the Hugging Face Hub, or a folder."""

import base64
import functools
import os
import sys
from pathlib import Path
from typing import Any

from mendcode.system.errors import UserError
from mendcode.system.serving import serve

_QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
_FULL_SCALE = 1 << 15


def is_folder(name: str) -> bool:
    return name.startswith("~") or os.path.isabs(name)


def answer(name: str, request: dict[str, Any]) -> str:
    os.environ.update(request["variables"] | _QUIET)  # the libraries read them as they are imported
    model = _loaded(name)
    if "samples" not in request:
        return ""
    import numpy

    if (language := request["language"]) and language not in model.supported_languages:
        raise UserError(f"whisper/{name} does not know the language {language}. Choose another with /voice language.")
    audio = numpy.frombuffer(base64.b64decode(request["samples"]), "<i2").astype("float32") / _FULL_SCALE
    # The filter keeps pauses from the model, which fills them with words. Given its own text, it may repeat that.
    segments, _ = model.transcribe(audio, language=language, vad_filter=True, condition_on_previous_text=False)
    return "".join(segment.text for segment in segments)


@functools.cache
def _loaded(name: str) -> Any:
    from mendcode.features.voice.whisper_models import downloaded, load

    return load(Path(os.path.expanduser(name)) if is_folder(name) else downloaded(name))


if __name__ == "__main__":
    serve(functools.partial(answer, sys.argv[1]))
