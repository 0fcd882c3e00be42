"""The parameters and results of `undo.preview`, `undo.apply` and `undo.originals`."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from mendcode.protocol.methods import Caller

GAP = "undo.gap"  # an event, with the `reason` why something in its turn cannot be taken back
Scope = Literal["both", "files", "conversation"]


class Request(Caller):
    session: str
    redo: NotRequired[bool]  # reverse the last undo; it takes none of the following
    scope: NotRequired[Scope]
    turn: NotRequired[int]  # go back to before this one, counting from 1
    at: NotRequired[int]  # or to before the turn that holds this event
    force: NotRequired[bool]


class File(TypedDict):
    path: str
    action: Literal["restore", "recreate", "delete"]
    detail: NotRequired[str]
    diff: NotRequired[str]


class Left(TypedDict):
    path: str
    reason: str


class Outcome(TypedDict):
    redo: bool
    scope: Scope
    turn: int | None  # None: it is no longer in the conversation
    at: int
    turns: int
    message: str
    isCommand: bool  # the message was a custom command
    files: list[File]
    conflicts: list[Left]
    notCaptured: list[Left]
    notes: list[str]


class OriginalsRequest(Caller):
    session: str
    lastTurn: NotRequired[bool]  # only the newest turn that changed a file
    contents: NotRequired[list[str]]  # the paths whose content is wanted


class Original(TypedDict):
    path: str  # absolute, as `system.git.spelled` writes it
    kind: str  # absent, file, link, or why it was not captured
    mode: int
    id: str  # the one that git would give the content
    reason: NotRequired[str]  # why the content is unknown
    content: NotRequired[str]  # base64


class Originals(TypedDict):
    message: str  # with `lastTurn`, that turn's
    files: list[Original]
