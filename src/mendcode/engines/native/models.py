"""From `PROVIDER/ID` and the settings to an address, a key and a profile."""

import fnmatch
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from mendcode.api.daemon import UserError, Workspace
from mendcode.api.daemon.models import Model
from mendcode.engines.native.known_models import PROFILES
from mendcode.system.errors import UsageError, suggestion
from mendcode.system.http import parse_url

APIS = ("chat", "responses", "messages", "gemini")
EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_ALIASES = {"gemini": "google", "llama.cpp": "llamacpp"}


def chosen_model(workspace: Workspace) -> Model:
    """A project may pick the model, but not send the code to a host other than the one that the user picked."""
    name, own_name = workspace.settings.get("model"), workspace.own_settings.get("model")
    model = resolve_model(name, workspace)
    if own_name and own_name != name:
        own = resolve_model(own_name, workspace)
        if urlsplit(own.base_url).hostname != urlsplit(model.base_url).hostname:
            raise UserError(
                f"The project's settings choose {model.name}, which is on another host than your own choice, "
                f"{own.name}. Say which to use with --model."
            )
    return model


def resolve_model(name: str | None, workspace: Workspace) -> Model:
    providers = workspace.settings["providers"]
    written, _, model_id = (name or _default_model(workspace)).partition("/")
    if not model_id:
        examples = [known for known in PROFILES if "*" not in known]
        example = next((known for known in examples if written.lower() in known), examples[0])
        raise UsageError(f"A model is named PROVIDER/ID, such as {example}; got {name!r}.")
    spellings = _ALIASES | {known.lower(): known for known in providers}
    if (provider := written if written in providers else spellings.get(written.lower())) is None:
        hint = suggestion(written, list(providers)) or f" There are: {', '.join(sorted(providers))}."
        raise UserError(f"There is no provider {written!r}.{hint} Add your own under `providers` in mendcode.json.")
    entry = providers[provider]
    api, base_url, is_moved = _address(provider, entry, workspace.environment)
    key_variable, key = _key(entry, workspace.environment)
    if entry.get("apiKeyEnv") and not key and not is_moved:
        raise UserError(f"{provider} needs a key. Set it with: export {_key_variables(entry)[0]}=...")
    profile = _profile(f"{provider}/{model_id}", workspace.settings["modelProfiles"])
    return Model(provider, model_id, api, base_url, key, key_variable, profile)


def nearest_effort(effort: str | None, model: Model) -> str | None:
    """The level that the model has nearest to the one asked for; the higher on a tie."""
    if effort is None or not (offered := model.profile.get("efforts")):
        return effort
    return str(min(offered, key=lambda level: abs(EFFORTS.index(level) - EFFORTS.index(effort) - 0.1)))


def offered_efforts(model: Model) -> list[str]:
    """Any level is passed on to a model whose own are not known."""
    takes_none = model.profile.get("thinking") == "off" or model.profile.get("effortStyle") == "none"
    return [] if takes_none or model.api not in APIS else list(model.profile.get("efforts", EFFORTS))


def _address(provider: str, entry: Mapping[str, Any], environment: Mapping[str, str]) -> tuple[str, str, bool]:
    """The API, the base URL, and whether a variable moved it from the provider's own."""
    api, usual = entry.get("api", "chat").lower(), entry.get("baseUrl", "").rstrip("/")
    moved = environment.get(entry.get("baseUrlEnv", ""), "").strip().rstrip("/")
    if moved and moved != usual:
        try:
            parse_url(moved)
        except UserError:
            raise UserError(f"{entry['baseUrlEnv']} must be an http:// or https:// address.") from None
        return entry.get("apiElsewhere", api), moved, True
    if api in APIS and not usual:
        raise UserError(
            f'The provider {provider} needs a "baseUrl" in mendcode.json, such as http://127.0.0.1:8080/v1.'
        )
    if usual:
        parse_url(usual)
    return api, usual, False


def _key_variables(entry: Mapping[str, Any]) -> list[str]:
    names = entry.get("apiKeyEnv", [])
    return [names] if isinstance(names, str) else list(names)


def _key(entry: Mapping[str, Any], environment: Mapping[str, str]) -> tuple[str | None, str | None]:
    for name in _key_variables(entry):
        if key := environment.get(name, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise UserError(f"{name} holds a character that no key has. Copy the key again.")
            return name, key
    return None, None


def _profile(name: str, configured: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """What is known, then the user's patterns, then the user's entry for exactly this model."""
    profile: dict[str, Any] = {}
    for pattern, fields in [*PROFILES.items(), *sorted(configured.items(), key=lambda item: "*" not in item[0])]:
        if pattern.lower() == name.lower() or ("*" in pattern and fnmatch.fnmatchcase(name.lower(), pattern.lower())):
            profile |= fields
    return profile


def _default_model(workspace: Workspace) -> str:
    # The user's own providers come before the built-in ones.
    providers = workspace.settings["providers"]
    for name, entry in sorted(providers.items(), key=lambda item: any(p.startswith(f"{item[0]}/") for p in PROFILES)):
        if "defaultModel" in entry and (not entry.get("apiKeyEnv") or _key(entry, workspace.environment)[1]):
            return f"{name}/{entry['defaultModel']}"
    raise UserError(
        "No model is connected. Do one of these:\n"
        "  Use a key:\n"
        "    export ANTHROPIC_API_KEY=...  (or OPENAI_API_KEY, GEMINI_API_KEY, ...)\n"
        "  Use a local server:\n"
        "    pass --model ollama/MODEL, llamacpp/MODEL or vllm/MODEL\n"
        "  Use OpenRouter:\n"
        "    export OPENROUTER_API_KEY=... and pass --model openrouter/VENDOR/MODEL\n"
        "  Use any OpenAI-style server:\n"
        "    export OPENAI_BASE_URL=http://HOST:PORT/v1 and pass --model openai/MODEL\n"
        "  Try it with no key:\n"
        "    mendcode demo\n"
        f'To keep a choice, put {{"model": "PROVIDER/MODEL"}} in\n  {workspace.data / "mendcode.json"}'
    )
