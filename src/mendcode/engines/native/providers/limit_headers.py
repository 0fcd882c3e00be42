"""The limit windows that a response's headers tell of. A value that makes no sense is left out."""

import contextlib
import datetime
import re
import time
from collections.abc import Iterator, Mapping

from mendcode.api.daemon.limits import Limits, LimitWindow
from mendcode.api.daemon.models import ModelError

UNIFIED = "anthropic-ratelimit-unified"
_PREFIXES = ("anthropic-ratelimit-", "x-codex-", "x-ratelimit-")
_REFUSED = "usage"  # the window that only an error told of
_YEAR_SECONDS = 366 * 24 * 3600
_SAME_RESET_SECONDS = 60
_MOST_OVERDRAWN = 2  # the request that exhausts a window may take it past 1
_NUMBER = r"\d{1,15}(?:\.\d{1,20})?"
_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = re.compile(rf"({_NUMBER})({'|'.join(_UNITS)})")


def note_response(limits: Limits, provider: str, status: int, headers: Mapping[str, str]) -> None:
    if status == 200:
        limits.forget(provider, _REFUSED)
    limits.report(provider, windows_in(headers))


def note_failure(limits: Limits, provider: str, error: ModelError) -> None:
    """An error does not name its window, but a known one that is full, or that resets with it, must be the one."""
    known = [window for window in limits.of(provider) if window.name != _REFUSED]
    if error.failure != "usage_limit" or any(window.used >= 1 for window in known):
        return
    reset = error.resets_at
    same = (each.name for each in known if reset and abs((each.resets_at or 0) - reset) < _SAME_RESET_SECONDS)
    limits.report(provider, [LimitWindow(next(same, _REFUSED), 1, reset, time.time(), is_allowance=True)])


def windows_in(headers: Mapping[str, str]) -> list[LimitWindow]:
    now = time.time()
    headers = {name.lower(): value for name, value in headers.items() if name.lower().startswith(_PREFIXES)}
    if not headers:
        return []
    return [*_subscription(headers, now), *_codex(headers, now), *_counted(headers, now)]


def number(value: object) -> float | None:
    text = str(value).strip()
    return float(text) if re.fullmatch(_NUMBER, text) else None


def unix_time(value: object) -> float | None:
    return _plausible(number(value))


def after(seconds: float | None) -> float | None:
    return None if seconds is None else _plausible(time.time() + seconds)


def _plausible(moment: float | None) -> float | None:
    return moment if moment is not None and abs(moment - time.time()) < _YEAR_SECONDS else None


def _subscription(headers: Mapping[str, str], now: float) -> Iterator[LimitWindow]:
    for name in ("5h", "7d"):
        used = number(headers.get(f"{UNIFIED}-{name}-utilization"))
        if used is not None and used <= _MOST_OVERDRAWN:
            resets_at = unix_time(headers.get(f"{UNIFIED}-{name}-reset"))
            yield LimitWindow(name, min(used, 1), resets_at, now, is_allowance=True)


def _codex(headers: Mapping[str, str], now: float) -> Iterator[LimitWindow]:
    for rank in ("primary", "secondary"):
        percent = number(headers.get(f"x-codex-{rank}-used-percent"))
        if percent is not None and percent <= _MOST_OVERDRAWN * 100:
            minutes = int(number(headers.get(f"x-codex-{rank}-window-minutes")) or 0)
            resets_at = unix_time(headers.get(f"x-codex-{rank}-reset-at"))
            resets_at = resets_at or after(number(headers.get(f"x-codex-{rank}-reset-after-seconds")))
            name = _length(minutes) if minutes else rank
            yield LimitWindow(name, min(percent / 100, 1), resets_at, now, is_allowance=not 0 < minutes < 60)


def _length(minutes: int) -> str:
    return next(f"{minutes // size}{unit}" for unit, size in (("d", 1440), ("h", 60), ("m", 1)) if minutes % size == 0)


def _counted(headers: Mapping[str, str], now: float) -> Iterator[LimitWindow]:
    for pattern, read_reset in (("anthropic-ratelimit-{0}-{1}", _rfc_3339), ("x-ratelimit-{1}-{0}", _go_duration)):
        for name in ("requests", "tokens", "input-tokens", "output-tokens"):
            limit, left = (number(headers.get(pattern.format(name, part))) for part in ("limit", "remaining"))
            if limit and left is not None and left <= limit:
                resets_at = read_reset(headers.get(pattern.format(name, "reset"), "").strip())
                yield LimitWindow.guessed(name, 1 - left / limit, resets_at, now)


def _rfc_3339(text: str) -> float | None:
    with contextlib.suppress(ValueError, OverflowError):
        if (moment := datetime.datetime.fromisoformat(text)).tzinfo:
            return _plausible(moment.timestamp())
    return None


def _go_duration(text: str) -> float | None:
    """Such as 6m0s or 20ms. Some servers send plain seconds."""
    if text and not _DURATION_PART.sub("", text):
        return after(sum(float(count) * _UNITS[unit] for count, unit in _DURATION_PART.findall(text)))
    return after(number(text))
