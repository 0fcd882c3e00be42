"""`import.find` lists histories, and `import.read` takes them one at a time."""

from typing import Literal, NotRequired, Required

from typing_extensions import TypedDict

from mendcode.protocol.methods import Place

FIND, READ = "import.find", "import.read"
Program = Literal["claude", "codex", "pi"]
PROGRAMS: dict[Program, str] = {"claude": "Claude Code", "codex": "Codex", "pi": "pi"}
# `copied`: it went on both there and here, so it became a second session.
Status = Literal["imported", "updated", "copied", "unchanged", "skipped", "failed"]


class Source(TypedDict):
    program: Program
    path: str
    earlier: NotRequired[list[str]]  # the files that it goes on from, oldest first
    title: NotRequired[str]  # if the program keeps it in another file


class Outcome(TypedDict, total=False):
    path: Required[str]
    status: Required[Status]
    program: Program
    id: str | None  # the session's; None if a dry run would make it
    title: str
    cwd: str
    isDirectoryGone: bool
    updatedAt: int
    messages: int  # in the whole history
    reason: str  # why it was skipped, or failed
    warnings: list[str]


class FindRequest(Place, total=False):
    paths: list[str]
    program: Program
    here: bool


class Found(TypedDict):
    sources: list[Source]  # those to read, the last changed first
    outcomes: list[Outcome]  # of the other files
    searched: list[str]


class ReadRequest(Place, total=False):
    source: Required[Source]
    dryRun: bool
