"""Methods that start, steer and stop work."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from mendcode.api.daemon import Effects, Workspace
from mendcode.api.daemon.commands import Prompt
from mendcode.daemon import attachments
from mendcode.daemon.handlers.setup import title_of
from mendcode.daemon.inbox import Input
from mendcode.daemon.peer import Peer
from mendcode.daemon.permissions import decide
from mendcode.daemon.places import Site
from mendcode.daemon.rules import Rules
from mendcode.daemon.session import Session
from mendcode.loader.tiers import offers
from mendcode.protocol import methods
from mendcode.protocol.rpc import StoppingError
from mendcode.system.errors import NotFoundError, UsageError, UserError
from mendcode.system.mentioned import without_lines

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon


async def prompt(
    daemon: Daemon, peer: Peer, params: methods.Prompt, command: tuple[str, Prompt] | None = None
) -> dict[str, Any]:
    """Everything that can be checked is checked first, so that a refused prompt leaves no trace."""
    services = daemon.services
    if "session" in params and ("options" in params or "title" in params):
        raise UsageError("`options` and `title` are for a new session. Use session.configure or session.rename.")
    accepted = await attachments.accept(params["text"], params.get("attachments", []))
    services.vault.contents()  # nothing may be sent that could not be masked
    if daemon.is_stopping:
        raise StoppingError
    known = daemon.sessions.named_in(params)
    if known and not known.directory.is_dir():
        raise UserError(
            f"The session's directory, {known.directory}, no longer exists. Restore it, leave it with /cd, "
            "or start a new session."
        )
    site = Site(services, params, known)
    caller, workspace, warnings, directory = site.caller, site.workspace, site.warnings, site.workspace.directory
    if known and params.get("cwd", str(directory)) != str(directory):
        warnings.append(f"This session works in {directory}, whatever directory is given.")
    if (
        known
        and caller.headless
        and known.options.get("permissionMode") == "full"
        and "permissionMode" not in caller.flags
    ):
        warnings.append("This session was set to the permission mode full, so nothing asks.")
    if not known:
        found = offers(site.loader.catalog, workspace.settings, workspace.project)
        first = "" if workspace.is_trusted else "mendcode trust, then "
        warnings += [f"{text} To use them: {first}mendcode tier {feature} on" for feature, text in found.items()]
    site.engine()[1].choose_model(workspace)

    with daemon.sessions.using((known or services.store.sessions.create(str(directory), "")).id) as session:
        after = session.feed.last_seq
        try:
            if not known:
                session.configure(site.options)
            if title := title_of(params):
                session.feed.append({"type": "session.renamed", "title": title})
            if session.state == "idle":
                session.adopt(caller, workspace)
            text = await session.hooks.prompt(session.capture_keys(params["text"]), workspace, peer)
            if text is None:
                return _accepted(session, after, warnings) | {"input": None, "queued": False}
            if params.get("follow") and not peer.is_gone:
                await session.feed.subscribe(peer, after, for_next_turn=True)
                peer.followed_by_prompt = session.id
            if daemon.is_stopping:
                raise StoppingError
            # A message that asks for another permission mode cannot have it inside the running turn.
            has_same_mode = caller.flags.get("permissionMode", session.mode).lower() == session.mode
            steers = params.get("delivery") == "steer" and has_same_mode
            accepted = [
                attachments.masked(*each, session.hidden.mask())
                for given, each in zip(params.get("attachments", []), accepted, strict=True)
                if not given.get("isMention") or _may_mention(session, peer, workspace, given["name"])
            ]
            entries, blobs = [entry for entry, _ in accepted], [blob for _, blob in accepted]
            tied_to = peer if params.get("tied") else None
            item = Input(text, caller, steers, entries, blobs, tied_to=tied_to, command=command)
            if item.tied_to and peer.is_gone:
                raise UserError("The client has gone.")
            queued = session.submit(item)
        except UserError:
            if not known:
                await daemon.sessions.delete(services.store.sessions.find(session.id))
            raise
        return _accepted(session, after, warnings) | {"input": item.id, "queued": queued}


def _accepted(session: Session, after: int, warnings: list[str]) -> dict[str, Any]:
    title = session.services.store.sessions.find(session.id).title
    return {"session": session.id, "title": title, "after": after, "warnings": warnings}


def _may_mention(session: Session, peer: Peer, workspace: Workspace, name: str) -> bool:
    """A repository's link can make a harmless name lead anywhere, so a mention passes the same gate as a read."""
    if peer.guest:
        from mendcode.daemon.guests import closed_mentions

        if warning := closed_mentions([name], workspace):
            session.feed.notify("warning", warning)
            return False
    paths = tuple(map(workspace.resolve, dict.fromkeys([name, without_lines(name)])))
    decision = decide("read", Effects(reads=paths), workspace, Rules(workspace), session.scratch)
    if decision.verdict != "allow":
        may_ask = " The agent can ask to read it." * (decision.verdict == "ask")
        session.feed.notify("warning", f"@{name} was not attached, because {decision.reason}.{may_ask}")
    return decision.verdict == "allow"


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
    was_held = "input" not in params and session.hooks.withdraw()
    return {"interrupted": session.cancel(clear_queue=params.get("clearQueue", False)) or was_held}


async def withdraw(daemon: Daemon, peer: Peer, _params: methods.NoParams) -> dict[str, Any]:
    """Until a prompt is accepted its sender has no id to interrupt, and perhaps no session."""
    return {"withdrawn": sum(session.hooks.withdraw(peer) for session in daemon.sessions.loaded.values())}


async def answer(daemon: Daemon, peer: Peer, params: methods.Answer) -> dict[str, Any]:
    given = {key: value for key, value in params.items() if key in ("choice", "text")}
    session = daemon.sessions.load(params["session"])
    if relayed := session.feed.relayed.get(params["request"]):
        session = daemon.sessions.load(relayed["from"]["session"])
    for request in session.requests.pending():
        if peer.guest and request["request"] == params["request"]:
            peer.guest.check_answer(request, given)
    if "text" in params and session.requests.pending():
        given["text"] = session.capture_keys(params["text"])
    session.requests.answer(params["request"], given)
    return {}


async def list_background(daemon: Daemon, _peer: Peer, params: methods.OneSession) -> list[dict[str, Any]]:
    session = daemon.sessions.loaded.get(daemon.services.store.sessions.find(params["session"]).id)
    return session.background.items() if session else []


async def stop_background(daemon: Daemon, _peer: Peer, params: methods.StopWork) -> dict[str, Any]:
    return {"stopped": await daemon.sessions.load(params["session"]).background.stop(params.get("id"))}
