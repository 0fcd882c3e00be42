"""One request to OpenAI's Images API, or to a server like it."""

import base64
import contextlib
import json
import ssl
from typing import Any, NamedTuple

from mendcode.api.daemon import Place
from mendcode.api.daemon.models import Model
from mendcode.api.daemon.posting import post
from mendcode.system.errors import UserError
from mendcode.system.http import httpx
from mendcode.system.images import MAX_SOURCE_BYTES, is_image
from mendcode.system.text import byte_size, one_line

# The cheapest standard picture, since only 16 by 16 pixels of it are kept.
_OPTIONS = {"size": "1024x1024", "quality": "low", "background": "transparent", "output_format": "png"}
_PATIENCE_SECONDS = 300


class Tokens(NamedTuple):
    text: int
    image: int
    output: int


async def request_image(
    place: Place, model: Model, prompt: str, reference: bytes | None
) -> tuple[bytes | None, Tokens | None]:
    """A generation, or with a reference an edit. An answer can have a bill and no picture."""
    fields = {"model": model.id, "prompt": prompt, **_OPTIONS}
    if reference is None:
        request = httpx.Request("POST", f"{model.base_url}/images/generations", json=fields)
    else:
        files = {"image": ("reference.png", reference, "image/png")}
        request = httpx.Request("POST", f"{model.base_url}/images/edits", data=fields, files=files)
    status, body = await _post(place, model, request)
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        answer = None
    if status != 200:
        said = _at(answer, "error", "message") or _at(answer, "error") or body.decode(errors="replace")
        said = one_line(place.secrets.mask(str(said)), 400).rstrip(".") or "no explanation"
        raise UserError(f"{model.name} answered with an error (HTTP {status}): {said}.")
    image = b""
    with contextlib.suppress(TypeError, ValueError):
        image = base64.b64decode(_at(answer, "data", 0, "b64_json"))
    return image if is_image(image) else None, _tokens(_at(answer, "usage"))


async def _post(place: Place, model: Model, request: httpx.Request) -> tuple[int, bytes]:
    try:
        status, body, is_whole = await post(place, model, request, _PATIENCE_SECONDS, MAX_SOURCE_BYTES)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, ssl.SSLCertVerificationError) as error:
        raise UserError(f"Cannot connect to {model.address}: {str(error) or 'it timed out'}.") from None
    except (TimeoutError, httpx.HTTPError, ssl.SSLError) as error:
        cause = str(error).rstrip(".") or "it timed out"
        raise UserError(f"No answer came from {model.address}: {cause}. The call may have been billed.") from None
    if not is_whole:
        raise UserError(f"The answer of {model.name} is larger than {byte_size(MAX_SOURCE_BYTES)}.")
    return status, body


def _tokens(usage: Any) -> Tokens | None:
    given, output = _at(usage, "input_tokens"), _at(usage, "output_tokens")
    if not (_is_count(given) and _is_count(output)):
        return None
    text = _at(usage, "input_tokens_details", "text_tokens")
    text = min(text, given) if _is_count(text) else 0  # the rest is priced as the dearer kind
    return Tokens(text, given - text, output)


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 10**9


def _at(value: Any, *keys: str | int) -> Any:
    try:
        for key in keys:
            value = value[key]
    except (TypeError, LookupError):
        return None
    return value
