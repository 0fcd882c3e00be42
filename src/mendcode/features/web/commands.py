"""`mendcode web`."""

import os
from typing import Any

from mendcode.api.client import CommandLine, UserError
from mendcode.system.desktop import open_secret_link
from mendcode.system.errors import UsageError
from mendcode.system.text import counted

_OPTIONS = {name: name for name in ("host", "port", "cert", "key", "insecure", "url")}
_OPTIONS |= {"allow_admin": "allowAdmin", "no_console": "noConsole"}
_SHOWN_ONCE = "It is shown only now. `mendcode web password` makes a new one."


def web(command: CommandLine) -> int:
    options, action = command.options, command.options.action or "start"
    given = {name: value for name in (*_OPTIONS, "open") if (value := getattr(options, name)) is not None}
    given = {name: value for name, value in given.items() if value is not False}
    if action != "start":
        if given:
            raise UsageError(f"--{min(given).replace('_', '-')} goes with `mendcode web start`.")
        return {"stop": _stop, "status": _status, "password": _password}[action](command)
    if options.isolated:
        raise UsageError("--isolated ends with its command, so nothing would be left to serve.")
    if given.pop("open", False) and options.no_console:
        raise UsageError("--open needs the console. Leave out --no-console.")
    paths = {name: os.path.abspath(given[name]) for name in ("cert", "key") if name in given}
    return _start(command, {_OPTIONS[name]: value for name, value in (given | paths).items()})


def _start(command: CommandLine, listening: dict[str, Any]) -> int:
    channel = command.connect(may_start=True)  # not one that this command hosts, which would end with it
    place = command.caller()
    started = channel.call("web.start", {**place, **({"listening": listening} if listening else {})})
    ticket = channel.call("web.ticket", place) if command.options.open else None
    problem = channel.call("workspace.describe", place)["problem"]
    channel.close()
    lines = [_summary(started, "already " * started["wasRunning"])]
    if started["password"]:
        lines += ["", f"  Password  {started['password']}", f"  {_SHOWN_ONCE}", ""]
    elif not started["listening"].get("noConsole") and not ticket:
        lines.append("Log in with your password, or with `mendcode web --open`.")
    if ticket:
        was_opened = open_secret_link(ticket["link"], command.data.root, command.environment)
        lead = "If no browser opens" if was_opened else "There is no browser to open here. Instead"
        lines += [f"{lead}, this link logs you in once, within five minutes:", f"  {ticket['link']}"]
    lines.append("It runs in the daemon, after restarts too, until `mendcode web stop`.")
    command.report(started | {"link": ticket and ticket["link"]}, "\n".join(lines))
    if problem:
        command.tell(f"warning: {problem}\nNew sessions use this shell's variables: after setting one, run this again.")
    if started["listening"].get("insecure") and not started["isLoopback"] and started["url"].startswith("http:"):
        command.tell("warning: This is plain HTTP. Anybody on the network can read the password and your sessions.")
    return 0


def _summary(status: dict[str, Any], already: str = "") -> str:
    what = "The listener for remote terminals" if status["listening"].get("noConsole") else "The web console"
    reach = "for this machine only" if status["isLoopback"] else "open to other machines"
    admins = "; any password login may change what this one runs" * status["listening"].get("allowAdmin", False)
    return f"{what} is {already}at {status['url']} ({reach}{admins})."


def _status(command: CommandLine) -> int:
    status = command.call("web.status", **command.caller())
    if not status["url"]:
        command.report(status, "The web console is not running. Start it: mendcode web")
        return 1
    command.report(status, f"{_summary(status)} It has {counted(status['connections'], 'connection')}.")
    return 0


def _stop(command: CommandLine) -> int:
    result = command.call("web.stop", **command.caller())
    command.report(result, "The web console has stopped." if result["wasRunning"] else "It is off, and stays off.")
    return 0


def _password(command: CommandLine) -> int:
    if not command.confirm(
        "Make a new password, and sign out every browser, and every terminal that used the old one?"
    ):
        raise UserError("The password was left as it is.")
    result = command.call("web.newPassword", **command.caller())
    command.report(result, result["password"])
    if command.options.format == "text":
        left = " Tokens from `token create` still work; see `mendcode token list`." * bool(result["tokens"])
        command.tell(f"Ended {counted(result['revoked'], 'sign-in')}.{left}")
    return 0
