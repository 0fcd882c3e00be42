"""Every surface of the terminal is drawn by the view of its slot: `(data, Room) -> rows`.

A view is synchronous, and sees only its data. Keys stay with the terminal; a click does the action of its span.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from mendcode.api.ui.look import Look
from mendcode.api.ui.rows import Action, Row, Span

Level = Literal["info", "success", "warning", "error"]
Hints = Sequence[tuple[str, str]]  # a key, and what it does
CARET = Span("", "caret")  # the terminal's cursor goes where a row holds this
TOGGLE = ("toggle", "")  # the action that expands or folds an entry of the transcript
CLOSE = ("close", "")  # and the one that closes the file viewer
FRAME_COLUMNS = 6  # what a frame may add to the sides of the rows that it is given
FILE_COLUMNS = 5  # what `file.viewer` may add to a line, besides its number


class Room(NamedTuple):
    width: int
    height: int  # the most rows that will be shown; 0 in the transcript, which has no limit
    look: Look


View = Callable[[Any, Room], Sequence[Row]]


class UserMessage(NamedTuple):
    text: str
    attachments: tuple[str, ...] = ()
    is_expanded: bool = False


class AssistantMessage(NamedTuple):
    text: str
    is_streaming: bool = False


class Reasoning(NamedTuple):
    text: str
    is_streaming: bool = False
    is_expanded: bool = False


class ToolCall(NamedTuple):
    name: str
    summary: str
    state: Literal["running", "done", "failed", "refused"]
    text: str = ""  # the result, or the latest output
    details: Mapping[str, Any] = {}  # such as `diff`, `markdown`, `source`, `brief`, `exitCode`, and a `child` session
    is_users: bool = False  # a `!` line
    is_expanded: bool = False
    is_nested: bool = False  # another tool made it, whose own card follows


class TurnStatus(NamedTuple):
    status: str
    seconds: float | None
    usage: Mapping[str, float]
    error: str = ""
    cache_miss: str = ""  # its cause


class Compaction(NamedTuple):
    reason: str  # auto, asked, overflow or idle
    before: int  # tokens
    after: int | None  # None while it runs
    summary: str  # while it runs, the end of what is written so far
    method: str = ""  # model, chunks or digest
    kept: Mapping[str, Sequence[str]] = {}  # short labels, by title
    text: str = ""  # all of it in one line
    is_expanded: bool = False


class Notice(NamedTuple):
    text: str
    level: Level = "info"
    kind: Literal["entry", "toast", "queued", "steering", "jump"] = "entry"
    hints: Hints = ()


class Request(NamedTuple):
    """An approval or a question."""

    event: Mapping[str, Any]  # its `request.opened`
    body: Sequence[Row]  # the part of the command, diff or plan that is scrolled into view
    above: int
    below: int
    options: Sequence[str]
    selected: int | None
    editor: Sequence[Row]  # a reason or an answer being typed
    draft: str
    waiting: int  # further requests behind this one
    hints: Hints


class PromptFrame(NamedTuple):
    rows: Sequence[Row]
    mode: str
    is_shell: bool
    above: int = 0  # lines out of view
    below: int = 0


class Choice(NamedTuple):
    label: str
    value: Any = None
    detail: str = ""
    note: str = ""  # at the right edge
    group: str = ""
    is_current: bool = False
    is_muted: bool = False


class Bar(NamedTuple):
    kind: Literal["working", "waiting", "background", "live", "search", "mentions"]
    text: str = ""
    seconds: float | None = None
    hints: Hints = ()
    editor: Sequence[Row] = ()
    choices: Sequence[Choice] = ()
    selected: int = 0


class SlashMenu(NamedTuple):
    choices: Sequence[Choice]
    selected: int
    tabs: Sequence[str] = ()
    tab: str = ""
    is_browsing: bool = False  # nothing is typed after the slash


class TopBar(NamedTuple):
    title: str
    directory: str
    notes: Sequence[tuple[str, Level]] = ()
    child_of: str | None = None


class Footer(NamedTuple):
    segments: Sequence[str]  # which to show, in order
    model: str
    effort: str
    mode: str
    branch: str
    directory: str
    tier: str
    tokens: int
    window: int | None
    hint: str = ""
    badges: Sequence[str] = ()  # settings that change what the mode means
    notes: Sequence[str] = ()  # from features; a hint takes their place
    gauges: Sequence[str] = ()  # the segments that features add
    is_fast: bool = False
    compacts_at: int | None = None


class SessionRow(NamedTuple):
    id: str
    title: str
    state: str
    updated: float
    is_open: bool = False
    is_fork: bool = False
    is_pinned: bool = False
    depth: int = 0  # a child follows its parent


class Home(NamedTuple):
    version: str
    directory: str
    model: str
    is_unconnected: bool
    recent: Sequence[SessionRow]


class Sidebar(NamedTuple):
    sessions: Sequence[SessionRow]


class Overlay(NamedTuple):
    title: str
    about: str = ""
    editor: Sequence[Row] = ()
    choices: Sequence[Choice] | None = None
    selected: int = 0
    empty: str = ""
    is_numbered: bool = False
    preview: Sequence[Row] = ()
    hints: Hints = ()


class PageFrame(NamedTuple):
    title: str
    rows: Sequence[Row]  # those in view
    first: int
    total: int
    hints: Hints


class FileRow(NamedTuple):
    line: int
    is_start: bool  # else the line is wrapped, and goes on here
    text: Row
    change: str = ""  # added, changed, or removed for a line that follows removed ones
    is_current: bool = False


class FileView(NamedTuple):
    """Its view draws one row above the file's, and one below."""

    name: str
    notes: Sequence[str]
    problem: str  # why what is shown may be out of date
    rows: Sequence[FileRow]  # those in view
    digits: int  # of a line's number; 0 when there are none to show
    total: int
    has_more: bool  # the file goes on after line `total`
    typed: str  # a search or a line's number while it is typed, after its `/` or `:`
    status: str
    hints: Hints
    has_keys: bool


class Check(NamedTuple):
    subject: str
    status: str  # ok, warning, error or info
    text: str


class Status(NamedTuple):
    checks: Sequence[Check]


class CardValue(NamedTuple):
    label: str
    text: str
    level: Level = "info"


class CardMeter(NamedTuple):
    label: str
    share: float  # from 0 to 1
    text: str
    level: Level = "info"
    parts: Sequence[tuple[str, float, str]] = ()  # what the share is made of: each a label, a share and a figure


class CardSeries(NamedTuple):
    label: str
    values: Sequence[float]  # oldest first
    text: str = ""


class CardItem(NamedTuple):
    text: str
    note: str = ""
    # running, waiting, pending, paused, done, failed or current; of a file or symbol, changed, deleted, read or found
    state: str = ""
    action: Action | None = None  # give it to the item's spans, so that a click opens the item
    depth: int = 0  # it belongs to the nearest item before it that is less deep
    glow: float = 0  # 1 while a tool is using it, and then fading


class Orbit(NamedTuple):
    """How the user has turned the galaxy."""

    turn: float = 0  # radians
    tilt: float = 0.8  # 1 from above, 0 from the edge
    zoom: float = 1


class PanelCard(NamedTuple):
    """Its room has no height, except for the galaxy, whose items are files and their symbols."""

    name: str  # as /panel widget takes it
    title: str
    note: str = ""  # its headline figure
    level: Level = "info"  # of the note
    values: Sequence[CardValue] = ()
    meters: Sequence[CardMeter] = ()
    series: Sequence[CardSeries] = ()
    items: Sequence[CardItem] = ()
    remark: str = ""  # why it is empty, or what is left out
    selected: int | None = None  # among the items
    orbit: Orbit | None = None  # only the galaxy has one


SLOTS: dict[str, type] = {
    "message.user": UserMessage,
    "message.assistant": AssistantMessage,
    "message.reasoning": Reasoning,
    "tool.card": ToolCall,
    "tool.row": ToolCall,
    "turn.status": TurnStatus,
    "compaction.card": Compaction,
    "approval": Request,
    "question": Request,
    "prompt.frame": PromptFrame,
    "bar": Bar,
    "topbar": TopBar,
    "footer": Footer,
    "notice": Notice,
    "home": Home,
    "sessions.sidebar": Sidebar,
    "panel.widget": PanelCard,
    "slash.menu": SlashMenu,
    "page": PageFrame,
    "page.status": Status,
    "overlay": Overlay,
    "file.viewer": FileView,
}
