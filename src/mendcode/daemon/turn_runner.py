"""From a turn that has begun to its outcome: the settings, the hooks, the command and the engine."""

from __future__ import annotations

import contextlib
import logging
from typing import TYPE_CHECKING

import anyio

from mendcode.api.daemon import TurnPaused
from mendcode.daemon.inbox import Input
from mendcode.daemon.services import Services
from mendcode.daemon.turn import RunningTurn
from mendcode.protocol.events import Event
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.daemon.session import Session

# A prompt's model, effort and engine stay with the session. Its permission mode and tier end with its turn.
STICKY_FLAGS = ("engine", "model", "effort")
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
        return {"status": "failed", **failure(session.services, error)}
    finally:
        if session.turn_command:
            session.turn_command = None
            with contextlib.suppress(UserError):  # the next turn reports it
                session.prepare()


async def _run(session: Session, item: Input) -> None:
    session.prepare()
    await session.close_switched_off()
    workspace = session.workspace
    feature, engine = session.services.loader.find("engines", workspace.settings["engine"], workspace.features)
    sticky = {key: workspace.settings[key] for key in STICKY_FLAGS if key in session.caller.flags}
    chosen = session.with_area(sticky | {"model": engine.choose_model(workspace)})
    if sticky or not chosen.items() <= session.options.items():  # it reads the settings again
        session.configure(chosen)
    if not item.compaction:
        session.hooks.before_turn()
    async with contextlib.nullcontext() if engine.announces_changes else session.hooks.around_change(None):
        if item.command:
            from mendcode.daemon.named_prompts import expand

            session.turn_command = item.command[1]
            session.prepare()
            await expand(session, item, *item.command)
        await engine.run(RunningTurn(session, feature))


def failure(services: Services, error: Exception) -> Event:
    if isinstance(error, UserError):
        return {"error": services.secrets.mask(str(error)), "errorKind": error.kind}
    _logger.error("a turn failed", exc_info=error)
    text = f"An internal error ended the turn: {error!r}. Details are in {services.data.logs}."
    return {"error": services.secrets.mask(text), "errorKind": "internal"}
