"""Where a provider is, and which key goes there."""

import dataclasses
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from mendcode.api.daemon import Place, UserError, Workspace
from mendcode.api.daemon.models import Model
from mendcode.system.errors import suggestion
from mendcode.system.http import is_loopback, parse_url
from mendcode.system.key_store import KeyStore
from mendcode.system.paths import as_variable

APIS = ("chat", "responses", "messages", "gemini")
PRESETS = {
    "anthropic": "Anthropic",
    "openai": "OpenAI",
    "google": "Google Gemini",
    "deepseek": "DeepSeek",
    "xai": "xAI",
    "mistral": "Mistral",
    "groq": "Groq",
    "openrouter": "OpenRouter",
    "ollama": "Ollama",
    "lmstudio": "LM Studio",
    "llamacpp": "llama.cpp",
    "vllm": "vLLM",
}
_ALIASES = {"gemini": "google", "llama.cpp": "llamacpp"}


def provider_named(written: str, workspace: Workspace) -> str:
    providers = workspace.settings["providers"]
    spellings = _ALIASES | {known.lower(): known for known in providers}
    if (provider := written if written in providers else spellings.get(written.lower())) is None:
        hint = suggestion(written, list(providers)) or f" There are: {', '.join(sorted(providers))}."
        raise UserError(
            f"There is no provider {written[:100]!r}.{hint} Add your own under `providers` in mendcode.json."
        )
    return provider


def keyless_endpoint(provider: str, workspace: Workspace) -> Model:
    """A model with no id, key or profile yet."""
    entry = workspace.settings["providers"][provider]
    api, base_url = entry.get("api", "chat").lower(), entry.get("baseUrl", "").rstrip("/")
    if moved := _moved_to(entry, workspace):
        try:
            parse_url(moved)
        except UserError:
            raise UserError(f"{entry['baseUrlEnv']} must be an http:// or https:// address.") from None
        api, base_url = entry.get("apiElsewhere", api), moved
    elif base_url:
        parse_url(base_url)
    elif api in APIS:
        raise UserError(
            f'The provider {provider} needs a "baseUrl" in mendcode.json, such as http://127.0.0.1:8080/v1.'
        )
    return Model(provider, "", api, base_url, None, None, {})


def endpoint(provider: str, workspace: Workspace) -> Model:
    """Raises when the provider cannot be used. A stored key is only noted: `unlocked` fetches it."""
    entry, model = workspace.settings["providers"][provider], keyless_endpoint(provider, workspace)
    if variable := variable_in_use(entry, workspace):
        key = workspace.environment[variable].strip()
        if not (key.isascii() and key.isprintable()):
            raise UserError(f"{variable} holds a character that no key has. Copy the key again.")
        return dataclasses.replace(model, key=key, key_variable=variable, key_source="environment")
    if model.base_url and (stored := KeyStore(workspace.data).find(provider, shown_url(model.base_url))):
        return dataclasses.replace(model, key_source=stored.source)
    if entry.get("apiKeyEnv") and not _moved_to(entry, workspace):
        raise UserError(
            f"{provider} needs a key. Add one with /connect in the mendcode terminal, "
            f"or set it with: export {key_variables(entry)[0]}=..."
        )
    return model


async def unlocked(model: Model, place: Place) -> Model:
    """The model with its key in hand. A stored key is found by address, so it goes nowhere but where it was for."""
    store = KeyStore(place.workspace.data)
    if model.key or not model.key_source or not (stored := store.find(model.provider, shown_url(model.base_url))):
        return model
    place.secrets.add(key := await store.read(stored))
    return dataclasses.replace(model, key=key)


def key_variables(entry: Mapping[str, Any]) -> list[str]:
    names = entry.get("apiKeyEnv", [])
    return list(map(as_variable, [names] if isinstance(names, str) else names))


def variable_in_use(entry: Mapping[str, Any], workspace: Workspace) -> str | None:
    return next((name for name in key_variables(entry) if workspace.environment.get(name, "").strip()), None)


def shown_url(url: str) -> str:
    """Without the parts that may hold a secret."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}" if url else ""


def is_local(model: Model) -> bool:
    return is_loopback(urlsplit(model.base_url).hostname or "")


def _moved_to(entry: Mapping[str, Any], workspace: Workspace) -> str | None:
    moved = workspace.environment.get(entry.get("baseUrlEnv", ""), "").strip().rstrip("/")
    return moved if moved and moved != entry.get("baseUrl", "").rstrip("/") else None
