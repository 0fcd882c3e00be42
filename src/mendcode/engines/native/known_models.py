"""What is known about providers and models before any request, as `modelProfiles` entries.

Windows and prices (US dollars a million tokens) are those of pi-ai 1.10.0. Later entries override earlier ones.
"""

from collections.abc import Mapping
from typing import Any

from mendcode.protocol.events import Usage

_LOW_TO_HIGH = ["low", "medium", "high"]
_LOW_TO_XHIGH = [*_LOW_TO_HIGH, "xhigh"]
_LOW_TO_MAX = [*_LOW_TO_XHIGH, "max"]


def _price(fresh: float, output: float, cache_read: float, cache_write: float | None = None) -> dict[str, Any]:
    return {"input": fresh, "output": output, "cacheRead": cache_read, "cacheWrite": cache_write or fresh}


def _model(window: int, price: dict[str, Any], efforts: list[str], **more: Any) -> dict[str, Any]:
    return {"contextWindow": window, "price": price, "efforts": efforts, **more}


def _gpt(fresh: float, output: float, cache_read: float, efforts: list[str]) -> dict[str, Any]:
    long = _price(fresh * 2, output * 1.5, cache_read * 2, fresh * 2.5) | {"from": 272_000}
    return _model(1_050_000, _price(fresh, output, cache_read, fresh * 1.25) | {"long": long, "fast": 2}, efforts)


_LOCAL = {"maxTokensField": "max_tokens", "discoverWindow": True}
_HAIKU_PRICE = _price(0.1, 0.5, 0.01, 0.125) | {"long": _price(0.5, 2.5, 0.05, 0.625) | {"from": 100_000}}
_GROK_PRICE = _price(2, 6, 0.5) | {"long": _price(4, 12, 1) | {"from": 200_000}}

PROFILES: dict[str, dict[str, Any]] = {
    "*claude*": {"cacheStyle": "marks", "cacheSeconds": 300},
    "*/claude-*": {"thinking": "adaptive", "maxOutputTokens": 64_000},
    "*/claude-*-4-[015]*": {"thinking": "budget", "maxOutputTokens": 32_000},
    "*/claude-*-4-2025*": {"thinking": "budget", "maxOutputTokens": 32_000},
    "*/claude-3*": {"thinking": "off", "maxOutputTokens": 8192},
    "*/claude-*-4-6": {"efforts": [*_LOW_TO_HIGH, "max"]},
    "*/gpt-[4-9]*": {"cacheStyle": "key"},
    "*/gpt-[5-9]*": {"thinking": "adaptive"},
    "*/gpt-5.[6-9]*": {"cacheSeconds": 1800},
    "*/gpt-6*": {"cacheSeconds": 1800, "effortUpdates": True},
    "*/gemini-*": {"thinking": "adaptive"},
    "*/gemini-2*": {"thinking": "budget"},
    "openai/*": {"maxTokensField": "max_completion_tokens"},
    "openrouter/*": {"effortStyle": "openrouter"},
    "deepseek/*": {"effortStyle": "deepseek", "replayReasoning": True, "maxOutputTokens": 64_000},
    "mistral/*": {"shortCallIds": True, "strictAlternation": True, "cacheStyle": "key"},
    "groq/*": {"maxTokensField": "max_completion_tokens"},
    "ollama/*": _LOCAL,
    "lmstudio/*": {"maxTokensField": "max_tokens"},
    "llamacpp/*": _LOCAL | {"effortStyle": "llamacpp"},
    "vllm/*": _LOCAL | {"effortStyle": "vllm"},
    "anthropic/claude-fable-5-2": _model(1_000_000, _price(8, 40, 0.2, 10), _LOW_TO_MAX),
    "anthropic/claude-opus-5-5": _model(1_000_000, _price(4, 20, 0.2, 5), _LOW_TO_MAX),
    "anthropic/claude-sonnet-5-5": _model(1_000_000, _price(2, 10, 0.1, 2.5), _LOW_TO_MAX),
    "anthropic/claude-haiku-5-5": _model(1_000_000, _HAIKU_PRICE, _LOW_TO_MAX),
    "openai/gpt-6.3-astra": _gpt(8, 40, 0.4, _LOW_TO_MAX),
    "openai/gpt-6.2-sol": _gpt(2, 10, 0.1, _LOW_TO_MAX),
    "openai/gpt-6.1-terra": _gpt(1, 5, 0.05, ["none", *_LOW_TO_MAX]),
    "openai/gpt-6-luna": _gpt(0.1, 0.5, 0.01, ["none", *_LOW_TO_MAX]),
    "google/gemini-4-neon": _model(1_048_576, _price(3, 15, 0.15), _LOW_TO_XHIGH),
    "google/gemini-4-hydrogen": _model(1_048_576, _price(1.5, 7.5, 0.075), _LOW_TO_XHIGH),
    "google/gemini-3.8-flash": _model(1_048_576, _price(0.75, 3.75, 0.075), _LOW_TO_HIGH),
    "deepseek/deepseek-flash": _model(1_000_000, _price(0.3, 1.2, 0.006), ["none", "low", "high", "max"]),
    "deepseek/deepseek-v4-pro": _model(1_000_000, _price(1.32, 3.96, 0.044), ["none", "high", "max"], images=False),
    "xai/grok-4.7": _model(500_000, _GROK_PRICE, _LOW_TO_XHIGH),
    "mistral/mistral-large-4": _model(1_048_576, _price(0.7, 2.1, 0.07), _LOW_TO_HIGH),
    "groq/openai/gpt-oss-120b": _model(131_072, _price(0.33, 0.71, 0.17), _LOW_TO_HIGH, images=False),
}


def cost(usage: Usage, price: Mapping[str, Any], *, is_fast: bool = False, is_long: bool = False) -> float | None:
    """None when the price is unknown, which is not the same as free. `is_long` is for the hour-long cache."""
    if "input" not in price or "output" not in price or (is_fast and "fast" not in price):
        return None
    factor = price["fast"] if is_fast else 1
    if "long" in price and usage["inputTokens"] > price["long"]["from"]:
        price = price["long"]
    read, written = usage.get("cacheReadTokens", 0), usage.get("cacheWriteTokens", 0)
    dollars: float = (
        max(0, usage["inputTokens"] - read - written) * price["input"]
        + read * price.get("cacheRead", price["input"])
        + written * (2 * price["input"] if is_long else price.get("cacheWrite", price["input"]))
        + usage["outputTokens"] * price["output"]
    )
    return round(dollars * factor / 1_000_000, 8)
