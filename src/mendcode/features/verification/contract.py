"""The `verification.*` methods, which other features reach with `context.call`."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

from mendcode.protocol import methods

AUDIT_FOR = "auditFor"

CheckState = Literal["passed", "failed", "timedOut", "refused"]
Outcome = Literal["verified", "rejected", "undecided"]


class Where(methods.InSession):
    directory: NotRequired[str]  # the session's, unless the work is in a worktree


class Command(Where):
    command: str


class Permission(TypedDict):
    """From `verification.permission`: what would become of the command if the agent's shell were given it."""

    verdict: Literal["allow", "ask", "deny"]
    reason: str  # completes "… because"


class Check(Command):
    """For `verification.check`. The caller has the user's approval, so only a `deny` stops the command."""

    seconds: NotRequired[float]


class Checked(TypedDict):
    command: str
    ok: bool
    state: CheckState
    exitCode: int | None
    output: str  # masked, and cut in the middle when long. Of a refused one, the reason
    seconds: float


class Claim(Where):
    """For `verification.run`. The checks count as approved. The auditor is asked only if they all pass."""

    objective: str
    report: str  # what the worker says it did
    checks: list[str]
    criteria: list[str]  # without any, the objective is the one criterion
    isAudited: NotRequired[bool]  # false lets the checks alone decide
    options: NotRequired[dict[str, str]]  # the auditor's `engine`, `model` and `effort`
    allowance: NotRequired[dict[str, float]]  # the `tokens` and `usd` that are left for the auditor
    owner: NotRequired[str]  # becomes the mark `AUDIT_FOR` of the auditor's session, to find it by if no verdict comes


class Criterion(TypedDict):
    text: str
    isMet: bool
    evidence: str


class Verdict(TypedDict):
    # `undecided` is no fault of the worker's: a check was refused, or the auditor was stopped, ran out of budget,
    # failed, or gave no usable answer.
    outcome: Outcome
    # Of an undecided one, if it is known: `refused` for a check, or the auditor's `stopped` or its turn's `errorKind`.
    cause: NotRequired[str]
    summary: str  # one sentence for the user
    feedback: str  # for the worker: what failed, with the output
    checks: list[Checked]
    criteria: list[Criterion]
    auditor: str  # its session, if there was one. What it spent is the caller's to count
