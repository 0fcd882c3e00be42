"""The contract between an engine and a model provider, in terms that no one API owns."""

from __future__ import annotations

import fnmatch
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

from mendcode.api.daemon.context import Context
from mendcode.protocol.events import Block, Usage
from mendcode.system.errors import UserError


class Image(NamedTuple):
    media_type: str
    base64: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class UserMessage(NamedTuple):
    text: str
    images: Sequence[Image] = ()


class AssistantMessage(NamedTuple):
    """A block keeps its `echo` only when this model wrote it. Every call is answered in the next message."""

    blocks: Sequence[Block]


class CallResult(NamedTuple):
    call: str
    name: str
    text: str
    is_error: bool
    images: Sequence[Image] = ()


class ResultsMessage(NamedTuple):
    results: Sequence[CallResult]


class EffortChange(NamedTuple):
    """Only for a model whose profile has `effortUpdates`: it changes the effort without losing the cache."""

    effort: str


Message = UserMessage | AssistantMessage | ResultsMessage | EffortChange


@dataclass(frozen=True)
class Model:
    provider: str
    id: str
    api: str
    base_url: str = field(repr=False)
    key: str | None = field(repr=False)
    key_variable: str | None
    profile: Mapping[str, Any]  # the `modelProfiles` fields, over what is known of the provider and model
    key_source: Literal["environment", "keyring", "file"] | None = None

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.id}" if self.id else self.provider

    @property
    def address(self) -> str:
        """The host and port, which unlike the whole URL never hold a secret."""
        return urlsplit(self.base_url).netloc.rpartition("@")[2]


class ModelRequest(NamedTuple):
    model: Model
    system: str
    tools: Sequence[Mapping[str, Any]]  # name, description, parameters
    messages: Sequence[Message]
    effort: str | None
    session: str
    is_aside: bool = False  # outside the conversation, so screens are told nothing of it
    # "read": use the cache, but add nothing to it, since no request will extend this one
    cache: Literal["none", "read", "usual", "long"] = "usual"
    is_fast: bool = False


Stop = Literal["end", "length", "pause", "refusal"]


class Reply(NamedTuple):
    blocks: list[Block]
    stop: Stop
    usage: Usage  # empty when the server gave none
    tier: str | None = None  # the service tier that the server says it used


Failure = Literal["transient", "unreachable", "rate_limit", "usage_limit", "quota", "overflow", "auth", "rejected"]


class ModelError(UserError):
    def __init__(
        self,
        failure: Failure,
        message: str,
        *,
        status: int | None = None,
        retry_after: float | None = None,
        resets_at: float | None = None,
    ) -> None:
        super().__init__(message)
        self.failure: Failure = failure
        self.kind = failure
        self.status = status
        self.retry_after = retry_after
        self.resets_at = resets_at  # of a usage limit, as Unix time


OnDelta = Callable[[Literal["text", "reasoning"], str], None]
Provider = Callable[[Context, ModelRequest, OnDelta], Awaitable[Reply]]


def is_profile_for(key: str, model: str) -> bool:
    """Whether that key of `modelProfiles` describes the model, which is named as PROVIDER/ID."""
    key, model = key.lower(), model.lower()
    if "*" in key:
        return fnmatch.fnmatchcase(model, key)
    return key == (model if "/" in key else model.partition("/")[2])
