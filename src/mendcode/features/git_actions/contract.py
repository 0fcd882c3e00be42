"""Each action is planned, shown, and then carried out only if planning it again gives the same."""

from typing import NotRequired

from typing_extensions import TypedDict

from mendcode.protocol.methods import InSession


class PlanPush(InSession, total=False):
    remote: str


class PushPlan(TypedDict):
    remote: str  # empty when the user has to choose among `remotes`
    remotes: list[str]
    urls: list[str]  # without credentials
    branch: str
    commit: str
    target: str  # the branch on the remote
    isNew: bool  # there, as far as the last fetch knows
    isDefault: bool  # the remote's main branch
    count: int
    commits: list[str]  # the newest few
    arguments: list[str]  # git's


class Push(InSession):
    plan: PushPlan
    inTerminal: NotRequired[bool]  # only answer with the `argv` to run


class Pushed(TypedDict):
    exitCode: int | None
    output: str
    wantsTerminal: bool
    argv: list[str]


class PlanPullRequest(PlanPush, total=False):
    base: str


class PullRequestPlan(TypedDict):
    remote: str
    repository: str  # HOST/OWNER/NAME
    base: str
    head: str
    commit: str
    title: str
    body: str


class OpenPullRequest(InSession):
    plan: PullRequestPlan  # with the title and the body as the user left them
    isDraft: bool
