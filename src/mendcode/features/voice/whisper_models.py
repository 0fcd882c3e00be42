"""Finding a Whisper model, and loading it. All that is downloaded or converted is kept in the Hub's own cache."""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
from faster_whisper import WhisperModel

from mendcode.features.voice import whisper_conversion as conversion
from mendcode.system.errors import UserError
from mendcode.system.serving import announce
from mendcode.system.text import one_line

_CONVERTED = ("model.bin", "config.json", "tokenizer.json")
_ALSO_WANTED = ("vocabulary.*", "preprocessor_config.json")


def load(folder: Path) -> Any:
    if not _is_whole(folder):
        raise UserError(
            f"{folder} is no Whisper model, which has {', '.join(conversion.FILES)}; or else {', '.join(_CONVERTED)}. "
            "Change `voice.model`."
        )
    if not _has(folder, _CONVERTED):
        folder = _converted(folder)
    try:
        return WhisperModel(str(folder), device="cpu", compute_type="int8")
    except (RuntimeError, ValueError) as error:
        raise UserError(f"The model in {folder} cannot be loaded: {_cause(error)}. Delete or replace it.") from None


def downloaded(name: str) -> Path:
    """Once it is here, the network is not asked again."""
    repository = name if "/" in name else f"openai/whisper-{name}"
    wanted = {"allow_patterns": [*conversion.FILES, *_CONVERTED, *_ALSO_WANTED]}
    with contextlib.suppress(OSError, ValueError):
        if _is_whole(folder := Path(huggingface_hub.snapshot_download(repository, local_files_only=True, **wanted))):
            return folder
    try:
        with _step("Downloading"):
            return Path(huggingface_hub.snapshot_download(repository, **wanted))
    except Exception as error:  # the Hub's client lets through those of its HTTP and storage libraries
        raise UserError(
            f"{repository} could not be downloaded: {_cause(error)}. "
            "Check the network, or set `voice.model` to whisper/ and the whole path of a model's folder."
        ) from None


def _converted(source: Path) -> Path:
    weights = (source / conversion.WEIGHTS).resolve()
    version = hashlib.sha256(os.fsencode(f"{weights} {weights.stat().st_mtime_ns}")).hexdigest()[:16]
    try:
        folder = Path(huggingface_hub.cached_assets_path("mendcode", "whisper", version))
        if not _has(folder, _CONVERTED):
            with _step("Converting"):
                _convert(source, folder)
    except Exception as error:  # a damaged file raises whatever its parser likes
        raise UserError(
            f"The model in {source} could not be converted: {_cause(error)}. Check the free disk space, or replace it."
        ) from None
    return folder


def _convert(source: Path, folder: Path) -> None:
    """The weights come last, so that a conversion that was cut off never looks whole."""
    shutil.rmtree(draft := folder / "draft", ignore_errors=True)
    draft.mkdir()
    conversion.convert(source, draft)
    for file in sorted(draft.iterdir(), key=lambda file: file.name == _CONVERTED[0]):
        file.replace(folder / file.name)
    draft.rmdir()


@contextlib.contextmanager
def _step(verb: str) -> Iterator[None]:
    announce({"step": verb})
    yield
    announce({})


def _is_whole(folder: Path) -> bool:
    return _has(folder, _CONVERTED) or _has(folder, conversion.FILES)


def _has(folder: Path, names: tuple[str, ...]) -> bool:
    return all(os.path.isfile(folder / name) for name in names)


def _cause(error: Exception) -> str:
    return one_line(str(error), 200).rstrip(".")
