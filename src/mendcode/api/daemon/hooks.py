"""The few places where a feature can change a turn."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from mendcode.api.daemon.context import Context
from mendcode.api.daemon.tools import Effects, ToolResult

F = TypeVar("F")

MAX_FRAGMENT_BYTES = 64 << 10
MAX_CONTINUATIONS = 8


@dataclass(frozen=True)
class Point(Generic[F]):
    name: str


class Fragment(NamedTuple):
    """Standing text for the model. A change reaches it as an appended message, so the cached prefix holds."""

    key: str
    text: str


class StepDecision(NamedTuple):
    stop: str | None = None  # pause the turn, for this reason
    note: str | None = None  # tell the model this first


class ModelChoice(NamedTuple):
    model: str
    effort: str | None


class ToolCall(NamedTuple):
    name: str
    arguments: Mapping[str, Any]
    effects: Effects


class ToolDecision(NamedTuple):
    """There is no "allow": a hook can only tighten. New arguments are checked, as are the old."""

    verdict: Literal["ask", "deny"] | None = None
    reason: str = ""
    arguments: Mapping[str, Any] | None = None


class TurnEnd(NamedTuple):
    status: str
    is_first: bool


# Returns the text to send, or None to consume the input. Raising rejects it.
PROMPT = Point[Callable[[Context, str], Awaitable[str | None]]]("prompt")
# Runs once a turn. If it raises, it is skipped.
CONTEXT = Point[Callable[[Context], Awaitable[Sequence[Fragment]]]]("context")
# Gets the step's number, from 0. If it raises, the turn stops.
BEFORE_STEP = Point[Callable[[Context, int], Awaitable[StepDecision | None]]]("before_step")
# If it raises, it is skipped.
REQUEST = Point[Callable[[Context, ModelChoice], Awaitable[ModelChoice | None]]]("request")
# If it raises, the call is denied.
BEFORE_TOOL = Point[Callable[[Context, ToolCall], Awaitable[ToolDecision | None]]]("before_tool")
# Returns a replacement. If it raises, it is skipped.
AFTER_TOOL = Point[Callable[[Context, ToolCall, ToolResult], Awaitable[ToolResult | None]]]("after_tool")
# Returns a note that keeps the turn going. If it raises, the turn finishes.
BEFORE_FINISH = Point[Callable[[Context], Awaitable[str | None]]]("before_finish")
# Runs once the end is stored. It cannot wait, only start work. If it raises, it is skipped.
AFTER_TURN = Point[Callable[[Context, TurnEnd], None]]("after_turn")
