"""From `PROVIDER/ID` and the settings to an address, a key and a profile."""

import dataclasses
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from mendcode.api.daemon import UserError, Workspace
from mendcode.api.daemon.endpoints import (
    APIS,
    PRESETS,
    endpoint,
    keyless_endpoint,
    provider_named,
    shown_url,
    variable_in_use,
)
from mendcode.api.daemon.engines import EFFORTS, nearest_level
from mendcode.api.daemon.models import Model, is_profile_for
from mendcode.engines.native.known_models import PROFILES
from mendcode.system.areas import PERSONAL
from mendcode.system.errors import UsageError
from mendcode.system.key_store import KeyStore


def chosen_model(workspace: Workspace) -> Model:
    """An untrusted project may pick the model, but not send the code to another host than the user's choice."""
    name, own_name = workspace.settings.get("model"), workspace.own_settings.get("model")
    model = resolve_model(name, workspace)
    # An area exists to keep its code from other providers, so there even the default counts as a choice.
    if (own_name or workspace.area != PERSONAL) and own_name != name and not workspace.is_trusted:
        own = resolve_model(own_name, workspace)
        if urlsplit(own.base_url).hostname != urlsplit(model.base_url).hostname:
            raise UserError(
                f"The project's settings choose {model.name}, which is on another host than your own choice, "
                f"{own.name}. Say which to use with --model."
            )
    return model


def resolve_model(name: str | None, workspace: Workspace) -> Model:
    written, _, model_id = (name or _default_model(workspace)).partition("/")
    if not model_id:
        examples = [known for known in PROFILES if "*" not in known]
        example = next((known for known in examples if written.lower() in known), examples[0])
        raise UsageError(f"A model is named PROVIDER/ID, such as {example}; got {name!r}.")
    provider = provider_named(written, workspace)
    profile = profile_of(f"{provider}/{model_id}", workspace.settings["modelProfiles"])
    return dataclasses.replace(endpoint(provider, workspace), id=model_id, profile=profile)


def nearest_effort(effort: str | None, model: Model) -> str | None:
    """Any level is passed on to a model whose own are not known."""
    return nearest_level(effort, model.profile.get("efforts", ())) or effort


def offered_efforts(model: Model) -> list[str]:
    """Any level is passed on to a model whose own are not known."""
    takes_none = model.profile.get("thinking") == "off" or model.profile.get("effortStyle") == "none"
    return [] if takes_none or model.api not in APIS else list(model.profile.get("efforts", EFFORTS))


def profile_of(name: str, configured: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """What is known, then the user's patterns, then their entry for this id at any provider, then at this one."""
    profile: dict[str, Any] = {}
    own = sorted(configured.items(), key=lambda item: 0 if "*" in item[0] else 1 + ("/" in item[0]))
    for pattern, fields in [*PROFILES.items(), *own]:
        if is_profile_for(pattern, name):
            profile |= fields
    return profile


def _default_model(workspace: Workspace) -> str:
    # The user's own providers come before the built-in ones, and keys in the environment before stored ones.
    providers = sorted(workspace.settings["providers"].items(), key=lambda item: item[0] in PRESETS)
    defaults = {name: entry for name, entry in providers if "defaultModel" in entry}
    for name, entry in defaults.items():
        if not entry.get("apiKeyEnv") or variable_in_use(entry, workspace):
            return f"{name}/{entry['defaultModel']}"
    if (store := KeyStore(workspace.data)).has_keys():
        for name, entry in defaults.items():
            if store.find(name, shown_url(keyless_endpoint(name, workspace).base_url)):
                return f"{name}/{entry['defaultModel']}"
    if workspace.area != PERSONAL:
        raise UserError(
            f"The area {workspace.area} has no model, and your personal one is not used there. "
            f"Choose one with /model, or set `areas.{workspace.area}.model` in {workspace.data / 'mendcode.json'}."
        )
    raise UserError(
        "No model is connected. Do one of these:\n"
        "  Be guided:\n"
        "    run `mendcode` and type /setup\n"
        "  Use Claude Code or Codex, with its own login:\n"
        "    pass --engine claude or --engine codex\n"
        "  Use a key:\n"
        "    export ANTHROPIC_API_KEY=...  (or OPENAI_API_KEY, GEMINI_API_KEY, ...)\n"
        "  Use a local server:\n"
        "    pass --model ollama/MODEL, lmstudio/MODEL, llamacpp/MODEL or vllm/MODEL\n"
        "  Use OpenRouter:\n"
        "    export OPENROUTER_API_KEY=... and pass --model openrouter/VENDOR/MODEL\n"
        "  Use any OpenAI-style server:\n"
        "    export OPENAI_BASE_URL=http://HOST:PORT/v1 and pass --model openai/MODEL\n"
        "  Try it with no key:\n"
        "    mendcode demo\n"
        f'To keep a choice, put {{"model": "PROVIDER/MODEL"}} in\n  {workspace.data / "mendcode.json"}'
    )
