"""The parameters of the kernel's methods. Every mutation also takes `clientRequestId`."""

from typing import Literal, Required

from typing_extensions import TypedDict  # pydantic cannot read typing's before Python 3.12

Access = Literal["local", "remote", "read-only"]
PermissionMode = Literal["ask", "edits", "smart", "plan", "full"]


class NoParams(TypedDict):
    pass


class Hello(TypedDict, total=False):
    protocol: Required[int]
    oneShot: bool  # the client leaves by itself, so a host that is about to exit waits for it
    terminal: bool  # somebody sits at it, so a daemon in another terminal's process moves out


class Stop(TypedDict, total=False):
    ifIdle: bool
    restart: bool  # attached terminals start the next daemon at once


class SessionOptions(TypedDict, total=False):
    engine: str
    model: str
    effort: str
    permissionMode: PermissionMode


class Flags(SessionOptions, total=False):
    tier: str
    safeMode: bool


class Caller(TypedDict, total=False):
    cwd: str
    environment: dict[str, str]
    umask: int
    flags: Flags


class Create(TypedDict, total=False):
    cwd: Required[str]
    title: str
    options: SessionOptions
    environment: dict[str, str]
    umask: int


class OneSession(TypedDict):
    session: str


class Configure(OneSession):
    options: SessionOptions


class List(TypedDict, total=False):
    cwd: str
    limit: int


class Search(List):
    query: str


class Page(OneSession, total=False):
    after: int
    before: int
    limit: int


class Subscribe(OneSession, total=False):
    after: int


class Fork(OneSession, total=False):
    at: int


class Attachment(TypedDict):
    name: str
    data: str  # base64


class Prompt(Caller, total=False):
    session: str  # without it, a new session starts in `cwd`
    text: Required[str]
    attachments: list[Attachment]
    delivery: Literal["followUp", "steer"]
    headless: bool  # nobody will answer, so approvals and questions are declined


class Dequeue(OneSession):
    input: str


class Interrupt(OneSession, total=False):
    clearQueue: bool
    input: str  # interrupt only the turn that took this message; withdraw the message if it still waits


class Answer(OneSession, total=False):
    request: Required[str]
    choice: Literal["once", "turn", "session", "deny"]
    text: str  # a question's answer, or the reason for a denial


class ReadBlob(TypedDict):
    blob: str
