"""From a turn that has begun to its outcome: the settings, the hooks, the command and the engine."""

from __future__ import annotations

import contextlib
import logging
from typing import TYPE_CHECKING

import anyio

from mendcode.api.daemon import TurnPaused
from mendcode.daemon.engines import EngineChange, engine_for, with_choice
from mendcode.daemon.inbox import Input
from mendcode.daemon.services import Services
from mendcode.daemon.turn import RunningTurn
from mendcode.protocol.events import Event
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.daemon.session import Session

# A prompt's model, effort and engine stay with the session. Its permission mode and tier end with its turn.
STICKY_FLAGS = ("engine", "model", "effort")
_MAX_ENGINE_CHANGES = 16
_logger = logging.getLogger(__name__)


async def outcome_of(session: Session, item: Input, cancel_scope: anyio.CancelScope) -> Event:
    try:
        with cancel_scope:
            await _run(session, item)
            return {"status": "completed"}
        return {"status": "interrupted"}
    except TurnPaused as pause:
        return {"status": "paused", "error": str(pause), **({"errorKind": pause.cause} if pause.cause else {})}
    except Exception as error:
        return {"status": "failed", **failure(session.services, session.services.loaders.blame(session.loader, error))}
    finally:
        if session.turn_command:
            session.turn_command = None
            with contextlib.suppress(UserError):  # the next turn reports it
                session.prepare()


async def _run(session: Session, item: Input) -> None:
    session.prepare()
    await session.close_switched_off()
    workspace, loader = session.workspace, session.loader
    engine = engine_for(loader, workspace)[1]
    sticky = {key: workspace.settings[key] for key in STICKY_FLAGS if key in session.caller.flags}
    chosen = sticky | {"model": engine.choose_model(workspace)}
    if (name := workspace.settings["engine"]) != session.options.get("engine", loader.catalog.defaults["engine"]):
        chosen["engine"] = name
    if "engine" in chosen or "engine" in session.options:
        reply = await anext(session.feed.newest("assistant.message"), None)
        if reply and reply.get("engine", loader.catalog.defaults["engine"]) != name:
            session.feed.notify("info", f"From here on: {chosen['model']}")
    options = session.with_area(chosen)
    if sticky or not options.items() <= session.options.items():  # it reads the settings again
        session.configure(options, is_chosen=bool(sticky))
    if not item.compaction:
        session.hooks.before_turn()
    if item.command:
        from mendcode.daemon.named_prompts import expand

        session.turn_command = item.command[1]
        session.prepare()
        await expand(session, item, *item.command)
    await _run_engines(session)


async def _run_engines(session: Session) -> None:
    """The user, or a hook, may choose another engine's model in mid-turn."""
    workspace, loader = session.workspace, session.loader
    feature, engine = engine_for(loader, workspace)
    turn = RunningTurn(session, feature)
    for _ in range(_MAX_ENGINE_CHANGES):
        try:
            async with contextlib.nullcontext() if engine.announces_changes else session.hooks.around_change(None):
                return await engine.run(turn)
        except EngineChange as change:
            workspace = with_choice(loader, session.workspace, {"model": change.model})
            feature, engine = engine_for(loader, workspace)
            turn.hand_to(workspace.settings["engine"], feature)
    advice = workspace.advice.get("engineChanges", "Check the extensions that choose a model.")
    raise UserError(f"The turn changed engines {_MAX_ENGINE_CHANGES} times, and was stopped. {advice}")


def failure(services: Services, error: Exception) -> Event:
    if isinstance(error, UserError):
        return {"error": services.secrets.mask(str(error)), "errorKind": error.kind}
    _logger.error("a turn failed", exc_info=error)
    text = f"An internal error ended the turn: {error!r}. Details are in {services.data.logs}."
    return {"error": services.secrets.mask(text), "errorKind": "internal"}
