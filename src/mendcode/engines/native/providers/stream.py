"""Posting a request and feeding its event stream to a decoder."""

import asyncio
import contextlib
import ssl
import time
from collections.abc import Callable, Iterator
from typing import Any, Protocol

import anyio

from mendcode.api.daemon import Context, Log
from mendcode.api.daemon.models import Model, ModelError, ModelRequest, OnDelta, Reply
from mendcode.engines.native.providers.encoded import EncodedHistory, Entries
from mendcode.engines.native.providers.errors import error_from_event, error_from_response
from mendcode.engines.native.providers.limit_headers import note_failure, note_response
from mendcode.engines.native.providers.wire import BaseDecoder, Post
from mendcode.system.http import EventSource, httpx, read_limited
from mendcode.system.text import byte_size, from_json

IDLE_SECONDS = 300
MAX_STREAM_BYTES = 256 << 20
_SHOW_WAIT_SECONDS = 20
_USAGE_SECONDS = 3  # after the finish reason, only the usage can still come
_DRAIN_SECONDS = 0.1  # reading on to the end of the body lets the connection be used again
_SHORT_REPLY_SECONDS, _GATHER_SECONDS = 0.1, 0.04  # a terminal draws each batch as it comes, in one waking
_FAST_RATE, _FULL_REST_RATE = 100, 400  # events a second. The more of them a rest gathers, the more it saves
_MAX_CONTINUATIONS = 16
_UNREADABLE = (ValueError, RecursionError, AttributeError, TypeError, LookupError)


class WireFormat(Protocol):
    Decoder: Callable[[Model, OnDelta], BaseDecoder]
    entries: Entries

    def encode(self, request: ModelRequest) -> Post: ...


async def stream_reply(wire: WireFormat, context: Context, request: ModelRequest, on_delta: OnDelta) -> Reply:
    model = request.model
    post = wire.encode(request)
    fields = {key: value for key, value in post.body.items() if key not in model.profile.get("omitFields", ())}
    encoded = EncodedHistory() if request.is_aside else context.fold(EncodedHistory)
    decoder = wire.Decoder(model, on_delta)
    for _ in range(_MAX_CONTINUATIONS):
        body = encoded.body(fields, post.history, wire.entries, request)
        await _post(context, post, body, decoder, shows_wait=not request.is_aside)
        if not (more := decoder.continuation()):
            break
        fields |= more
    try:
        return decoder.reply()
    except _UNREADABLE as error:
        raise ModelError("transient", f"{model.name} sent a reply that cannot be read ({error!r}).") from None


async def _post(context: Context, post: Post, body: bytes, decoder: BaseDecoder, *, shows_wait: bool) -> None:
    model = decoder.model
    idle = model.profile.get("idleTimeout", IDLE_SECONDS)
    headers = {"content-type": "application/json", "accept": "text/event-stream", **post.headers}
    environment = context.workspace.environment
    try:
        with _showing_the_wait(context.log) if shows_wait else contextlib.nullcontext(lambda: None) as heard:
            async with context.http.open(
                post.url, environment, headers=headers, body=body, idle_seconds=idle
            ) as response:
                note_response(context.limits, model.provider, response.status_code, response.headers)
                if response.status_code != 200 or "text/event-stream" not in response.headers.get("content-type", ""):
                    raise await _failure(model, response)
                await _read_events(response, decoder, idle, heard)
    except ModelError as error:
        note_failure(context.limits, model.provider, error)
        raise
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, ssl.SSLCertVerificationError) as error:
        raise ModelError("unreachable", f"Cannot connect to {model.address}: {_cause(error)}.") from None
    except httpx.TimeoutException:
        text = f"{model.name} sent nothing for {idle:g} s, the `idleTimeout` in `modelProfiles`."
        raise ModelError("transient", text) from None
    except (httpx.HTTPError, ssl.SSLError) as error:
        if decoder.stop is None:
            raise ModelError("transient", f"The connection to {model.address} broke: {_cause(error)}.") from None


async def _failure(model: Model, response: httpx.Response) -> ModelError:
    body, _ = await read_limited(response, 1 << 16)
    if response.status_code == 200 and b'"error"' not in body:
        kind = response.headers.get("content-type", "an untyped body")
        text = f"{model.address} answered with {kind}, not an event stream. Check the base URL; most end in /v1."
        return ModelError("rejected" if body.strip() else "transient", text)
    return error_from_response(model, response.status_code, response.headers, body)


async def _read_events(response: httpx.Response, decoder: BaseDecoder, idle: float, heard: Callable[[], None]) -> None:
    """Keep-alive comments and pings are not progress, so only real events put the deadline off."""
    pace, response.encoding = _Pace(), "utf-8"  # as every event stream is, whatever its header says
    with anyio.move_on_after(idle) as patience:
        async with contextlib.aclosing(EventSource(response).aiter_sse()) as events:
            async for event in events:
                if response.num_bytes_downloaded > MAX_STREAM_BYTES:
                    raise ModelError("rejected", f"The reply passed {byte_size(MAX_STREAM_BYTES)} and was abandoned.")
                if decoder.is_done or not event.data.strip() or event.event == "ping":
                    continue
                heard()
                pace.events += 1
                _feed(decoder, event.data)
                if decoder.stop:
                    patience.deadline = anyio.current_time() + (_DRAIN_SECONDS if decoder.is_done else _USAGE_SECONDS)
                elif pace.has_read:
                    patience.deadline = anyio.current_time() + idle
                    await pace.rest()
    if patience.cancelled_caught and not decoder.stop:
        raise httpx.ReadTimeout("idle")


class _Pace:
    """Waking for each token of a fast stream costs more than all the rest, so tokens are left to gather."""

    def __init__(self) -> None:
        self.has_read = True  # from the socket, since the last rest
        self.events = 0
        self._first: float | None = None
        self._has_rested = False

    async def rest(self) -> None:
        """On every other read: the one that follows a rest brings what has gathered. Only a fast reply waits."""
        self._first = self._first or time.monotonic()
        seconds = time.monotonic() - self._first
        rate = self.events / seconds if seconds > _SHORT_REPLY_SECONDS else 0
        self._has_rested = rate > _FAST_RATE and not self._has_rested
        if self._has_rested:
            await asyncio.sleep(_GATHER_SECONDS * min(1, rate / _FULL_REST_RATE))
        self.has_read = False
        # Events that are already in memory come without a turn of the loop.
        asyncio.get_running_loop().call_soon(setattr, self, "has_read", True)


def _feed(decoder: BaseDecoder, data: str) -> None:
    if data.strip() == "[DONE]":
        decoder.stop, decoder.is_done = decoder.stop or "end", True
        return
    try:
        event: Any = from_json(data)
        if event.get("error") or event.get("type") == "error":
            raise error_from_event(decoder.model, event)
        decoder.feed(event)
    except _UNREADABLE:
        raise ModelError(
            "transient", f"{decoder.model.name} sent a chunk that cannot be read: {data[:100]!r}."
        ) from None


@contextlib.contextmanager
def _showing_the_wait(log: Log) -> Iterator[Callable[[], None]]:
    """Tells screens when the model has been silent for long. Yields a function to call on any sign of life."""
    loop = asyncio.get_running_loop()
    last_heard = loop.time()
    timer: asyncio.TimerHandle

    def heard() -> None:
        nonlocal last_heard
        last_heard = loop.time()

    def look() -> None:
        nonlocal timer
        if (silence := round(loop.time() - last_heard)) >= _SHOW_WAIT_SECONDS:
            log.broadcast({"type": "model.waiting", "seconds": silence})
        timer = loop.call_later(_SHOW_WAIT_SECONDS, look)

    timer = loop.call_later(_SHOW_WAIT_SECONDS, look)
    try:
        yield heard
    finally:
        timer.cancel()


def _cause(error: BaseException) -> str:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    return str(error).rstrip(".") or "timed out"
