"""`mendcode mflow`."""

import shlex
from pathlib import Path
from typing import Any

from mendcode.api.client import CommandLine, UserError
from mendcode.features.mflow import words
from mendcode.system.errors import UsageError

_HOW_TO_JOIN = "Join one: mendcode mflow join ROOM"
_GOES_WITH = {"target": ("join", "release"), "relay": ("join",), "all": ("release",)}


def mflow(command: CommandLine) -> int:
    action = command.options.action or "status"
    for name, actions in _GOES_WITH.items():
        if getattr(command.options, name) and action not in actions:
            given = "A room or a file" if name == "target" else f"--{name}"
            raise UsageError(f"{given} goes with `mendcode mflow {'` or `'.join(actions)}`.")
    return {"status": _status, "join": _join, "leave": _leave, "release": _release, "serve": _serve}[action](command)


def _status(command: CommandLine) -> int:
    status: dict[str, Any] = {"room": None, "relay": None, "problem": None, "peers": [], "leases": []}
    if command.is_on("mflow"):
        status = command.call("mflow.status", **command.caller())
    rows = words.status_rows(status) if status["room"] else []
    text = "\n".join(f"{subject:<8}{text}" for subject, _, text in rows)
    command.report(status, text or f"{words.NO_ROOM} {words.WHAT_IT_DOES}\n{_HOW_TO_JOIN}")
    return 1 if status["problem"] else 0


def _join(command: CommandLine) -> int:
    options = command.options
    if not options.target:
        raise UsageError("Name the room, as in `mendcode mflow join shop`.")
    if not (was_on := command.is_on("mflow")):
        command.save(["tierOverrides", "mflow"], None)
        command.save(["mflowEnabled"], True)
    try:
        relay = {} if options.relay is None else {"relay": options.relay}
        status = command.call("mflow.join", **command.caller(), room=options.target, **relay)
    except UserError:
        if not was_on:
            command.save(["mflowEnabled"], None)
        raise
    command.report(status, words.joined(status))
    return 0


def _leave(command: CommandLine) -> int:
    result: dict[str, Any] = {"left": None, "isStillUsed": False}
    if command.is_on("mflow"):
        result = command.call("mflow.leave", **command.caller())
        if not result["isStillUsed"]:
            command.save(["mflowEnabled"], None)
    command.report(result, words.left(result))
    return 0


def _release(command: CommandLine) -> int:
    options = command.options
    if bool(options.target) == options.all:
        raise UsageError("Say `mendcode mflow release FILE`, or `mendcode mflow release --all`.")
    if not command.is_on("mflow"):
        raise UserError(f"{words.NO_ROOM} {_HOW_TO_JOIN}")
    which = {"all": True} if options.all else {"path": options.target}
    result = command.call("mflow.release", **command.caller(), **which)
    command.report(result, words.released(result))
    return 0


def _serve(command: CommandLine) -> int:
    from mendcode.features.mflow.relay import serve  # the other actions need no asyncio

    def announce(key_file: Path, port: int) -> None:
        join = f"mendcode mflow join ROOM --relay {shlex.quote(str(key_file))}"
        text = f"The Mflow relay is on 127.0.0.1:{port} until you stop it. In each daemon's project, run:\n  {join}"
        command.report({"relay": str(key_file), "port": port}, text)

    command.data.prepare()
    serve(command.data.root, announce)
    return 0
