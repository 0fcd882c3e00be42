"""What a feature may do in one session."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar

from mendcode.api.daemon.family import Children
from mendcode.api.daemon.place import Place
from mendcode.protocol.events import Event, Usage

if TYPE_CHECKING:
    from mendcode.api.daemon.engines import ModelFacts
    from mendcode.api.daemon.hooks import Keepsake, ToolCall, ToolDecision
    from mendcode.api.daemon.limits import Spending
    from mendcode.api.daemon.others import Others
    from mendcode.api.daemon.tools import Effects, Found, ToolSpec, Used

T = TypeVar("T")


class Question(NamedTuple):
    text: str
    options: Sequence[str] = ()
    detail: str | None = None  # Markdown to read before answering
    modes: Mapping[str, str] | None = None  # for an option, the permission mode that choosing it gives the session
    settings: Mapping[str, Any] | None = None  # checked values, which terminals draw with until it is answered


class Completion(NamedTuple):
    text: str
    usage: Usage
    model: str = ""


class Resident(NamedTuple):
    id: str
    title: str
    is_in_use: bool  # at work, or open in a terminal


class Log(Protocol):
    """A session's events. Name your own `feature.what`, and give them a `text` that can be shown without you."""

    def append(self, event: Event, blobs: Sequence[bytes] = ()) -> Event:
        """Store an event, with the blobs that it refers to by `blob_name`."""

    def broadcast(self, event: Event) -> None:
        """Show an event to attached clients without storing it."""

    def notify(self, level: Literal["info", "warning"], text: str) -> None:
        """Tell the user something that the model does not see."""

    async def read(self, after: int = 0, *, types: Sequence[str] | None = None, undone: bool = False) -> list[Event]:
        """The conversation as it stands. With `undone`, also the events that were rewound."""

    def newest(self, *types: str) -> AsyncIterator[Event]:
        """The conversation's events of these types, newest first, read only as far as they are wanted."""

    async def event(self, seq: int) -> Event | None:
        """None if the conversation as it stands does not have it."""

    def blob(self, name: str) -> bytes: ...


class ModelContext(Protocol):
    """The session's model, and what fills its window."""

    def facts(self, model: str | None = None) -> ModelFacts:
        """Of the session's model, or of another. Raises `UserError` when it cannot be used."""

    async def keepsakes(self) -> list[Keepsake]:
        """What the `before_compact` hooks want kept."""

    def compact(self, reason: str) -> None:
        """Have the conversation compacted: before the running turn's next step, or else in a turn of its own."""


class Context(Place, Protocol):
    """One feature's capabilities in one session."""

    @property
    def session(self) -> str: ...

    @property
    def log(self) -> Log: ...

    @property
    def model(self) -> ModelContext: ...

    @property
    def spending(self) -> Spending: ...

    @property
    def role(self) -> str | None:
        """None unless this session is a child."""

    @property
    def principal(self) -> Context | None:
        """This feature in the parent, if a call of the parent's running turn is waiting for this session."""

    @property
    def employer(self) -> Context | None:
        """This feature in the parent, if this session is doing work that the parent's agent gave it."""

    @property
    def children(self) -> Children: ...

    @property
    def has_children_at_work(self) -> bool:
        """Unlike `children`, it loads nothing."""

    @property
    def others(self) -> Others: ...

    @property
    def headless(self) -> bool:
        """Nobody will answer a question in this turn."""

    def client_covers(self, directory: Path) -> bool:
        """In a method: false if its client is confined to a project, and the directory is outside that."""

    @property
    def is_closing(self) -> bool:
        """The daemon is stopping or the session is being deleted, so it is not the user who stops its work now."""

    @property
    def call_id(self) -> str | None:
        """Of the tool call in hand. That of a command's `InlineCall` starts with `protocol.events.INLINE`."""

    @property
    def outer_call(self) -> str | None:
        """If the call in hand came from `use_tool`, the id of the call that made it.

        Its result then goes to a program: give plain data, whole or not at all, and count none of it as seen.
        """

    @property
    def is_waiting(self) -> bool:
        """For the user's answer, to this session or to a child of it."""

    def scratch(self) -> Path:
        """A folder for the session's long outputs. The model may read it; old files are pruned."""

    def state(self, kind: Callable[[], T]) -> T:
        """An object made on first use and kept until the session is unloaded or moved, or the feature switched off."""

    def fold(self, kind: Callable[[], T]) -> T:
        """Like `state`, for what is rebuilt from the log: it is also dropped when the conversation is rewound."""

    def current(self) -> Context:
        """The same, with the settings read afresh, as a turn that it woke now would read them. Raises `UserError`."""

    def configure(self, options: Mapping[str, Any]) -> None:
        """Give settings a value for this session alone; None takes one away."""

    def at_rest(self) -> AbstractContextManager[None]:
        """Keep turns from starting meanwhile. Raises `UserError` when one is running, or somebody else does this."""

    def rewind(self, to: int, text: str) -> Event:
        """Continue the conversation from what it was just after event `to`, which must be between two turns.

        Nothing is erased: rewinding to the event before the `session.rewound` that this returns is a redo.
        """

    def move(self, directory: Path) -> None:
        """Take the session and its children elsewhere. Raises `UserError` while any of them is at work.

        A running tool may call it: the session then moves once the call is over, and the turn goes on there.
        """

    def sessions_in(self, folder: Path) -> list[Resident]:
        """The sessions that work in a folder or below it, this one included."""

    def rehouse(self, folder: Path, directory: Path) -> None:
        """Move the idle sessions of a folder that was removed."""

    def work(self) -> list[dict[str, Any]]:
        """The session's listed background work: each `id`, `label`, `kind` and `startedAt`."""

    def background(
        self,
        label: str,
        work: Callable[[], Awaitable[None]],
        *,
        kind: str = "task",
        standing: bool = False,
        on_stop: Callable[[], None] | None = None,
    ) -> Callable[[Mapping[str, Any]], None]:
        """Run work that outlives the turn. Standing work also keeps a daemon that exits when idle alive.

        The user sees it listed, and may stop it: then `on_stop` is called, and the work is cancelled.
        Work of the kind `protocol.events.LIKE_A_TURN` is finished when the last terminal leaves; other kinds are not.
        If the daemon stops during standing work, the next one runs the feature's `after_restart` hook.
        Returns a function that updates the work's `details`, which a dock can draw. Mask their text.
        """

    def quietly(self, work: Callable[[], Awaitable[None]]) -> None:
        """Run brief work that nobody would miss. It is not listed, and is cancelled rather than waited for."""

    def later(self, at: float, work: Callable[[], Awaitable[None]]) -> Callable[[], None]:
        """Run brief work at a Unix time, or soon after a sleep that passed it. Returns a function that calls it off.

        It keeps the session loaded, but no daemon waits for it.
        """

    def wake(self, text: str, *, is_asked_for: bool = False) -> None:
        """Tell the model something: at its next step, or in a new turn when the session is idle.

        In a method that was given an `environment`, that turn is the caller's. From background work it has no looser
        mode than the work began with, unless that caller asked for the turn: then use `current()`.
        """

    async def prompt(self, text: str) -> str | None:
        """Send a message of the user's, as a follow-up. Returns its `input`, or None if a hook consumed it."""

    def tell(self, text: str) -> None:
        """Tell the model something whenever it is next asked. No turn starts or goes on for it."""

    async def complete(self, instructions: str, text: str, role: str | None = None) -> Completion:
        """One short answer outside the conversation, from the role's model or else the session's. Raises `UserError`.

        Its usage is logged for you. The text is empty when the model refused or did not finish.
        """

    async def call(self, method: str, /, **params: Any) -> Any:
        """Another feature's method on this session, as its contract describes. Raises `UserError` if that is off."""

    def progress(self, text: str) -> None:
        """Show live output of the running tool call."""

    async def ask(self, question: Question) -> str | None:
        """The user's answer; None when nobody can or will give one."""

    async def authorise(self, effects: Effects, *, is_approved: bool = False) -> None:
        """For a running tool that finds it must do more than it declared. Raises `UserError` if it may not.

        With `is_approved`, the user's approval of the call covers this too, so only a deny rule stops it.
        """

    async def use_tool(self, name: str, arguments: Mapping[str, Any]) -> Used:
        """For a running tool: a call of another, checked, run and logged like the model's, but kept from its history.

        Calls may overlap; any that is not `parallel` still runs alone, and in the order of asking.
        What `after_tool` hooks add to the result is told to the model instead.
        """

    def written_by(self, effects: Effects) -> Collection[Path] | None:
        """Every file that a call can change. None if it runs a program that is not known to only read."""

    def tools(self) -> list[ToolSpec[Any]]:
        """Every tool that is on, sorted by name. This imports them all."""

    async def sourced_tools(self) -> list[Found]:
        """What each `ToolSource` finds. That may start programs."""

    async def judge(self, call: ToolCall, checkout: Path | None = None) -> ToolDecision:
        """What the rules, the mode and the hooks say of a call that no model made. Without a verdict it may run.

        With a `checkout`, a worktree of the project, it is judged as a child's call there would be.
        """

    def denies(self, tool: str, effects: Effects) -> bool:
        """Whether a deny rule covers such a call."""

    def asking_rule(self, tool: str, effects: Effects) -> str | None:
        """The first ask rule that covers such a call."""
