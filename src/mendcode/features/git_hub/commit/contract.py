"""The parameters and results of the methods that commit. Paths are as `system.git.spelled` writes them."""

from collections.abc import Mapping
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from mendcode.protocol.methods import InSession

Kind = Literal["modified", "new", "deleted", "renamed", "conflict", "submodule"]
Part = Literal["whole", "staged"]


class File(TypedDict):
    path: str
    oldPath: str
    kind: Kind
    staged: Literal["no", "partly", "wholly"]
    isUntracked: bool
    mayHoldSecrets: bool
    problem: str  # why it cannot be committed


class Candidates(TypedDict):
    files: list[File]
    concludes: str  # the merge or the like whose commit must take all that is staged or in conflict
    message: str  # that git has prepared for it


class Ticked(InSession):
    files: str  # from `as_lines`: a request may not hold thousands of values


class Draft(TypedDict):
    message: str
    note: str  # who wrote it, or why no model did


class Commit(Ticked):
    message: str
    skipsHooks: NotRequired[bool]  # in an untrusted project, after the user was told of them
    inTerminal: NotRequired[bool]  # only prepare it: the client runs `argv`, and then calls git.finishCommit


class Outcome(TypedDict):
    status: Literal["committed", "failed", "stopped", "untrusted", "anonymous", "prepared"]
    text: NotRequired[str]
    output: NotRequired[str]  # of git and its hooks
    wantsTerminal: NotRequired[bool]
    maySkip: NotRequired[bool]  # untrusted, but only hooks stand in the way
    argv: NotRequired[list[str]]
    variables: NotRequired[dict[str, str]]
    ticket: NotRequired[str]


class Finish(InSession):
    ticket: str
    exitCode: int


class Identity(InSession):
    name: str
    email: str
    isGlobal: bool


def as_lines(files: Mapping[str, Part]) -> str:
    return "".join(f"{part} {path}\n" for path, part in files.items())
