"""Methods that read, follow, fork and delete sessions."""

from __future__ import annotations

import base64
import contextlib
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mendcode.daemon.peer import Peer
from mendcode.daemon.places import caller_of
from mendcode.daemon.sessions import work_of
from mendcode.protocol import methods
from mendcode.protocol.framing import Encoded
from mendcode.protocol.limits import MAX_PAGE_EVENTS
from mendcode.store.blobs import missing_blob
from mendcode.store.sessions import MAX_SEQ
from mendcode.system.errors import UsageError, UserError

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon

_DEFAULT_PAGE = 50
_DEFAULT_HITS = 50


def number(params: Mapping[str, Any], name: str, default: int, most: int = MAX_SEQ) -> int:
    if not 0 <= (value := params.get(name, default)) <= most:
        raise UsageError(f"`{name}` must be between 0 and {most}.")
    return int(value)


async def list_sessions(daemon: Daemon, peer: Peer, params: methods.List) -> list[dict[str, Any]]:
    limit, only = number(params, "limit", MAX_SEQ), params.get("only", "all")
    is_sifted = peer.guest and peer.guest.project
    records = daemon.services.store.sessions.newest(params.get("cwd"), None if is_sifted else limit, only)
    return [daemon.sessions.describe(record) for record in islice(filter(peer.sees, records), limit)]


async def list_workspaces(daemon: Daemon, peer: Peer, _params: methods.NoParams) -> list[dict[str, Any]]:
    used = daemon.services.store.sessions.directories()
    found = [{"cwd": cwd, "sessions": count, "updatedAt": updated} for cwd, count, updated in used]
    if peer.guest and all(each["cwd"] != str(peer.guest.directory) for each in found):
        found.append({"cwd": str(peer.guest.directory), "sessions": 0, "updatedAt": None})
    return [each for each in found if peer.covers(Path(str(each["cwd"])))]


async def get(daemon: Daemon, _peer: Peer, params: methods.OneSession) -> dict[str, Any]:
    record = daemon.services.store.sessions.find(params["session"])
    session = daemon.sessions.loaded.get(record.id)
    return daemon.sessions.describe(record) | {
        "requests": [*session.requests.pending(), *session.feed.relayed.values()] if session else [],
        "background": [work.label for work in work_of(session)] if session else [],
        "queued": list(session.inbox.queued.values()) if session else [],
        "turnStartedAt": session.turn_started_at if session and session.state != "idle" else None,
    }


async def children(daemon: Daemon, _peer: Peer, params: methods.OneSession) -> list[dict[str, Any]]:
    store, found = daemon.services.store, []
    for record in store.sessions.children(store.sessions.find(params["session"]).id):
        ends = store.events.page(store.sessions.spans(record.key), limit=1, newest=True, types=["turn.finished"])
        state = {"state": daemon.sessions.facts(record).state, "status": ends[0]["status"] if ends else None}
        found.append(daemon.sessions.describe(record) | state)
    return found


async def page(daemon: Daemon, _peer: Peer, params: methods.Page) -> Encoded:
    """With `after`, the events that follow it; otherwise the newest, or those just before `before`."""
    store = daemon.services.store
    record = store.sessions.find(params["session"])
    events = store.events.encoded_page(
        (store.sessions.whole_spans if params.get("undone") else store.sessions.spans)(record.key),
        after=number(params, "after", 0),
        before=number(params, "before", MAX_SEQ),
        limit=number(params, "limit", _DEFAULT_PAGE, MAX_PAGE_EVENTS),
        newest="after" not in params,
        types=params.get("types"),
    )
    return Encoded(f'{{"events":{events},"lastSeq":{record.last_seq}}}')


async def search(daemon: Daemon, peer: Peer, params: methods.Search) -> list[dict[str, Any]]:
    limit, cwd = number(params, "limit", _DEFAULT_HITS), params.get("cwd")
    hits = await daemon.sessions.search(
        params["query"], limit, lambda record: cwd in (None, record.cwd) and peer.sees(record), cwd
    )
    return [daemon.sessions.describe(record) | {"seq": seq, "snippet": snippet} for record, seq, snippet in hits]


async def subscribe(daemon: Daemon, peer: Peer, params: methods.Subscribe) -> dict[str, Any]:
    with daemon.sessions.using(params["session"]) as session:
        feed = session.feed
        followed, peer.followed_by_prompt = peer.followed_by_prompt, None
        if not (params.get("unlessFollowed") and followed == session.id):
            await feed.subscribe(peer, number(params, "after", feed.last_seq, feed.last_seq))
        if items := session.background.items():
            peer.notify("event", {"session": session.id, "type": "background.changed", "items": items})
        if session.family.errands:
            peer.notify("event", {"session": session.id, **session.family.progress()})
        if peer.is_gone:
            feed.subscribers.discard(peer)
        return {"session": session.id, "lastSeq": feed.last_seq, "state": session.state}


async def unsubscribe(daemon: Daemon, peer: Peer, params: methods.OneSession) -> dict[str, Any]:
    with daemon.sessions.using(params["session"]) as session:
        session.feed.subscribers.discard(peer)
    return {}


async def fork(daemon: Daemon, peer: Peer, params: methods.Fork) -> dict[str, Any]:
    parent = daemon.services.store.sessions.find(params["session"])
    at = number(params, "at", parent.last_seq, parent.last_seq)
    if not peer.sees(record := daemon.sessions.fork(parent, at)):
        await daemon.sessions.delete(record)
        raise UserError("At that point the session worked outside this client's project.")
    if peer.access == "remote" and record.options.get("permissionMode") == "full":  # it may have been left since
        daemon.sessions.load(record.id).configure({"permissionMode": parent.options.get("permissionMode")})
    return daemon.sessions.describe(daemon.sessions.records.find(record.id))


async def delete(daemon: Daemon, _peer: Peer, params: methods.InSession) -> dict[str, Any]:
    record = daemon.services.store.sessions.find(params["session"])
    if "environment" in params:  # so that the extensions which are on for this caller can remove their data
        with contextlib.suppress(UserError, OSError):
            daemon.services.workspace(Path(record.cwd), caller_of(params))
    await daemon.sessions.delete(record)
    return {"id": record.id, "deleted": True}


async def read_blob(daemon: Daemon, peer: Peer, params: methods.ReadBlob) -> dict[str, Any]:
    store, name = daemon.services.store, params["blob"]
    if peer.guest and peer.guest.project:
        holders = (record for use in store.blobs.first_uses(name) for record in store.sessions.sharing(*use))
        if not any(map(peer.sees, holders)):
            raise missing_blob(name)
    return {"data": base64.b64encode(store.blobs.get(name)).decode()}
