"""What the `fanout.*` methods return."""

from typing import Literal, TypedDict

from mendcode.system.patches import File

MIN_MODELS, MAX_MODELS = 2, 8
STARTED = "fanout.started"

State = Literal["working", "waiting", "completed", "failed", "interrupted", "paused", "deleted"]
CheckState = Literal["queued", "running", "passed", "failed", "timedOut", "stopped", "refused"]
AT_WORK = ("working", "waiting")


class Check(TypedDict):
    state: CheckState
    exitCode: int | None
    seconds: float
    isOutdated: bool  # the work has changed since


class Candidate(TypedDict):
    number: int
    model: str
    session: str
    path: str
    branch: str
    state: State
    error: str
    summary: str  # its latest words
    activity: list[str]  # its latest tool calls
    seconds: float
    tokens: int
    costUsd: float | None  # None when a request's price is unknown
    commit: str  # empty until its work is first committed. The three counts are of this commit
    files: int
    added: int
    removed: int
    problem: str  # why the commit may not be just what the model wrote
    check: Check | None
    isBehind: bool  # `fanout.collect` has something to do
    isBusy: bool  # it or its check has yet to end
    isApplied: bool
    hasWorktree: bool


class Listed(TypedDict):
    id: str
    prompt: str
    models: list[str]
    at: int


class Comparison(TypedDict):
    id: str
    session: str
    prompt: str
    check: str
    base: str
    notes: list[str]
    candidates: list[Candidate]


class Details(TypedDict):
    commit: str
    files: list[File]
    checkOutput: str


class Preview(TypedDict):
    version: str  # for `fanout.apply`
    commit: str
    checkout: str
    files: list[File]
    notes: list[str]


class AtStake(TypedDict):
    number: int
    model: str
    path: str
    branch: str  # empty when the branch is kept
    work: list[str]  # sentences on what exists nowhere else
    ignored: list[str]
    isApplied: bool  # all of that work
    version: str  # for `fanout.remove`
