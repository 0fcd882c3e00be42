"""The parameters and results of the methods on worktrees."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from mendcode.protocol.methods import InSession


class Listed(TypedDict):
    path: str
    branch: str  # empty when detached
    commit: str
    isMain: bool
    isCurrent: bool
    isMissing: bool
    lock: str | None  # the reason, which may be empty
    changes: int  # uncommitted files
    operation: str
    base: str
    ahead: int  # commits that the base lacks
    isMerged: bool
    problem: str  # why its state is not known


class Found(TypedDict):
    """Either `path` exists, or it is where a worktree would be created."""

    path: str
    exists: bool
    branch: str  # of that worktree; empty if none can be made
    text: str  # how it would be made, or why it cannot be
    isPath: bool  # the target was one, so a plain folder may be meant


class Warp(InSession):
    target: str  # a branch, a worktree's name, a path, or `back`
    create: NotRequired[Literal["worktree", "folder"]]
    stays: NotRequired[bool]  # only create it


class Warped(TypedDict):
    path: str
    notes: list[str]


class One(InSession):
    path: str


class AtStake(TypedDict):
    work: list[str]  # sentences on what is unmerged or uncommitted
    version: str  # of that work
    ignored: list[str]
    sessions: int  # idle ones, which move to the main checkout
    canDeleteBranch: bool  # none of its commits would be lost


class Remove(One):
    givesUp: NotRequired[str]  # the `version` of the work that the user has seen and agreed to
    deletesBranch: NotRequired[bool]
