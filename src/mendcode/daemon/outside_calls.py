"""A call that an engine or a feature runs by itself takes the same hooks and permission check as ours."""

from __future__ import annotations

import contextlib
import fnmatch
import json
import os
import re
import shlex
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

import anyio.to_thread

from mendcode.api.daemon import Workspace
from mendcode.api.daemon.engines import OutsideCall, Verdict
from mendcode.api.daemon.hooks import ToolCall, ToolDecision
from mendcode.daemon.approvals import Approval, Refused
from mendcode.daemon.decisions import Decision, Firmness, strictest
from mendcode.daemon.gate import Gate
from mendcode.daemon.permissions import decide
from mendcode.daemon.rules import RuleList, Rules
from mendcode.daemon.scope import current_approval
from mendcode.store.database import StoreError
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.daemon.session import Session

_NEVER_SEARCHED = (".git", "node_modules")
_REWRITTEN = "a hook changed its arguments, which cannot be done to this engine's own tools"


@contextlib.asynccontextmanager
async def permitted(session: Session, outside: OutsideCall) -> AsyncIterator[Verdict]:
    call = outside.call
    current_approval.set(approval := Approval(session, outside.id, call.name))
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(current_approval.set, None)
        try:
            verdict = Verdict(None, {"allowed": await _authorise(session, outside, approval)}, approval.was_granted)
            if call.effects.is_change:
                await stack.enter_async_context(session.hooks.around_change(call.effects))
        except Refused as refusal:
            verdict = Verdict(str(refusal), {"refused": refusal.facts()})
        except StoreError:
            raise
        except UserError as error:
            verdict = Verdict(str(error), {})
        yield verdict


async def judged(session: Session, call: ToolCall, workspace: Workspace, place: Workspace) -> ToolDecision:
    """For a feature that runs the call itself in `place`, outside any turn. The last turn's settings may be old."""
    decision = decide(call.name, call.effects, place, Rules(place), session.scratch)
    opinions = await session.hooks.before_tool(call, lambda: decision.verdict == "deny", workspace)
    for opinion in opinions:
        if opinion.arguments is not None:
            decision = Decision("deny", "a hook changed its arguments, which cannot be done to this call")
        elif opinion.verdict == "deny" or (opinion.verdict and workspace.settings["permissionMode"] != "full"):
            decision = strictest(decision, Decision(opinion.verdict, opinion.reason))
    return ToolDecision(None if decision.verdict == "allow" else decision.verdict, decision.reason)


async def _authorise(session: Session, outside: OutsideCall, approval: Approval) -> str:
    call = approval.described = outside.call
    if call.effects.is_change:
        session.hidden.refuse_markers(call.arguments, is_command=call.effects.command is not None)
    objections = [Decision("ask", outside.doubt)] if outside.doubt else []
    for folder in call.effects.reads if outside.is_search and session.rules.deny.read_names() else ():
        if found := await anyio.to_thread.run_sync(_denied_below, folder, session.rules.deny, abandon_on_cancel=True):
            shown = session.workspace.shown(found[0])
            objections.append(Decision("deny", f"it would search {shown} too, and the rule {found[1]} denies that"))
    for folder in filter(Path.is_dir, call.effects.reads) if outside.is_search else ():
        objections += _doubts_of_search(session, str(call.arguments.get("pattern", "")), folder)
    # With a doubt the hooks have seen the call already.
    is_denied = lambda: bool(outside.doubt) or approval.decide(call.effects).verdict == "deny"  # noqa: E731
    for opinion in await session.hooks.before_tool(call, is_denied):
        objections += [Decision(opinion.verdict, opinion.reason)] if opinion.verdict else []
        objections += [Decision("deny", _REWRITTEN)] if opinion.arguments is not None else []
    approval.is_questioned = bool(objections)
    detail = json.dumps(call.arguments, ensure_ascii=False, indent=2) if call.effects.service else None
    return await approval.obtain(
        call.effects, outside.summary, lambda: approval.judge([call.effects], objections), outside.preview, detail
    )


def _doubts_of_search(session: Session, pattern: str, folder: Path) -> list[Decision]:
    """It asks where `grep -r` would: if it may show a secret file, or one under an ask rule."""
    from mendcode.daemon.commands.judgement import command_concerns  # loads the parser

    workspace = session.workspace
    command = shlex.join(["grep", "-r", "-i", "-E", "-e", pattern, str(folder)])
    concerns = command_concerns(command, workspace.directory, Gate(workspace, session.rules, session.scratch))
    return [Decision("ask", each.decision.reason) for each in concerns if each.firmness > Firmness.ORDINARY]


def _denied_below(top: Path, rules: RuleList) -> tuple[Path, str] | None:
    is_notable = re.compile("|".join(map(fnmatch.translate, rules.read_names())), re.IGNORECASE).match
    for folder, folders, files in os.walk(top):
        for path in (Path(folder, name) for name in (*folders, *files) if is_notable(name)):
            if rule := rules.covering_path("read", path):
                return path, rule
        folders[:] = [name for name in folders if name not in _NEVER_SEARCHED]
    return None
