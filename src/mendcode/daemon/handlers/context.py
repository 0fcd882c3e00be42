"""Methods about what fills a session's window."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mendcode.api.daemon import CompactionRequest
from mendcode.daemon.engines import engine_for
from mendcode.daemon.model_context import for_next_request
from mendcode.daemon.peer import Peer
from mendcode.daemon.places import Site
from mendcode.daemon.turn import RunningTurn
from mendcode.protocol import methods
from mendcode.system.errors import UsageError, UserError

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon

_MAX_FOCUS_CHARACTERS = 2000


async def contents(daemon: Daemon, _peer: Peer, params: methods.InSession) -> dict[str, Any]:
    with daemon.sessions.using(params["session"]) as session:
        site = Site(daemon.services, params, session)
        if not session.is_prepared:
            session.adopt(site.caller, site.workspace)
        workspace = await for_next_request(session, site.workspace)
        feature, engine = engine_for(site.loader, workspace)
        turn = RunningTurn(session, feature)
        turn.context = session.scope(feature).within(workspace)
        facts, parts = engine.describe(workspace, turn.context), await engine.contents(turn)
    window = {"model": facts.name, "contextWindow": facts.context_window, "compactAt": facts.compacts_at}
    return window | {"tokens": sum(part.tokens for part in parts), "parts": [part._asdict() for part in parts]}


async def compact(daemon: Daemon, _peer: Peer, params: methods.Compact) -> dict[str, Any]:
    if len(focus := params.get("focus", "").strip()) > _MAX_FOCUS_CHARACTERS:
        raise UsageError(f"The focus is over {_MAX_FOCUS_CHARACTERS:,} characters. Name what to keep in a few words.")
    with daemon.sessions.using(params["session"]) as session:
        site = Site(daemon.services, params, session)
        site.engine()[1].choose_model(site.workspace)
        latest = await anext(session.feed.newest("assistant.message", "context.compacted"), None)
        if not latest or (latest["type"] == "context.compacted" and not focus):
            raise UserError(f"There is nothing {'new ' * bool(latest)}to compact yet.")
        if params.get("wait") and session.state != "idle":
            raise UserError("A turn is running in this session. Let it end, or stop it, first.")
        if session.state == "idle":
            session.adopt(site.caller, site.workspace)
        after = session.feed.last_seq
        is_queued = session.compact(CompactionRequest("asked", session.capture_keys(focus)), site.caller)
        if not params.get("wait"):
            return {"queued": is_queued}
        await session.until_idle()
        outcome, *_ = await session.feed.read(after, types=["context.compacted", "turn.finished"])
    if outcome["type"] == "turn.finished":
        raise UserError(outcome.get("error", "The compaction was interrupted, and nothing was changed."))
    return outcome
