"""`mendcode session …`. Each gathers its data and lets go of the daemon before it prints."""

from __future__ import annotations

import base64
import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from mendcode.api.client import transcript
from mendcode.cli.invocation import Invocation
from mendcode.cli.modes import open_daemon
from mendcode.client.methods import SessionInfo
from mendcode.system.files import replace_file
from mendcode.system.text import one_line

if TYPE_CHECKING:
    from mendcode.protocol import methods


def list_sessions(invocation: Invocation) -> int:
    with open_daemon(invocation, "private") as client:
        sessions = client.sessions({**_filters(invocation), "only": "all"})
    invocation.report(sessions, "\n".join(map(_row, sessions)) or "No sessions.")
    return 0


def search(invocation: Invocation) -> int:
    with open_daemon(invocation, "private") as client:
        hits = client.search({**_filters(invocation), "query": " ".join(invocation.options.words)})
    invocation.report(hits, "\n".join(f"{_row(hit)}\n    {hit['snippet']}" for hit in hits) or "Nothing found.")
    return 0


def show(invocation: Invocation) -> int:
    with open_daemon(invocation, "private") as client:
        session = client.session(invocation.options.id)
        events = list(client.history(session["id"]))
    facts = [
        session["model"],
        session.get("permissionMode") and f"{session['permissionMode']} mode",
        session.get("childOf") and f"child of {session['childOf']}",
        session["parent"] and f"fork of {session['parent']}",
        *session["background"],
    ]
    head = [_row(session), " · ".join(filter(None, facts))]
    invocation.report(session | {"events": events}, "\n".join([*head, *transcript.plain(events)]))
    return 0


def export(invocation: Invocation) -> int:
    with open_daemon(invocation, "private") as client:
        session = client.session(invocation.options.id)
        events = list(client.history(session["id"]))
        names = transcript.blob_names(events) if invocation.wants_json else []
        blobs = {name: base64.b64encode(client.blob(name)).decode() for name in names}
    data, output = transcript.export(invocation.options.format, session, events, blobs), invocation.options.output
    if not output:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    elif (path := Path(os.path.expanduser(output))).exists() and not path.is_file():
        path.write_bytes(data)  # a pipe or a device
    else:
        replace_file(path, data, 0o600)
        invocation.tell(f"Wrote {output}")
    return 0


def fork(invocation: Invocation) -> int:
    params: methods.Fork = {"session": invocation.options.id}
    if invocation.options.at is not None:
        params["at"] = invocation.options.at
    with open_daemon(invocation, "private") as client:
        session = client.fork(params, invocation.options.request_id)
        if options := {key: value for key, value in invocation.flags.items() if key in ("model", "effort")}:
            session = client.connection.call("session.configure", {"session": session["id"], "options": options})
    invocation.report(session, session["id"])
    return 0


def interrupt(invocation: Invocation) -> int:
    with open_daemon(invocation, "private") as client:
        stopped = client.interrupt({"session": invocation.options.id, "clearQueue": True})
    invocation.report({"interrupted": stopped}, "Interrupted." if stopped else "No turn was running.")
    return 0


def delete(invocation: Invocation) -> int:
    if invocation.can_ask and not invocation.options.yes:
        with open_daemon(invocation, "private") as client:
            session = client.session(invocation.options.id)
        if not invocation.confirm(f"{_row(session)}\nDelete this session for good?"):
            invocation.tell("Nothing was deleted.")
            return 1
    with open_daemon(invocation, "private") as client:
        result = client.delete(
            {"session": invocation.options.id, "environment": dict(invocation.environment), "flags": invocation.flags},
            invocation.options.request_id,
        )
    invocation.report(result, f"Deleted {result['id']}.")
    return 0


def _filters(invocation: Invocation) -> methods.Some:
    filters: methods.Some = {"cwd": str(invocation.directory)} if invocation.options.here else {}
    if invocation.options.limit is not None:
        filters["limit"] = invocation.options.limit
    return filters


def _row(session: SessionInfo) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(session["updatedAt"] / 1000))
    state = "" if session["state"] == "idle" else f"[{session['state']}] "
    marks = "↳ " * ("childOf" in session) + "★ " * ("pinned" in session) + "[settled] " * ("settled" in session)
    title = marks + one_line(session["title"] or "(untitled)", 50)
    return f"{session['id']}  {when}  {state}{title}  ({one_line(session['cwd'], 200)})"
