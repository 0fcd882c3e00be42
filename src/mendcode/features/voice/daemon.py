"""Transcribing, which needs the user's keys or a model that all terminals share."""

import base64
import re
from collections.abc import Iterator

from mendcode.api.daemon import Finding, Place, PlaceMethod, Registry
from mendcode.features.voice.contract import (
    BYTES_A_SECOND,
    MAX_SECONDS,
    SAMPLE_BYTES,
    JobParams,
    Outcome,
    Route,
    RouteParams,
    TranscribeParams,
)
from mendcode.features.voice.jobs import Jobs
from mendcode.features.voice.transcribers import chosen
from mendcode.system.errors import UsageError, UserError


def register(registry: Registry) -> None:
    registry.method(PlaceMethod("voice.route", RouteParams, _route, access="remote"))
    registry.method(PlaceMethod("voice.transcribe", TranscribeParams, _transcribe, takes_secret=True, access="remote"))
    registry.method(PlaceMethod("voice.outcome", JobParams, _outcome, access="remote"))
    registry.method(PlaceMethod("voice.drop", JobParams, _drop, access="remote"))
    registry.check(_check)


def _check(place: Place) -> Iterator[Finding]:
    try:
        yield Finding("voice", "ok", f"{chosen(place).name} transcribes; /voice status checks the recorder")
    except UserError as error:
        yield Finding("voice", "warning", str(error))


async def _route(place: Place, params: RouteParams) -> Route:
    transcriber = chosen(place)
    if params.get("prepare"):
        transcriber.prepare()
    return {"model": transcriber.name, "address": transcriber.address, "isFromHub": transcriber.is_from_hub}


async def _transcribe(place: Place, params: TranscribeParams) -> Outcome:
    try:
        samples = base64.b64decode(params["samples"], validate=True)
    except ValueError:
        raise UsageError("`samples` must be base64.") from None
    if not 0 < len(samples) <= MAX_SECONDS * BYTES_A_SECOND or len(samples) % SAMPLE_BYTES:
        raise UsageError(f"`samples` must be up to {MAX_SECONDS} seconds of mono 16-bit samples at 16 kHz.")
    if not re.fullmatch("auto|[a-z]{2,3}", language := params.get("language", "auto")):
        raise UsageError("`language` must be a code such as en, or auto.")
    return place.shared(Jobs).begin(params["id"], chosen(place), samples, None if language == "auto" else language)


async def _outcome(place: Place, params: JobParams) -> Outcome:
    return await place.shared(Jobs).outcome(params["id"])


async def _drop(place: Place, params: JobParams) -> None:
    place.shared(Jobs).drop(params["id"])
