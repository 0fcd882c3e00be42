"""What the `workflow.*` methods take and return."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from mendcode.features.verification.contract import Verdict
from mendcode.protocol import methods

UNITS = ("agents", "tokens", "usd", "minutes")
USED_UP = "Its budget is used up"  # how such a pause's `reason` starts
NEWS = "workflow.news"  # an event in the run's session: `run`, `status`, `level` and `text`

Status = Literal[
    "running",
    "waiting",  # all that is left to do waits for the user's answer
    "verifying",
    "paused",
    "interrupted",  # its daemon stopped, and none has taken it up
    "completed",
    "blocked",  # the script ended, but its contract does not hold
    "failed",
    "cancelled",
]
LIVE = ("running", "waiting", "verifying")
RESUMABLE = ("paused", "interrupted", "failed", "blocked")


class Start(methods.InSession):
    file: str  # a path, or a name from `workflow.available`
    args: NotRequired[dict[str, Any]]
    budget: NotRequired[dict[str, str]]  # by unit, as people write it
    headless: NotRequired[bool]


class Which(methods.Place):
    id: str  # or its start


class Since(Which):
    after: int  # the `seen` of the last answer


class Own(methods.InSession):
    """The session is the run's own, which `workflow.show` gives."""

    id: str
    headless: NotRequired[bool]


class Resume(Own):
    # If the edited file diverges from the journal: `edited` runs it all the same, and `stored` runs the earlier text.
    script: NotRequired[Literal["edited", "stored"]]


class Budget(Own):
    budget: dict[str, str]  # such as "+5", "2m" or "off"


class Answer(Own):
    question: str
    text: str


class Apply(Own):
    version: str  # of the preview that the user saw


class Remove(Own):
    version: NotRequired[str]  # from the `AtStake` that the user saw


class Available(TypedDict):
    name: str
    description: str
    source: Literal["project", "package", "user", "example"]
    path: str
    args: dict[str, str]  # what each is for
    defaults: dict[str, Any]  # of those that may be left out
    problem: str  # why it cannot be run


class Summary(TypedDict):
    id: str
    status: Status
    name: str
    session: str
    file: str  # empty for a script that a model gave
    reason: str  # why it is paused, blocked or failed, and what to do
    phase: str
    startedAt: int
    budget: dict[str, float]
    spent: dict[str, float]
    isUnpriced: bool  # `usd` leaves out requests of unknown price


class Question(TypedDict):
    id: str
    kind: Literal["question", "command", "apply"]
    text: str
    detail: str  # plain text to read first: the command, or the files that would change
    options: list[str]  # if there are any, the answer is one of them


class Call(TypedDict):
    number: int
    kind: Literal["agent", "check", "ask", "merge", "sleep"]
    label: str
    phase: str
    state: Literal["queued", "running", "waiting", "held", "done", "failed"]  # a check that did not pass has `failed`
    session: str  # an agent's
    model: str
    worktree: str
    tokens: int
    usd: float
    startedAt: int  # 0 until it starts
    seconds: float  # 0 until it ends
    outcome: str  # the start of its answer, output or error


class Phase(TypedDict):
    name: str
    state: Literal["ahead", "current", "past"]


class Line(TypedDict):
    at: int
    text: str


class Resumed(Summary):
    warning: str


class Progress(Summary):
    """From `workflow.progress`."""

    lines: list[Line]
    seen: int
    questions: list[Question]


class Glance(TypedDict):
    """The `details` of a live run's background work."""

    id: str
    name: str
    status: Status
    phase: str
    step: int  # the phase's number among those that `meta` names, or 0
    steps: int
    question: str  # the start of the first that is open


class Worktree(TypedDict):
    name: str
    path: str
    branch: str


class Details(Summary):
    """From `workflow.show`."""

    description: str
    phases: list[Phase]
    calls: list[Call]  # in the script's order; of very many, the unfinished and the latest
    callsLeftOut: int
    log: list[Line]  # the latest
    questions: list[Question]
    worktrees: list[Worktree]
    integration: str  # the branch with merged work that has not been applied, if there is one
    verdict: Verdict | None
    hasContract: bool
    result: Any  # the script's return value


class File(TypedDict):
    path: str
    note: str
    added: int
    removed: int
    hunks: str
    isCut: bool


class Preview(TypedDict):
    """From `workflow.preview`: what `workflow.apply` would do to the checkout."""

    version: str
    commit: str
    checkout: str
    files: list[File]
    notes: list[str]


class AtStake(TypedDict):
    """From `workflow.remove`. With unapplied work it removes nothing, until it is given the version."""

    isRemoved: bool
    work: list[str]
    version: str
