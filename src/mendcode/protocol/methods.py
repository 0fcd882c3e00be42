"""The parameters of the kernel's methods. Every mutation also takes `clientRequestId`."""

from typing import Any, Literal, NotRequired, Required

from typing_extensions import TypedDict  # pydantic cannot read typing's before Python 3.12

# From the least trusted. An admin is a remote client that may also change what the host runs.
GuestAccess = Literal["read-only", "remote", "admin"]
Access = Literal[GuestAccess, "local"]
PermissionMode = Literal["ask", "edits", "smart", "plan", "full"]
VariableScope = Literal["session", "project", "global"]


class NoParams(TypedDict):
    pass


class Hello(TypedDict, total=False):
    protocol: Required[int]
    oneShot: bool  # the client leaves by itself, so a host that is about to exit waits for it
    terminal: bool  # somebody sits at it, so a daemon in another terminal's process moves out


class Stop(TypedDict, total=False):
    ifIdle: bool
    restart: bool  # attached terminals start the next daemon at once


class Handover(TypedDict):
    build: str
    python: str  # the interpreter that has that build


class SessionOptions(TypedDict, total=False):
    engine: str
    model: str
    effort: str | None  # None takes the session's own choice away
    fast: bool | None
    permissionMode: PermissionMode
    capUsd: float | None
    capTokens: int | None


class Flags(SessionOptions, total=False):
    tier: str
    safeMode: bool
    extensions: bool


# The flags that choose which features are on, and so go along when one session starts or resumes another.
FEATURE_FLAGS = ("tier", "safeMode", "extensions")


class Caller(TypedDict, total=False):
    cwd: str
    environment: dict[str, str]
    umask: int
    flags: Flags


class Place(Caller, total=False):
    """Where a turn would run: in a session, or in `cwd` with the options that a new session would have."""

    session: str
    options: SessionOptions


class OneEngine(Place):
    engine: str


class ProbeEngine(OneEngine, total=False):
    everySeconds: float  # ask nothing while what is known is younger than this


class Create(Caller, total=False):
    title: str
    options: SessionOptions
    reuseEmpty: bool
    childOf: str  # the session whose permission mode and caps also bind this one


class OneSession(TypedDict):
    session: str


class Configure(Caller):
    session: str
    options: SessionOptions


class InSession(Caller):
    session: str


class Compact(InSession, total=False):
    focus: str
    wait: bool  # answer with the outcome, once there is one


class UsageReport(TypedDict, total=False):
    days: int
    session: str


class Rename(OneSession):
    title: str


class Move(Caller):
    session: str


class StopWork(OneSession, total=False):
    id: str


class Some(TypedDict, total=False):
    cwd: str
    limit: int


class List(Some, total=False):
    # `top` leaves children out. `current` also leaves out the settled, and puts the pinned first.
    only: Literal["all", "top", "attended", "current"]


class Search(Some):
    query: str


class Page(OneSession, total=False):
    after: int
    before: int
    limit: int
    types: list[str]
    undone: bool  # include the events that were rewound


class Subscribe(OneSession, total=False):
    after: int
    unlessFollowed: bool  # do nothing if this connection's last prompt did it. One answered from a receipt did not


class Fork(OneSession, total=False):
    at: int


class Attachment(TypedDict):
    name: str
    data: str  # base64
    isMention: NotRequired[bool]  # the name is a path, which the read rules apply to


class Sending(Place, total=False):
    title: str  # like `options`, for the new session that starts in `cwd` when there is no `session`
    attachments: list[Attachment]
    tied: bool  # when this connection closes, the message is withdrawn or its turn is interrupted
    headless: bool  # nobody will answer, so approvals and questions are declined
    follow: bool  # subscribe before the turn can start, so that none of its live events is missed


class Prompt(Sending, total=False):
    text: Required[str]
    delivery: Literal["followUp", "steer"]


class Expand(Place, total=False):
    name: Required[str]
    arguments: str


class Execute(Sending, Expand, total=False):
    hasMentions: bool  # whatever the arguments are meant to mention is among the attachments


class Dequeue(OneSession):
    input: str


class Interrupt(OneSession, total=False):
    clearQueue: bool
    input: str  # interrupt only the turn that took this message; withdraw the message if it still waits


class Answer(OneSession, total=False):
    request: Required[str]
    choice: Literal["once", "turn", "session", "always", "deny"]
    text: str  # a question's answer, or the reason for a denial


class ReadBlob(TypedDict):
    blob: str


class Shelf(Caller):
    shelf: str


class ListShelf(Shelf, total=False):
    limit: int


class AddToShelf(Shelf, total=False):
    value: Required[dict[str, Any]]
    keep: int


class RemoveFromShelf(Shelf, total=False):
    id: str


class Trust(Caller):
    fingerprint: str  # from `trust.status`, so that only what the user was shown is trusted


class AddRule(Place):
    kind: Literal["allow", "ask", "deny"]
    rule: str


class RemoveRule(Place):
    id: str


class Explain(Caller):
    session: str
    tool: str
    arguments: dict[str, Any]


class SetVariables(Place, total=False):
    values: Required[dict[str, str]]
    scope: VariableScope
    skipInvalid: bool


class RemoveVariable(Place, total=False):
    name: Required[str]
    scope: VariableScope


class Privacy(TypedDict):
    on: bool
