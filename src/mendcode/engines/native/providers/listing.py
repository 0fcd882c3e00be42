"""Asking a provider which models it has, which is also the free way to try a key."""

import json
import math
import re
import ssl
from collections.abc import Mapping
from typing import Any, NamedTuple

import anyio

from mendcode.api.daemon import Place
from mendcode.api.daemon.models import Model, ModelError
from mendcode.engines.native.providers import gemini, messages
from mendcode.engines.native.providers.errors import error_from_response
from mendcode.engines.native.providers.wire import bearer
from mendcode.system.http import httpx, read_limited

_SECONDS = 10
_MAX_BYTES = 16 << 20
_MAX_MODELS = 2000
_WINDOW_FIELDS = (
    "max_model_len",
    "context_length",
    "context_window",
    "max_context_length",
    "max_input_tokens",
    "inputTokenLimit",
    "n_ctx",
)
_CANNOT_CHAT = re.compile(
    r"(?i)embed|rerank|minilm|moderation|whisper|transcribe|realtime|dall-e|gpt-image|(?<![a-z])(tts|bge|sora)(?![a-z])"
)
_WRONG_KEY = re.compile(r"(?i)(incorrect|invalid) api.?key|api.?key (is )?(not valid|invalid|expired)")
_MAY_NOT_LIST = re.compile(r"(?i)missing scopes?|insufficient permissions")


class Listed(NamedTuple):
    id: str
    window: int | None
    price: dict[str, float] | None


async def list_models(place: Place, server: Model, *, is_doubtful: bool = False) -> list[Listed]:
    """When it `is_doubtful` that a model server has the port at all, the list must say that it is one."""
    content = await _get(place, server, _list_path(server))
    field = "models" if server.api == "gemini" else "data"
    if isinstance(content, list) and not is_doubtful:  # some compatible servers leave out the wrapper
        content = {field: content}
    if not isinstance(content, dict) or field not in content or not isinstance(content[field], list | None):
        raise _not_a_list(server)
    entries = [entry for entry in content[field] or () if isinstance(entry, dict)]
    is_marked = content.get("object") == "list" or any("model" in (e.get("object"), e.get("type")) for e in entries)
    if is_doubtful and not is_marked and server.api != "gemini":
        raise _not_a_list(server)
    return [listed for entry in entries[:_MAX_MODELS] if (listed := _listed(entry))]


async def try_key(place: Place, server: Model) -> str | None:
    """Raises when the key is refused. Returns why it could not be tried, if it could not."""
    try:
        # OpenRouter gives its list to anybody.
        await _get(place, server, "key" if server.provider == "openrouter" else _list_path(server))
    except ModelError as error:
        is_refused = error.failure == "auth" or (error.status == 400 and _WRONG_KEY.search(str(error)))
        if is_refused and not _MAY_NOT_LIST.search(str(error)):
            raise ModelError("auth", f"{error} The key was not stored.") from None
        return str(error)
    return None


def _list_path(server: Model) -> str:
    return {"messages": "models?limit=1000", "gemini": "models?pageSize=1000"}.get(server.api, "models")


async def _get(place: Place, server: Model, path: str) -> Any:
    access = {"messages": messages.access, "gemini": gemini.access}.get(server.api)
    root, headers = access(server) if access else (server.base_url, bearer(server))
    environment = place.workspace.environment
    try:
        with anyio.fail_after(_SECONDS):
            async with place.http.open(f"{root}/{path}", environment, headers=headers, idle_seconds=_SECONDS) as answer:
                body, _ = await read_limited(answer, _MAX_BYTES)
    except (TimeoutError, httpx.TimeoutException):
        raise ModelError("unreachable", f"{server.address} did not answer within {_SECONDS} s.") from None
    except (httpx.HTTPError, ssl.SSLError) as error:
        raise ModelError("unreachable", f"Cannot reach {server.address}: {str(error).rstrip('.')}.") from None
    if answer.status_code != 200:
        # Masked before the message is cut to length, which could leave half a key.
        masked = place.secrets.mask(body[: 1 << 16].decode(errors="replace")).encode()
        raise error_from_response(server, answer.status_code, answer.headers, masked)
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise _not_a_list(server) from None


def _not_a_list(server: Model) -> ModelError:
    text = f"{server.address} did not answer with a list of models. Check the base URL; most end in /v1."
    return ModelError("rejected", text)


def _listed(entry: Mapping[str, Any]) -> Listed | None:
    name = entry.get("id") or entry.get("name")
    if not isinstance(name, str) or not name.isprintable() or len(name) > 300:
        return None
    methods = entry.get("supportedGenerationMethods")
    if _CANNOT_CHAT.search(f"{name} {entry.get('type')}") or entry.get("lifecycle") == "retired":
        return None
    if isinstance(methods, list) and "generateContent" not in methods:
        return None
    fields = {**entry, **entry["meta"]} if isinstance(entry.get("meta"), dict) else entry
    window = next((fields[key] for key in _WINDOW_FIELDS if type(fields.get(key)) is int and fields[key] > 0), None)
    return Listed(name if methods is None else name.removeprefix("models/"), window, _price(entry))


def _price(entry: Mapping[str, Any]) -> dict[str, float] | None:
    """OpenRouter's, in dollars a token; negative when it varies."""
    try:
        price = {"input": float(entry["pricing"]["prompt"]), "output": float(entry["pricing"]["completion"])}
    except (LookupError, TypeError, ValueError, OverflowError):
        return None
    price = {key: round(dollars * 1_000_000, 6) for key, dollars in price.items()}
    return price if all(0 <= dollars < math.inf for dollars in price.values()) else None
