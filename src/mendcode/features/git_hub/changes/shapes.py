"""The parameters and results of the Changes tab's methods. Paths are as `system.git.spelled` writes them."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from mendcode.protocol.methods import Place

Scope = Literal["tree", "session", "turn", "branch"]
State = Literal["modified", "added", "untracked", "deleted", "renamed", "conflicted"]
Staged = Literal["no", "goes", "stays"]  # whether the index has a copy of a hunk, and what a revert does to it


class File(TypedDict):
    path: str  # from the project's root, or absolute when outside it
    state: State
    oldPath: str
    oldId: str  # empty when there was no such file
    oldMode: str  # as git writes modes
    mode: str  # empty when only the file itself can tell
    isStaged: bool
    note: str  # what is shown in place of a diff, if there can be none
    stamp: str  # differs whenever the diff may
    counts: NotRequired[list[int]]  # lines added and removed
    isBinary: NotRequired[bool]  # absent until the file has been compared


class Listing(TypedDict):
    against: str  # what the files are compared with, in words
    files: list[File]
    more: int  # left out


class Hunk(TypedDict):
    old: int  # the number of its first line on each side
    new: int
    isInString: bool  # it starts between triple quotes, which a highlighter cannot see
    heading: str  # the definition that it is in
    lines: list[str]  # each starts with a space, + or -; or with a backslash after a line that has no end


class Diff(TypedDict):
    hunks: list[Hunk]
    notes: list[str]
    version: str  # of both sides, for a revert
    holdsKey: bool  # a private one, whose single lines a mask would not recognise
    refusal: str  # why nothing here can be reverted


class ListRequest(Place):
    scope: Scope
    base: NotRequired[str]  # for the branch: what it is compared with


class DiffRequest(Place):
    scope: Scope
    file: File
    context: int


class RevertRequest(DiffRequest):
    version: str
    hunk: int  # its index; 0 for a file that has none


class Reverted(TypedDict):
    staged: Staged


class QuoteRequest(Place):
    paths: list[str]
