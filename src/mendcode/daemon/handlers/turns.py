"""Methods that start, steer and stop work."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mendcode.daemon import attachments
from mendcode.daemon.inbox import Caller, Input
from mendcode.daemon.peer import Peer
from mendcode.loader.schema import check_flags
from mendcode.protocol import methods
from mendcode.system.errors import NotFoundError, UsageError, UserError
from mendcode.system.paths import working_directory
from mendcode.system.text import one_line

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon


def directory_of(params: Mapping[str, Any]) -> Path:
    if not os.path.isabs(params.get("cwd", "")):
        raise UsageError("`cwd` must be given, as an absolute path.")
    return working_directory(params["cwd"])


def caller_of(params: Mapping[str, Any], last: Caller | None = None) -> Caller:
    last = last or Caller(os.environ, {})
    environment, umask = params.get("environment", last.environment), params.get("umask", last.umask)
    if any("=" in name or "\0" in name + value for name, value in environment.items()):
        raise UsageError("`environment` has a name with = in it, or a NUL character.")
    return Caller(environment, params.get("flags", {}), params.get("headless", False), umask & 0o777)


async def create(daemon: Daemon, _peer: Peer, params: methods.Create) -> dict[str, Any]:
    records = daemon.services.store.sessions
    options = check_flags(daemon.services.loader.catalog.schema, params.get("options", {}))
    caller = caller_of(params)
    record = records.create(str(directory_of(params)), one_line(params.get("title", ""), 200))
    session = daemon.sessions.load(record.id)
    session.caller = caller
    session.configure(options)
    return daemon.sessions.describe(records.find(record.id))


async def configure(daemon: Daemon, _peer: Peer, params: methods.Configure) -> dict[str, Any]:
    session = daemon.sessions.load(params["session"])
    session.configure(check_flags(daemon.services.loader.catalog.schema, params["options"]))
    return daemon.sessions.describe(daemon.services.store.sessions.find(session.id))


async def prompt(daemon: Daemon, _peer: Peer, params: methods.Prompt) -> dict[str, Any]:
    """Everything that can be checked is checked first, so that a refused prompt leaves no trace."""
    services = daemon.services
    accepted = await attachments.accept(params["text"], params.get("attachments", []))
    if daemon.is_stopping:
        raise UserError("The daemon is stopping. Try again.")
    known = daemon.sessions.load(params["session"]) if "session" in params else None
    directory = known.directory if known else directory_of(params)
    if not directory.is_dir():
        raise UserError(f"The session's directory, {directory}, no longer exists. Restore it, or start a new session.")
    caller = caller_of(params, known.caller if known else None)
    workspace, warnings = services.workspace(directory, caller, known.options if known else None)
    if known and params.get("cwd", str(directory)) != str(directory):
        warnings.append(f"This session works in {directory}, whatever directory is given.")
    if (
        known
        and caller.headless
        and known.options.get("permissionMode") == "full"
        and "permissionMode" not in caller.flags
    ):
        warnings.append("This session was set to the permission mode full, so nothing asks.")
    services.loader.find("engines", workspace.settings["engine"], workspace.features)[1].choose_model(workspace)

    with daemon.sessions.using((known or services.store.sessions.create(str(directory), "")).id) as session:
        after = session.feed.last_seq
        try:
            if session.state == "idle":
                session.adopt(caller, workspace)
            text = await session.hooks.prompt(params["text"], workspace.features)
            if text is None:
                return {"session": session.id, "input": None, "after": after, "queued": False, "warnings": warnings}
            # A message that asks for another permission mode cannot have it inside the running turn.
            has_same_mode = caller.flags.get("permissionMode", session.mode).lower() == session.mode
            steers = params.get("delivery") == "steer" and has_same_mode
            item = Input(text, caller, steers, [entry for entry, _ in accepted], [blob for _, blob in accepted])
            queued = session.submit(item)
        except UserError:
            if not known:
                await daemon.sessions.delete(services.store.sessions.find(session.id))
            raise
        return {"session": session.id, "input": item.id, "after": after, "queued": queued, "warnings": warnings}


async def dequeue(daemon: Daemon, _peer: Peer, params: methods.Dequeue) -> dict[str, Any]:
    session = daemon.sessions.load(params["session"])
    for item in session.inbox.waiting():
        if item.id == params["input"]:
            session.drop(item)
            return {"text": item.text}
    raise NotFoundError("That message is no longer waiting.")


async def interrupt(daemon: Daemon, _peer: Peer, params: methods.Interrupt) -> dict[str, Any]:
    session = daemon.sessions.load(params["session"])
    if "input" in params:  # only the caller's own message, never a later turn of somebody else's
        for item in session.inbox.waiting():
            if item.id == params["input"]:
                session.drop(item)
        if params["input"] not in session.turn_inputs:
            return {"interrupted": False}
    return {"interrupted": session.interrupt(clear_queue=params.get("clearQueue", False))}


async def answer(daemon: Daemon, _peer: Peer, params: methods.Answer) -> dict[str, Any]:
    given = {key: value for key, value in params.items() if key in ("choice", "text")}
    daemon.sessions.load(params["session"]).requests.answer(params["request"], given)
    return {}
