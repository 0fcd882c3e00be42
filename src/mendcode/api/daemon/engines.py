"""An engine runs turns. It reads the prompt from the log and appends what happens."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from mendcode.api.daemon.context import Completion, Context
from mendcode.api.daemon.hooks import CompactionRequest, Fragment, ModelChoice, ModelFailure, ToolCall
from mendcode.api.daemon.place import Place
from mendcode.api.daemon.tools import Effects
from mendcode.api.daemon.workspace import Workspace
from mendcode.protocol.events import Block, Event
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.api.daemon.models import Provider

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


def nearest_level(effort: str | None, offered: Sequence[str]) -> str | None:
    """Of the efforts that a model has, the nearest to the one asked for; the higher on a tie."""
    known = [level for level in offered if level in EFFORTS]
    if effort is None or not known:
        return None
    return min(known, key=lambda level: abs(EFFORTS.index(level) - EFFORTS.index(effort) - 0.1))


class TurnPaused(UserError):
    """The turn stopped on purpose and can be continued with another prompt."""

    def __init__(self, reason: str, cause: str | None = None) -> None:
        super().__init__(reason)
        self.cause = cause  # the turn's `errorKind`


class ModelFacts(NamedTuple):
    name: str
    context_window: int | None = None
    efforts: Sequence[str] = ()
    effort: str | None = None
    compacts_at: int | None = None  # tokens; None when nothing is compacted by itself
    is_known_to_reason: bool = False  # else `efforts` may be a guess
    address: str = ""  # where its requests go


class Part(NamedTuple):
    """Something that takes room in the model's window."""

    kind: str
    name: str
    tokens: int


class EngineOffer(NamedTuple):
    """An engine that a user could choose."""

    name: str
    label: str
    problem: str = ""  # why it cannot be used, and the fix
    shortcomings: Sequence[str] = ()  # sentences on what does not hold while it runs the turns
    tells_limits: bool = False
    setting: tuple[Sequence[str], Any] | None = None  # the keys and the value to save before it can be used


class EngineModel(NamedTuple):
    id: str
    description: str = ""
    efforts: Sequence[str] = ()


class Inspection(NamedTuple):
    version: str
    models: Sequence[EngineModel] = ()


class OutsideCall(NamedTuple):
    """A call that the engine runs with a tool of its own, described as if one of ours ran it."""

    id: str
    call: ToolCall
    summary: str
    preview: Callable[[], Awaitable[str | None]]  # a diff to show with an approval
    doubt: str = ""  # why the engine would ask about a call that has been permitted already
    is_search: bool = False  # it reads all that is below the folders that it names, and can leave nothing out


class Verdict(NamedTuple):
    refusal: str | None  # what to tell the model, if the call must not run
    facts: Mapping[str, Any]  # for its `tool.finished`
    is_users: bool = False  # the user allowed this very call


class Turn(Protocol):
    """What the kernel does for an engine during one turn."""

    @property
    def context(self) -> Context: ...

    @property
    def only_compacts(self) -> bool:
        """The turn has no prompt: it was started for what `take_compaction` gives."""

    def take_compaction(self) -> CompactionRequest | None:
        """A compaction that was asked for. One that is never taken gets a turn of its own."""

    async def before_compaction(self, request: CompactionRequest) -> None:
        """Call once there is something to compact. Raises `UserError` when a hook refuses."""

    async def after_compaction(self, event: Event) -> None: ...

    def tool_listing(self) -> Mapping[str, Mapping[str, Any]]:
        """The manifest entry of each tool that is on, by name. Imports nothing."""

    def tool_definition(self, name: str) -> dict[str, Any]:
        """The name, description and JSON Schema that a model sees."""

    def sourced_definitions(self) -> list[dict[str, Any]]:
        """The same, of the tools that each `ToolSource` wants listed. Their schemas are as strangers wrote them."""

    def provider(self, api: str) -> Provider: ...

    async def run_tools(self, calls: Sequence[Block]) -> None:
        """Check, run and log each call."""

    def changing(self, effects: Effects) -> AbstractAsyncContextManager[None]:
        """Hold it while a call that does not go through `run_tools` writes files or runs a command."""

    def permitted(self, outside: OutsideCall) -> AbstractAsyncContextManager[Verdict]:
        """Checks the call, and asks the user if need be. Hold it until the call has ended; it includes `changing`."""

    def forbids(self, tool: str, effects: Effects) -> str | None:
        """Why a rule, the mode or the session's bounds would refuse such a call."""

    def lent_tools(self) -> list[str]:
        """The tools that the `lend` hooks let the engine offer beside its own. It runs them with `run_tools`."""

    async def steering_arrives(self) -> None:
        """Returns once `take_steering` would find something."""

    def take_steering(self) -> bool:
        """Append the messages that arrived for this turn, and say whether there were any."""

    async def fragments(self) -> list[Fragment]: ...

    async def before_step(self, step: int) -> None:
        """Raises `TurnPaused` when a hook says to stop."""

    async def choose(self, choice: ModelChoice) -> ModelChoice:
        """If the model is another engine's, this raises, and that engine goes on with the turn."""

    async def should_retry(self, failures: Sequence[ModelFailure]) -> bool:
        """Call when a step has failed for good. Raises `TurnPaused` when a hook would rather wait."""

    async def should_continue(self) -> bool:
        """Call when the model is done: a hook may append a note and keep it going."""


class Engine(Protocol):
    # Whether every change to files goes through `Turn.run_tools`, `permitted` or `changing`, and so none comes unseen.
    announces_changes: bool

    def offers(self, workspace: Workspace) -> Sequence[EngineOffer]:
        """Itself, or each `FAMILY:NAME` of its family. It starts nothing."""

    async def inspect(self, place: Place, name: str, wanted: Literal["version", "models", "limits"]) -> Inspection:
        """It may start the engine's program, but asks no model. Limits go to `place.limits`. Raises `UserError`."""

    def choose_model(self, workspace: Workspace) -> str:
        """The model that a turn would use. Raises `UserError`, saying how to connect one, when none is usable."""

    def describe(self, workspace: Workspace, context: Context | None) -> ModelFacts:
        """The same model, with what is known of it without the network. Raises as `choose_model` does."""

    async def contents(self, turn: Turn) -> list[Part]:
        """What the next request would hold. The turn is not a running one, and nothing may be changed through it."""

    async def complete(
        self, context: Context, providers: Callable[[str], Provider], instructions: str, text: str
    ) -> Completion:
        """Serves `Context.complete`: one request, with no tools, the least effort, and nothing in the log."""

    async def run(self, turn: Turn) -> None:
        """Return when the turn is complete; raise `UserError` when it fails. An interrupt cancels it."""
