"""A command that runs in a child session. The parent's model hears nothing of it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from mendcode.api.daemon.commands import Prompt
from mendcode.daemon import children
from mendcode.daemon.errands import Errand, caller_for
from mendcode.daemon.handlers import setup, turns
from mendcode.daemon.peer import Peer
from mendcode.daemon.places import Site
from mendcode.daemon.turn_runner import STICKY_FLAGS
from mendcode.protocol import methods
from mendcode.system.errors import UserError

if TYPE_CHECKING:
    from mendcode.daemon.server import Daemon

_OF_THE_PARENT = ("cwd", "options", "title")


async def start(
    daemon: Daemon, peer: Peer, site: Site, sent: dict[str, Any], name: str, prompt: Prompt
) -> dict[str, Any]:
    """Answers as `session.prompt` would in the child. A refused command leaves no session behind."""
    assert prompt.child
    sessions, workspace = daemon.sessions, site.workspace
    options = {**prompt.child.options, **({"model": prompt.model} if prompt.model else {})}
    brief = prompt.child._replace(title=sent["text"], options=options)
    children.options_of(workspace, brief)
    made = None if "session" in sent else await _new_parent(daemon, peer, sent)
    with sessions.using(made or sent["session"]) as parent:
        children.check_room(parent)
        if not parent.is_prepared:
            parent.adopt(site.caller, workspace)
        child = children.create(parent, workspace, brief)
        flags = caller_for(child, site.caller, workspace.settings["permissionMode"]).flags
        params = {key: value for key, value in sent.items() if key not in _OF_THE_PARENT}
        params |= {"session": child.id, "flags": flags, "environment": site.caller.environment}
        try:
            accepted = await turns.prompt(daemon, peer, cast("methods.Prompt", params), (name, prompt))
        except UserError:
            await sessions.delete(sessions.records.find(made or child.id))
            raise
        Errand(parent, child, None, is_users=True)
        return accepted | {"childOf": parent.id}


async def _new_parent(daemon: Daemon, peer: Peer, sent: dict[str, Any]) -> str:
    wanted = {key: value for key, value in sent.items() if key in methods.Create.__optional_keys__}
    # As a prompt's would, the flags that choose a model stay with the session.
    chosen = {key: value for key, value in sent.get("flags", {}).items() if key in STICKY_FLAGS}
    wanted = {"title": sent["text"], **wanted, "options": {**sent.get("options", {}), **chosen}}
    return str((await setup.create(daemon, peer, cast("methods.Create", wanted)))["id"])
