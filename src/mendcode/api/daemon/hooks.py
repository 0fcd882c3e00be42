"""The few places where a feature can change a turn.

A feature whose manifest says `dormant` is left out of a session's hooks until it has a `state` there, or in a session
that is that one's `employer`. Its `after_restart` runs regardless.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from mendcode.api.daemon.commands import PromptCommand
from mendcode.api.daemon.context import Context
from mendcode.api.daemon.family import Brief
from mendcode.api.daemon.place import Place
from mendcode.api.daemon.tools import Effects, Equivalents, ToolResult
from mendcode.protocol.events import Event

F = TypeVar("F")

MAX_FRAGMENT_BYTES = 64 << 10
MAX_CONTINUATIONS = 8


class Point(NamedTuple, Generic[F]):
    name: str


class Fragment(NamedTuple):
    """Standing text for the model. A change reaches it as an appended message, so the cached prefix holds."""

    key: str
    text: str
    is_portable: bool = False  # it holds whatever tools the model has, so every engine is told
    file: Path | None = None  # which it was read from; an engine may read that by itself


class StepDecision(NamedTuple):
    stop: str | None = None  # pause the turn, for this reason
    note: str | None = None  # tell the model this first
    kind: str | None = None  # the pause's `errorKind`


class ModelChoice(NamedTuple):
    model: str
    effort: str | None
    long_cache: bool = False  # pay for the provider's longer cache lifetime, if it has one


class ModelFailure(NamedTuple):
    """A model's request that failed for good, after its retries."""

    model: str
    kind: str  # as `errorKind`
    text: str
    resets_at: float | None = None  # when the limit that it met ends


class Recovery(NamedTuple):
    retry: bool = False  # ask the `request` hooks again, and repeat the step
    pause: str | None = None  # pause the turn instead of failing it, for this reason
    kind: str | None = None  # the pause's `errorKind`


class Keepsake(NamedTuple):
    """Facts that a compaction carries word for word. Those with the same title are joined."""

    title: str
    # A short label for the user, with the text for the model. Each is kept whole or not at all, the first ones first.
    items: Mapping[str, str]


class ToolCall(NamedTuple):
    name: str
    arguments: Mapping[str, Any]
    effects: Effects
    equivalents: Equivalents | None = None


class ToolDecision(NamedTuple):
    """There is no "allow": a hook can only tighten. New arguments are checked, as are the old."""

    verdict: Literal["ask", "deny"] | None = None
    reason: str = ""
    arguments: Mapping[str, Any] | None = None


class ChangeRefused(Exception):
    """Raised on entering `around_change`, with a reason that completes "Not run: …"."""


class CompactionRequest(NamedTuple):
    reason: str  # "asked" for the user's own
    focus: str = ""


class TurnEnd(NamedTuple):
    status: str
    is_first: bool
    only_compacted: bool = False


# Returns the text to send, or None to consume the input. Raising rejects it. Its sender may cancel it.
PROMPT = Point[Callable[[Context, str], Awaitable[str | None]]]("prompt")
# Runs before the engine starts, unless the turn only compacts. It cannot wait. If it raises, it is skipped.
BEFORE_TURN = Point[Callable[[Context], None]]("before_turn")
# Runs once a turn. If it raises, it is skipped.
CONTEXT = Point[Callable[[Context], Awaitable[Sequence[Fragment]]]]("context")
# Gets the step's number, from 0. If it raises, the turn stops.
BEFORE_STEP = Point[Callable[[Context, int], Awaitable[StepDecision | None]]]("before_step")
# If it raises, it is skipped.
REQUEST = Point[Callable[[Context, ModelChoice], Awaitable[ModelChoice | None]]]("request")
# Gets this step's failures, oldest first. The first decision wins. If it raises, it is skipped.
AFTER_FAILURE = Point[Callable[[Context, Sequence[ModelFailure]], Awaitable[Recovery | None]]]("after_failure")
# If it raises, it is skipped.
BEFORE_COMPACT = Point[Callable[[Context], Awaitable[Sequence[Keepsake]]]]("before_compact")
# Returns a reason not to compact, which fails a turn that needed the room. If it raises, it is skipped.
COMPACTION_STARTS = Point[Callable[[Context, CompactionRequest], Awaitable[str | None]]]("compaction_starts")
# Gets the `context.compacted` event. What it tells the model is in the next request. If it raises, it is skipped.
AFTER_COMPACT = Point[Callable[[Context, Event], Awaitable[None]]]("after_compact")
# If it raises, the call is denied.
BEFORE_TOOL = Point[Callable[[Context, ToolCall], Awaitable[ToolDecision | None]]]("before_tool")
# Runs when the user is about to be asked. Returns a reason to deny the call instead. If it raises, the call is denied.
BEFORE_APPROVAL = Point[Callable[[Context, ToolCall], Awaitable[str | None]]]("before_approval")
# Gets the `request.opened` of an approval or a question. It cannot wait. If it raises, it is skipped.
AFTER_ASKING = Point[Callable[[Context, Event], None]]("after_asking")
# Surrounds each permitted call that writes or runs a command, with its `after_tool` hooks. For an engine that does
# not announce its changes it surrounds the whole turn, and gets None. An interrupt cancels it too, so shield what
# must finish. If it raises anything but `ChangeRefused`, it is skipped.
AROUND_CHANGE = Point[Callable[[Context, Effects | None], AbstractAsyncContextManager[None]]]("around_change")
# Returns a replacement. If it raises, it is skipped.
AFTER_TOOL = Point[Callable[[Context, ToolCall, ToolResult], Awaitable[ToolResult | None]]]("after_tool")
# Returns a note that keeps the turn going. If it raises, the turn finishes.
BEFORE_FINISH = Point[Callable[[Context], Awaitable[str | None]]]("before_finish")
# Runs once the end is stored. It cannot wait, only start work. If it raises, it is skipped.
AFTER_TURN = Point[Callable[[Context, TurnEnd], None]]("after_turn")
# Runs when the session moves, even in mid-turn, just before the feature's states are dropped; not if it has none. It
# cannot wait. If it raises, it is skipped.
BEFORE_MOVE = Point[Callable[[Context], None]]("before_move")
# Runs once the conversation has been rewound, as by an undo or a redo. It cannot wait. If it raises, it is skipped.
AFTER_REWIND = Point[Callable[[Context], None]]("after_rewind")
# Runs when the session has been idle, is deleted, or the daemon ends; not if the feature has no states there. An idle
# session that is used meanwhile stays loaded. If it raises, it is skipped.
BEFORE_UNLOAD = Point[Callable[[Context], Awaitable[None]]]("before_unload")
# Runs in each session where the last daemon left standing work of the feature's. The environment is the daemon's own,
# with the session's last PATH, so a key may be missing. If it raises, it is skipped.
AFTER_RESTART = Point[Callable[[Context], Awaitable[None]]]("after_restart")
# Gets what the feature's door remembered, if the last daemon stopped while it was open. The environment is as for
# `after_restart`. If it raises, the next client is told, and the next daemon tries again.
REOPEN = Point[Callable[[Place, Mapping[str, Any]], Awaitable[None]]]("reopen")
# Gets the data directory and a deleted session's id. It runs, on or off, if the directory has a folder named after
# the feature, since only the feature can remove what it keeps there. If it raises, it is skipped.
AFTER_DELETE = Point[Callable[[Path, str], Awaitable[None]]]("after_delete")
# Gets whether it may start programs or use the network to find them. Of two with one name, the lower `order` wins.
# If it raises, it is skipped.
COMMANDS = Point[Callable[[Place, bool], Awaitable[Sequence[PromptCommand]]]]("commands")
# Gets the agent that a command names, and the session's model. The first answer wins. Raising refuses the command.
AGENT = Point[Callable[[Place, str, str], Awaitable[Brief | None]]]("agent")
# Gets an engine with tools of its own, and the manifest entries of ours. Returns those that it gets too. If it raises,
# it is skipped.
LEND = Point[Callable[[Context, str, Mapping[str, Mapping[str, Any]]], Sequence[str]]]("lend")

# A feature is not loaded ahead of a turn for these alone.
RARE = frozenset(
    point.name
    for point in (
        *(AFTER_FAILURE, BEFORE_COMPACT, COMPACTION_STARTS, AFTER_COMPACT, BEFORE_APPROVAL, AFTER_ASKING),
        *(BEFORE_MOVE, AFTER_REWIND, BEFORE_UNLOAD, AFTER_RESTART, REOPEN, AFTER_DELETE, COMMANDS, AGENT, LEND),
    )
)
