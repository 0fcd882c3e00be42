"""Every method of the kernel, with who may call it. `daemon.guests` limits what a remote client may say to one."""

import functools

from mendcode.api.daemon.registry import deferred
from mendcode.daemon.dispatch import Route
from mendcode.daemon.handlers import control, history, setup, shelves, turns, warm
from mendcode.protocol import methods

_later = functools.partial(deferred, __package__)  # for what an ordinary turn never calls

ROUTES = {
    # These four keep their shape in every protocol version, so that any client can replace an old daemon.
    "hello": Route(methods.Hello, control.hello, "read-only", needs_hello=False),
    "daemon.status": Route(methods.NoParams, control.status, "local", needs_hello=False),
    "daemon.stop": Route(methods.Stop, control.stop, "local", mutates=True, needs_hello=False),
    "daemon.handover": Route(methods.Handover, control.hand_over, "local", mutates=True, needs_hello=False),
    "daemon.keep": Route(methods.NoParams, control.keep, "local", mutates=True),
    "daemon.doctor": Route(methods.Caller, _later("doctor:examine"), "local"),
    "daemon.storage": Route(methods.NoParams, control.storage, "local"),
    "settings.reload": Route(methods.NoParams, control.reload_settings, "local", mutates=True),
    "session.list": Route(methods.List, history.list_sessions, "read-only"),
    "session.get": Route(methods.OneSession, history.get, "read-only"),
    "session.children": Route(methods.OneSession, history.children, "read-only"),
    "session.events": Route(methods.Page, history.page, "read-only"),
    "session.search": Route(methods.Search, history.search, "read-only"),
    "session.subscribe": Route(methods.Subscribe, history.subscribe, "read-only"),
    "session.unsubscribe": Route(methods.OneSession, history.unsubscribe, "read-only"),
    "session.fork": Route(methods.Fork, history.fork, "remote", mutates=True),
    "session.delete": Route(methods.InSession, history.delete, "admin", mutates=True),
    "session.rename": Route(methods.Rename, setup.rename, "remote", mutates=True),
    "background.list": Route(methods.OneSession, turns.list_background, "read-only"),
    "background.stop": Route(methods.StopWork, turns.stop_background, "remote", mutates=True),
    "blob.read": Route(methods.ReadBlob, history.read_blob, "read-only"),
    "workspace.list": Route(methods.NoParams, history.list_workspaces, "read-only"),
    "session.create": Route(methods.Create, setup.create, "remote", mutates=True),
    "session.configure": Route(methods.Configure, setup.configure, "remote", mutates=True),
    "session.move": Route(methods.Move, setup.move, "local", mutates=True),
    "workspace.describe": Route(methods.Place, setup.describe, "read-only"),
    "workspace.warm": Route(methods.Place, warm.warm, "remote"),
    "engines.list": Route(methods.Place, _later("engines:list_engines"), "remote"),
    "engines.models": Route(methods.OneEngine, _later("engines:models"), "remote"),
    "engines.probe": Route(methods.ProbeEngine, _later("engines:probe"), "local"),
    "shelf.list": Route(methods.ListShelf, shelves.list_entries, "local"),
    "shelf.add": Route(methods.AddToShelf, shelves.add, "local", mutates=True),
    "shelf.remove": Route(methods.RemoveFromShelf, shelves.remove, "local", mutates=True),
    "trust.status": Route(methods.Caller, _later("trust:status"), "local"),
    "trust.grant": Route(methods.Trust, _later("trust:grant"), "local", mutates=True),
    "trust.revoke": Route(methods.Caller, _later("trust:revoke"), "local", mutates=True),
    "permissions.list": Route(methods.Place, _later("rules:list_rules"), "local"),
    "permissions.add": Route(methods.AddRule, _later("rules:add"), "local", mutates=True),
    "permissions.remove": Route(methods.RemoveRule, _later("rules:remove"), "local", mutates=True),
    "permissions.explain": Route(methods.Explain, _later("rules:explain"), "local"),
    "privacy.status": Route(methods.NoParams, control.privacy_status, "local"),
    "privacy.set": Route(methods.Privacy, control.switch_privacy, "local", mutates=True),
    "env.list": Route(methods.Place, _later("variables:list_names"), "local"),
    # A receipt holds a hash of the parameters, against which a value could be guessed.
    "env.set": Route(methods.SetVariables, _later("variables:store"), "local", mutates=True, keeps_receipts=False),
    "env.remove": Route(methods.RemoveVariable, _later("variables:remove"), "local", mutates=True),
    "session.prompt": Route(methods.Prompt, turns.prompt, "remote", mutates=True),
    "commands.list": Route(methods.Place, _later("commands:list_commands"), "read-only"),
    "commands.discover": Route(methods.Place, _later("commands:discover"), "remote"),
    "commands.expand": Route(methods.Expand, _later("commands:expand"), "remote"),
    "commands.execute": Route(methods.Execute, _later("commands:execute"), "remote", mutates=True),
    "session.compact": Route(methods.Compact, _later("context:compact"), "remote", mutates=True),
    "session.context": Route(methods.InSession, _later("context:contents"), "remote"),
    "usage.report": Route(methods.UsageReport, _later("usage:report"), "local"),
    "limits.list": Route(methods.NoParams, _later("usage:limits"), "remote"),
    "session.dequeue": Route(methods.Dequeue, turns.dequeue, "remote", mutates=True),
    "session.withdraw": Route(methods.NoParams, turns.withdraw, "remote", mutates=True),
    "session.interrupt": Route(methods.Interrupt, turns.interrupt, "remote", mutates=True),
    "request.answer": Route(methods.Answer, turns.answer, "remote", mutates=True),
}
