"""The result of `git.head`."""

from typing_extensions import TypedDict


class Head(TypedDict):
    root: str  # of the work tree, or the folder that stands for the project
    isRepository: bool
    problem: str  # why git cannot read a repository that is there
    branch: str  # empty when detached
    commit: str  # empty before the first one
    operation: str  # merge, rebase, cherry-pick, revert or bisect, if one is in progress
