"""Telling apart a passing fault, throttling, a usage limit, spent credit, an overflow and a refusal."""

import contextlib
import email.utils
import json
import re
import time
from collections.abc import Mapping
from typing import Any

from mendcode.api.daemon.models import Failure, Model, ModelError
from mendcode.engines.native.providers.limit_headers import UNIFIED, after, number, unix_time, windows_in
from mendcode.system.text import one_line

_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|_spend_limit_(exceeded|reached)|billing_not_active|billing_error"
    r"|credit balance is too low|quotafailure.*per_?day"
)
_USAGE_LIMIT = re.compile(r"usage_limit_(reached|exceeded)")
_LONGEST_THROTTLE_SECONDS = 120
_OVERFLOW = re.compile(
    r"prompt (is )?too long|context_length_exceeded|exceeds the context window|input token count.*exceeds the maximum"
    r"|maximum (context|prompt) length|reduce the length|exceeds the available context size|request_too_large"
)
# An error inside a stream has no status of its own, only words.
_STATUS_BY_WORDS = (
    (re.compile(r"rate.?limit|resource_exhausted|too many requests"), 429),
    (re.compile(r"authentication|permission_error|invalid_api_key"), 401),
    (
        re.compile(
            r"overloaded|server_error|api_error|internal|unavailable|time.?out|timed out|upstream|provider returned"
        ),
        500,
    ),
)
_HISTORY_IS_BROKEN = "failed to parse tool call arguments"  # llama.cpp answers 500, but a retry cannot help


def error_from_response(model: Model, status: int, headers: Mapping[str, str], body: bytes) -> ModelError:
    try:
        content = json.loads(body)
    except (ValueError, RecursionError):
        content = re.sub(r"<[^<>]*>", " ", body.decode(errors="replace"))
    return _error(model, content, status if status >= 300 else None, headers)


def error_from_event(model: Model, event: Any) -> ModelError:
    return _error(model, event, None, {})


def _error(model: Model, content: Any, status: int | None, headers: Mapping[str, str]) -> ModelError:
    content = content[0] if isinstance(content, list) and content else content
    error = (content.get("error") or content) if isinstance(content, dict) else content
    details = json.dumps(error)[:20_000].lower()
    shown = f" (HTTP {status})" if status else ""
    status = status or _implied_status(error, details)
    failure = _classify(status, details, headers.get("x-should-retry"))
    message = one_line(_message(error), 600).rstrip(".") or "no explanation"
    text = f"{model.name} answered with an error{shown}: {message}."
    retry_after = _retry_after(headers, details)
    resets_at = _resets_at(error, headers, retry_after)
    if failure != "quota" and _is_usage_limit(status, details, headers, resets_at):
        return ModelError("usage_limit", text, status=status, resets_at=resets_at)
    return ModelError(failure, text, status=status, retry_after=retry_after)


def _is_usage_limit(status: int, details: str, headers: Mapping[str, str], resets_at: float | None) -> bool:
    is_far_off = resets_at is not None and resets_at - time.time() > _LONGEST_THROTTLE_SECONDS
    return bool(_USAGE_LIMIT.search(details)) or (status == 429 and (is_far_off or _is_rejected(headers)))


def _is_rejected(headers: Mapping[str, str]) -> bool:
    return headers.get(f"{UNIFIED}-status", "").strip().lower() == "rejected"


def _resets_at(error: Any, headers: Mapping[str, str], retry_after: float | None) -> float | None:
    """From the most exact source that gives it. Of several exhausted windows, all must reset."""
    fields = error if isinstance(error, dict) else {}
    return (
        after(number(fields.get("resets_in_seconds")))  # first, since it holds even when the clocks differ
        or unix_time(fields.get("resets_at"))
        or (unix_time(headers.get(f"{UNIFIED}-reset")) if _is_rejected(headers) else None)
        or after(retry_after)
        or max((each.resets_at for each in windows_in(headers) if each.used >= 1 and each.resets_at), default=None)
    )


def _implied_status(error: Any, details: str) -> int:
    code = str(error.get("code")) if isinstance(error, dict) else ""
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    return next((status for words, status in _STATUS_BY_WORDS if words.search(details)), 400)


def _classify(status: int, details: str, should_retry: str | None) -> Failure:
    if status == 402 or _QUOTA.search(details):
        return "quota"
    if status == 429 or "rate_limit" in details:
        # Before overflow, since a limit on tokens a minute also says to reduce the length
        return "rate_limit" if should_retry != "false" else "rejected"
    if status == 413 or _OVERFLOW.search(details):
        return "overflow"
    if status in (401, 403) or "api_key_invalid" in details:
        return "auth"
    may_pass = (status in (408, 409) or status >= 500) and _HISTORY_IS_BROKEN not in details
    return "transient" if should_retry == "true" or (may_pass and should_retry != "false") else "rejected"


def _message(error: Any) -> str:
    if not isinstance(error, dict):
        return str(error)
    message = error.get("message") or error.get("detail") or error
    text = message if isinstance(message, str) else json.dumps(message)
    upstream = error["metadata"].get("raw") if isinstance(error.get("metadata"), dict) else None  # OpenRouter
    return f"{text} ({upstream})" if upstream else text


def _retry_after(headers: Mapping[str, str], details: str) -> float | None:
    seconds = None
    with contextlib.suppress(ValueError, OverflowError):
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif re.fullmatch(r"[\d.]+", text := headers.get("retry-after", "")):
            seconds = float(text)
        elif text:
            seconds = max(0.0, email.utils.parsedate_to_datetime(text).timestamp() - time.time())
        elif delay := re.search(r'"retrydelay": "([\d.]+)s"', details):  # Gemini
            seconds = float(delay[1])
    return seconds if seconds is not None and 0 <= seconds < 1e9 else None
