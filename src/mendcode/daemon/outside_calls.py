"""A call that an engine runs with a tool of its own takes the same hooks, permission check and approval as ours."""

from __future__ import annotations

import contextlib
import json
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from mendcode.api.daemon.engines import OutsideCall, Verdict
from mendcode.daemon.approvals import Approval, Refused
from mendcode.daemon.decisions import Decision
from mendcode.daemon.scope import current_approval
from mendcode.store.database import StoreError
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.daemon.session import Session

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


async def _authorise(session: Session, outside: OutsideCall, approval: Approval) -> str:
    call = approval.described = outside.call
    if call.effects.is_change:
        session.hidden.refuse_markers(call.arguments, is_command=call.effects.command is not None)
    objections = [Decision("ask", outside.doubt)] if outside.doubt else []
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
