"""From a decision about a call to its going ahead: a grant, the user's answer, or a refusal."""

from __future__ import annotations

import json
import weakref
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any

from mendcode.api.daemon import Effects
from mendcode.api.daemon.hooks import ToolCall
from mendcode.daemon.grants import SavedRules
from mendcode.daemon.permissions import Decision, decide, strictest
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.daemon.nested_calls import NestedCalls
    from mendcode.daemon.session import Session

_APPROVED = {
    "once": "you allowed it",
    "turn": "you allowed it for the turn",
    "session": "you allowed it for the session",
    "always": "you allowed it, and saved a rule",
}


class Refused(UserError):
    def __init__(self, message: str, decision: Decision) -> None:
        super().__init__(message)
        self.decision = decision

    def facts(self) -> dict[str, Any]:
        """The `refused` of its `tool.finished`."""
        verdict, reason, mode, offers = self.decision
        offered = {"offers": list(offers)} if offers else {}
        return {"reason": reason, "needsApproval": verdict == "ask", "allowedIn": mode, **offered}


def _as_data(effects: Effects) -> dict[str, Any]:
    paths = {"reads": [*map(str, effects.reads)], "writes": [*map(str, effects.writes)]}
    return effects._asdict() | paths | {"target": effects.target and effects.target._asdict()}


async def _no_preview() -> None:
    return None


class Approval:
    """For one call of a tool."""

    def __init__(self, session: Session, call: str, tool: str, within: str | None = None) -> None:
        # Each timer that the tool sets keeps this in its context until it is due, even once it is cancelled.
        self._session: Session = weakref.proxy(session)
        self.call, self.tool = call, tool
        self.within = within  # the call that made this one
        self.nested: NestedCalls | None = None  # those that this one makes
        self.described: ToolCall | None = None  # as it is to run
        self.is_questioned = False  # by a hook, which judges the arguments and not only the effects
        self._is_rewritten = False  # by a hook, so that two versions are judged
        self.was_granted = False  # by the user, now or earlier
        self.move: Callable[[], None] | None = None  # of the session, once the call is over

    def decide(self, effects: Effects) -> Decision:
        session = self._session
        return decide(self.tool, effects, session.workspace, session.rules, session.scratch)

    def judge(self, versions: Sequence[Effects], objections: Sequence[Decision]) -> Decision:
        self._is_rewritten = len(versions) > 1
        heard = [each for each in objections if each.verdict == "deny" or self._session.mode != "full"]
        decision = strictest(*map(self.decide, versions), *heard)
        return decision._replace(offers=()) if heard else decision  # no rule silences a hook

    async def extend(self, effects: Effects, *, is_approved: bool) -> None:
        """For what a running tool finds that it has to do as well."""
        if not is_approved or self.decide(effects).verdict == "deny":
            await self.obtain(effects, effects.url or effects.command or self.tool, lambda: self.decide(effects))

    async def obtain(
        self,
        effects: Effects,
        summary: str,
        judge: Callable[[], Decision],
        preview: Callable[[], Awaitable[str | None]] = _no_preview,
        detail: str | None = None,
    ) -> str:
        """Why the call may run. Raises `Refused` if it may not."""
        session, decision = self._session, judge()
        if decision.verdict == "deny":
            raise Refused(f"Not run: {decision.reason}. Do not try to get around this.", decision)
        if decision.verdict == "allow":
            return decision.reason
        granted = self.tool
        if self.is_questioned and self.described:
            granted += json.dumps(self.described.arguments, sort_keys=True)
        # The user sees one conversation, so what they allowed in it holds for the children that work in its place.
        grantees = [session, *(each for each in session.family.superiors() if each.directory == session.directory)]
        for grantee in grantees:
            if span := await grantee.grants.covering(granted, effects):
                self.was_granted = True
                return _APPROVED[span]
        is_uncertain = self._is_uncertain(effects)
        if not is_uncertain:
            self._require_somebody(decision)
        if self.described and (refusal := await session.hooks.before_approval(self.described)):
            raise Refused(f"Not run: {refusal}. Do not try to get around this.", Decision("deny", refusal))
        if is_uncertain:
            from mendcode.daemon.command_review import is_cleared

            # A rule or the mode may have changed meanwhile.
            if await is_cleared(session, effects) and judge().verdict != "deny" and self._is_uncertain(effects):
                return "the reviewing model cleared it"
            decision = decision._replace(reason=f"{decision.reason}, and the reviewing model did not clear it")
            self._require_somebody(decision)
        fields = {
            "kind": "approval",
            "call": self.call,
            "name": self.tool,
            "text": summary,
            "reason": decision.reason,
            "effects": _as_data(effects),
            "preview": await preview(),
            "offers": list(decision.offers),
            **({"detail": detail} if detail else {}),
        }
        if (now := judge()).verdict == "allow":  # the mode may have been loosened meanwhile
            return now.reason
        answer = await session.requests.ask(fields, lambda: judge().verdict == "allow")
        if answer["choice"] == "deny":
            said = f" They said: {answer['text']}" if answer.get("text") else ""
            raise Refused(f"Not run: the user declined.{said}", Decision("deny", "the user declined"))
        if (now := judge()).verdict == "deny":
            raise Refused(f"Not run: {now.reason}.", now)
        self.was_granted = True
        lasts = answer["choice"] == "session" or grantees[-1].state != "idle"
        (grantees[-1] if lasts else session).grants.add(answer["choice"], granted, effects)
        if answer["choice"] == "always":
            for rule in decision.offers:
                SavedRules(session.services.store.shelves, session.workspace.project).add("allow", rule)
            [session, *session.family.superiors()][-1].refresh()
            session.refresh()
        return now.reason if now.verdict == "allow" else _APPROVED[answer["choice"]]

    def _is_uncertain(self, effects: Effects) -> bool:
        if self.is_questioned or self._is_rewritten or "approval" not in self._session.workspace.settings["modelRoles"]:
            return False
        from mendcode.daemon.command_review import is_uncertain

        return is_uncertain(self._session, self.tool, effects)

    def _require_somebody(self, decision: Decision) -> None:
        if self._session.caller.headless or self._session.state == "idle":
            raise Refused(
                f"Not run: this needs the user's approval, because {decision.reason}, and nobody can give it in "
                "this headless run. Do what you can without it, and say what is left for the user.",
                decision,
            )
