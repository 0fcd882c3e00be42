"""How large a model's window really is, and noticing a server that silently cuts the prompt to fit it."""

import json
import re
from typing import Any

import anyio

from mendcode.api.daemon import Context, Workspace
from mendcode.api.daemon.models import Model
from mendcode.protocol.events import Usage
from mendcode.system.http import httpx, read_limited

LEAST_ROOM = 1500  # tokens beside the prefix; a compaction could not leave less
_POINT_IF_UNKNOWN = 120_000
_HIGHEST_POINT, _POINT_AFTER_REFUSAL = 0.9, 0.8
_CROWDED, _PREFIX = 0.75, "#prefix"  # the share of the point that the prefix may take
_SMALLEST_LEARNED = 4000  # a request that is refused below this is more likely asking for too much output
_STATED = re.compile(
    r"(?:maximum (?:context|prompt) length is|tokens >|context size \(|tokens allowed \(|context window of)"
    r" ?(\d[\d,]{3,12})"
)
_CUT_BELOW = 0.5  # no tokenizer is twice as frugal as the estimate
_SMALLEST_CHECKED = 2048
_PROBE_SECONDS = 2
_FIX = (
    "Give the server a larger window: OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama-server, --max-model-len for vLLM."
)


class _Known:
    def __init__(self) -> None:
        self.windows: dict[str, int | None] = {}
        self.stated: dict[object, int] = {}  # in a refusal
        self.refused: dict[object, int] = {}  # the smallest request that was, by our own measure
        self.prefix = 0
        self.warned: set[str] = set()


def _as_set_up(model: Model) -> object:
    """What a refusal taught is forgotten when the user changes the server or declares a window."""
    return model.name, model.base_url, model.profile.get("contextWindow")


def known_window(context: Context | None, model: Model) -> int | None:
    """Without asking the server."""
    known = context.state(_Known) if context else _Known()
    return known.stated.get(_as_set_up(model)) or known.windows.get(model.name) or model.profile.get("contextWindow")


def largest_request(context: Context | None, model: Model) -> int | None:
    refused = context.state(_Known).refused.get(_as_set_up(model)) if context else None
    return min(filter(None, (known_window(context, model), refused)), default=None)


def compaction_point(workspace: Workspace, context: Context | None, model: Model) -> int:
    settings, window = workspace.settings, known_window(context, model)
    usual = window * settings["compactAtPercent"] / 100 if window else _POINT_IF_UNKNOWN
    points, known = [settings.get("compactAtTokens", usual)], context.state(_Known) if context else _Known()
    if is_crowded := known.prefix > _CROWDED * points[0]:  # or every step would compact
        points[0] += known.prefix
    if window and (is_crowded or "compactAtTokens" in settings):
        points.append(window * _HIGHEST_POINT)
    if window and (reserved := model.profile.get("maxOutputTokens", 0)) <= window / 2:
        points.append(window - reserved)
    if refused := known.refused.get(_as_set_up(model)):
        points.append(refused * _POINT_AFTER_REFUSAL)
    return int(min(points))


def note_prefix(context: Context, model: Model, tokens: int) -> None:
    if (known := context.state(_Known)).prefix == tokens:
        return
    known.prefix = 0
    usual = compaction_point(context.workspace, context, model)
    known.prefix = tokens
    if tokens > _CROWDED * usual and _PREFIX not in known.warned:
        known.warned.add(_PREFIX)
        point = compaction_point(context.workspace, context, model)
        context.log.notify(
            "warning",
            f"The system prompt, instructions and tools take about {tokens:,} tokens, so compaction comes at "
            f"{point:,} and frees little. Shorten the instruction files, or allow a larger context.",
        )


def learn(context: Context, model: Model, said: str, tokens: int) -> None:
    """From a request of about this size that did not fit."""
    known = context.state(_Known)
    if stated := _STATED.search(said.lower()):
        known.stated[_as_set_up(model)] = int(stated[1].replace(",", ""))
    if tokens >= _SMALLEST_LEARNED:
        known.refused[_as_set_up(model)] = min(tokens, known.refused.get(_as_set_up(model), tokens))


async def discover(context: Context, model: Model) -> int | None:
    """The window that a local server has loaded the model with."""
    return await _loaded_window(context, model) if model.profile.get("discoverWindow") else None


async def check_fit(context: Context, model: Model, estimate: int) -> None:
    loaded, window = await discover(context, model), known_window(context, model)
    if window and estimate > window:
        text = f"The conversation is about {estimate:,} tokens, but the window of {model.name} is {window:,}."
        _warn_once(context, model, f"{text} It may be cut or refused. {_FIX if loaded else ''}".rstrip())


async def check_reported(context: Context, model: Model, estimate: int, usage: Usage) -> None:
    reported = usage.get("inputTokens", 0)
    if model.profile.get("discoverWindow") and context.state(_Known).windows.get(model.name, 0) is None:
        await _loaded_window(context, model, again=True)  # Ollama tells only once it has loaded the model
    if reported and estimate > _SMALLEST_CHECKED and reported < estimate * _CUT_BELOW:
        text = f"About {estimate:,} tokens were sent, but {model.name} reports reading {reported:,}."
        _warn_once(context, model, f"{text} The server has probably cut the prompt to fit its context window. {_FIX}")


def _warn_once(context: Context, model: Model, text: str) -> None:
    if model.name not in (warned := context.state(_Known).warned):
        warned.add(model.name)
        context.log.notify("warning", text)


async def _loaded_window(context: Context, model: Model, *, again: bool = False) -> int | None:
    windows = context.state(_Known).windows
    if again or model.name not in windows:
        windows[model.name] = await _ask_server(context, model) or (0 if again else None)
    return windows[model.name]


async def _ask_server(context: Context, model: Model) -> int | None:
    """llama.cpp and vLLM give it in their model list, Ollama among its running models."""
    for url in (f"{model.base_url}/models", f"{model.base_url.removesuffix('/v1')}/api/ps"):
        try:
            listing = await _get(context, model, url)
            entries = listing.get("data") or listing.get("models") or []
            named = [
                each for each in entries if (each.get("id") or each.get("name")) in (model.id, f"{model.id}:latest")
            ]
            # llama-server answers to any name with its one model.
            for entry in named or (entries if len(entries) == 1 and "meta" in entries[0] else []):
                window = entry.get("max_model_len") or entry.get("context_length") or entry.get("meta", {}).get("n_ctx")
                if isinstance(window, int):
                    return window
        except (httpx.HTTPError, TimeoutError, ValueError, AttributeError, TypeError, KeyError):
            continue
    return None


async def _get(context: Context, model: Model, url: str) -> Any:
    headers = {"authorization": f"Bearer {model.key}"} if model.key else {}
    environment = context.workspace.environment
    with anyio.fail_after(_PROBE_SECONDS):
        async with context.http.open(url, environment, headers=headers, idle_seconds=_PROBE_SECONDS) as response:
            return json.loads((await read_limited(response, 1 << 20))[0])
