"""What the `loop.*` methods take and return. Moments are Unix times in milliseconds.

| Method | Takes | Returns |
|---|---|---|
| `loop.create` | `Create` | `Summary` |
| `loop.list` | `Listing` | A `Summary` for each, newest first |
| `loop.show` | `Which` | `Details` |
| `loop.run` | `Wake` | `Woken` |
| `loop.pause`, `loop.resume`, `loop.cancel` | `Own` | `Summary` |
| `loop.budget` | `Budget` | `Summary` |
| `loop.remove` | `Which` | `Removed`. Deleting the loop's session does the same, but leaves a worktree |
"""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from mendcode.features.verification.contract import Verdict
from mendcode.protocol import methods

UNITS = ("tokens", "usd", "minutes")
# An event with `loop`, `level` and `text`. The creator gets those that say that the loop has halted or needs the user.
NEWS = "loop.news"

Status = Literal[
    "idle",  # until its next run, or until it is woken
    "running",
    "waiting",  # for the user's answer, in the loop's session
    "paused",
    "interrupted",  # its daemon stopped, and none has taken it up
    "completed",
    "exhausted",  # its runs are used up, and its goal was not reached
    "cancelled",
]
LIVE = ("idle", "running", "waiting")
RESUMABLE = ("paused", "interrupted")
ENDED = ("completed", "exhausted", "cancelled")
Phase = Literal["", "preparing", "working", "committing", "verifying"]


class Trigger(TypedDict):
    kind: Literal["manual", "interval", "daily", "adaptive"]
    seconds: NotRequired[float]  # an interval's
    at: NotRequired[str]  # a daily one's local time, as HH:MM
    shortest: NotRequired[float]  # an adaptive one's bounds, in seconds
    longest: NotRequired[float]


class Wish(TypedDict, total=False):
    """As people write it. `wishes.py` makes one from the words of `create`."""

    objective: str
    every: str
    daily: str
    adaptive: bool
    minDelay: str
    maxDelay: str
    until: str
    checks: list[str]
    criteria: list[str]
    runs: str
    budget: dict[str, str]  # by unit
    worktree: bool
    choices: dict[str, str]  # `engine`, `model` and `effort`, in place of the creator's


class Create(methods.InSession, Wish):
    """The session is the creator. The loop gets another for itself, unless `isOwn` says to take this one."""

    isOwn: NotRequired[bool]
    headless: NotRequired[bool]  # its runs never ask: a call that needs approval is refused


class Listing(methods.Place, total=False):
    everywhere: bool  # not only this project's


class Which(methods.Place):
    id: str  # or its start


class Own(methods.InSession):
    """The session is the loop's own, which a `Summary` gives. Send the `environment`, for the keys."""

    id: str


class Wake(Own):
    note: NotRequired[str]  # for the run. During one, another is queued, which gets all the notes that came


class Budget(Own):
    budget: dict[str, str]  # by unit or `runs`, such as "+5", "2m" or "off"


class Summary(TypedDict):
    id: str
    status: Status
    reason: str  # why it is paused or has ended, and what to do
    objective: str
    session: str
    directory: str
    creator: str  # empty for one from the command line
    trigger: Trigger
    cadence: str  # the trigger in words, such as "every 10m"
    nextAt: int | None
    isQueued: bool  # it was woken, and that run has not begun
    phase: Phase  # of the present run
    runCount: int  # those that are done: a failed one does not count
    maxRuns: int | None
    latest: str  # the start of the latest report
    isReportOnly: bool
    createdAt: int
    budget: dict[str, float]
    spent: dict[str, float]
    isUnpriced: bool  # `usd` leaves out requests of unknown price


class Woken(Summary):
    run: int  # the number of the run that gets the note


class Run(TypedDict):
    number: int
    cause: Literal["schedule", "request"]
    note: str
    state: Literal["running", "done", "failed", "stopped"]  # a stopped one goes on when the loop does
    session: str  # empty if it failed before it had one
    startedAt: int
    seconds: float  # 0 until it ends
    tokens: int
    usd: float
    report: str
    problem: str  # why it failed or stopped
    commit: str  # empty unless it changed something
    verdict: Verdict | None


class Line(TypedDict):
    at: int
    text: str


class Worktree(TypedDict):
    path: str
    branch: str


class Details(Summary):
    model: str
    permissionMode: str
    until: str
    checks: list[str]
    criteria: list[str]
    runs: list[Run]  # the latest, oldest first
    runsLeftOut: int
    log: list[Line]  # the latest, oldest first
    worktree: Worktree | None


class Removed(TypedDict):
    id: str
    session: str  # the caller deletes it, with `session.delete`
    kept: Worktree | None  # work is never removed with its loop
