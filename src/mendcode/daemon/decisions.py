"""A decision on a call, and the separate concerns that it is made from."""

import enum
import re
from typing import Literal, NamedTuple

from mendcode.protocol.events import MODES as MODES

JOB_INPUT = re.compile(r"\(input to job [^)]*\) ")
ONLY_READS = "it only reads"
_VERDICTS = ("allow", "ask", "deny")


class Decision(NamedTuple):
    verdict: Literal["allow", "ask", "deny"]
    reason: str = ""  # completes "… because"
    mode: str | None = None  # the least permission mode in which the call would run unasked
    offers: tuple[str, ...] = ()  # allow rules that together let the call pass from then on


def strictest(*decisions: Decision) -> Decision:
    if not decisions:
        return Decision("allow", "it declares no effects")
    worst = max(decisions, key=_severity)
    if worst.verdict == "deny":
        return worst
    if worst.verdict == "allow":
        telling = [decision for decision in decisions if decision.reason not in ("", ONLY_READS)]
        return worst._replace(reason=max(telling, key=_severity).reason) if telling else worst
    asking = [decision for decision in decisions if decision.verdict == "ask"]
    # Saving some of the rules would be of no use while anything else still asks.
    offers = [offer for each in asking for offer in each.offers] if all(each.offers for each in asking) else []
    return worst._replace(offers=tuple(dict.fromkeys(offers)))


def _severity(decision: Decision) -> tuple[int, int]:
    # No mode is known to lift a hook's objection.
    unknown = 0 if decision.verdict == "allow" else len(MODES)
    return _VERDICTS.index(decision.verdict), MODES.index(decision.mode) if decision.mode else unknown


class Firmness(enum.IntEnum):
    ORDINARY = enum.auto()  # a rule for the whole tool, or the sandbox, removes it
    SECRET = enum.auto()  # only a rule that names the file, or spells out the command
    ALWAYS = enum.auto()
    CATASTROPHIC = enum.auto()  # refused in smart mode


class Concern(NamedTuple):
    """What one effect of a call needs, whatever the present mode."""

    decision: Decision
    firmness: Firmness = Firmness.ORDINARY
    passing_reason: str = ""  # why it passes from its decision's mode on

    @staticmethod
    def asking(reason: str, firmness: Firmness = Firmness.ORDINARY, offer: str | None = None) -> "Concern":
        return Concern(Decision("ask", reason, "full", (offer,) if offer else ()), firmness)

    @staticmethod
    def allowed_by(rule: str) -> "Concern":
        return Concern(Decision("allow", f"the rule {rule} allows it"))

    def in_mode(self, mode: str) -> Decision:
        decision = self.decision
        if self.firmness == Firmness.CATASTROPHIC and mode == "smart":
            return Decision("deny", decision.reason)
        if decision.verdict == "ask" and MODES.index(mode) >= MODES.index(decision.mode or "full"):
            return Decision("allow", self.passing_reason, decision.mode)
        return decision
