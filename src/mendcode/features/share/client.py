"""/share and /unshare."""

import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from mendcode.api.client import UserError
from mendcode.api.client.dialogs import Picker
from mendcode.api.client.terminal import Terminal, in_session
from mendcode.api.ui.slots import Choice
from mendcode.features.share import preview_page, wording
from mendcode.features.share.contract import KINDS, LIST, PLAN, PREVIEW, PUBLISH, Plan, Preview, Share
from mendcode.system.errors import UsageError

_USAGE = "Say /share, /share sync, or /share create [file [PATH] | link | gist] [--tools] [--last N]."
_OPTION = re.compile(r"(?<!\S)--(?:tools|last[ =]+([0-9]{1,9}))(?!\S)")
_DESTINATIONS = {
    "file": ("A file", "in this folder"),
    "link": ("A link", "on your own web console"),
    "gist": ("A secret gist", "on GitHub, for anybody with the link"),
}


async def share(terminal: Terminal, arguments: str) -> None:
    if not (session := terminal.chat.id):
        raise UserError("This session has no messages yet.")
    place = in_session(terminal, session)  # the user may open another while the page is made
    if arguments.lower() == "sync":
        await _sync(terminal, place, await _shares(terminal, session))
        return
    where, choices = _parsed(terminal, arguments)
    if not where:
        earlier = [] if arguments else await _shares(terminal, session)
        if not (picked := await terminal.screen.pick(_destinations(earlier))):
            return
        action, subject = picked.value
        if action == "copy":
            await terminal.screen.copy(subject, "the link")
            return
        if action == "sync":
            await _sync(terminal, place, [subject])
            return
        where = {"to": subject}
    said = await _offer(terminal, place, where, choices)
    terminal.screen.notify(said or wording.CANCELLED, "success" if said else "info")


async def unshare(terminal: Terminal, arguments: str) -> None:
    if arguments:
        raise UsageError("/unshare takes no arguments. It asks what to withdraw.")
    listed: list[Share] = await terminal.chat.call(LIST)
    own = [each for each in listed if each["session"] == terminal.chat.id]
    choices = [Choice("All of this session's shares", own)] * (len(own) > 1)
    choices += [Choice(f"The {each['to']}", [each], wording.location(each)) for each in own]
    choices += [
        Choice(each["title"], [each], wording.location(each), group="Of deleted sessions")
        for each in listed
        if each["isSessionDeleted"]
    ]
    if not choices:
        raise UserError("Nothing of this session is shared. `mendcode share list` shows the other sessions' shares.")
    about = "It is deleted. Copies that readers have made stay with them."
    if not (picked := await terminal.screen.pick(Picker("Withdraw", choices, about, query=None))):
        return

    async def withdraw(each: Share) -> str:
        method, params = wording.removal_of(each)
        return str((await terminal.daemon.call(method, **terminal.chat.place() | params))["text"])

    await _for_each(terminal, picked.value, withdraw, "is still shared")


def _parsed(terminal: Terminal, arguments: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Where to, and what to show. A path may have spaces, and needs no quotes."""
    choices: dict[str, Any] = {}
    for option in _OPTION.finditer(arguments):
        choices |= {"last": int(option[1])} if option[1] else {"tools": True}
    rest = re.sub(r"(?i)^create(?!\S)", "", _OPTION.sub("", arguments).strip()).strip()
    to, _, path = rest.partition(" ")
    to, path = to.lower(), path.strip()
    if (to and to not in KINDS) or (path and to != "file") or re.search(r"(?<!\S)--", path):
        raise UsageError(_USAGE)
    if not path:
        return {"to": to} if to else {}, choices
    path = path[1:-1] if len(path) > 1 and path[0] == path[-1] in "'\"" else path
    is_at_home = path == "~" or path.startswith("~/")
    home = terminal.environment.get("HOME") or Path.home()
    full = Path(home, path[2:]) if is_at_home else terminal.chat.directory / path
    return {"to": to, "path": str(full) + "/" * path.endswith("/")}, choices


async def _shares(terminal: Terminal, session: str) -> list[Share]:
    return [each for each in await terminal.chat.call(LIST) if each["session"] == session]


def _destinations(earlier: list[Share]) -> Picker:
    taken = {each["to"] for each in earlier} - {"file"}
    choices = [Choice(f"Update the {each['to']}", ("sync", each), wording.location(each)) for each in earlier]
    choices += [
        Choice(f"Copy the {each['to']}'s address", ("copy", each["location"]))
        for each in earlier
        if each["to"] != "file" and each["location"]
    ]
    choices += [
        Choice(label, ("create", to), detail) for to, (label, detail) in _DESTINATIONS.items() if to not in taken
    ]
    return Picker("Share this session", choices, "You see the redacted page before anything leaves.", query=None)


async def _sync(terminal: Terminal, place: dict[str, Any], shares: list[Share]) -> None:
    if not shares:
        raise UserError("Nothing of this session is shared yet. /share create makes a file, a link or a gist.")

    async def update(each: Share) -> str:
        said = await _offer(terminal, place, wording.destination_of(each), {"share": each["id"]})
        return said or f"The {each['to']} was left as it is."

    await _for_each(terminal, shares, update, "was not updated")


async def _for_each(
    terminal: Terminal, shares: list[Share], act: Callable[[Share], Awaitable[str]], failure: str
) -> None:
    """One failure stops no other. All is told at once, since a notice replaces the one before it."""
    done, failed = list[str](), list[str]()
    for each in shares:
        try:
            done.append(await act(each))
        except UserError as error:
            failed.append(f"{wording.location(each)} {failure}. {error}")
    terminal.screen.notify("\n".join(failed + done), "error" if failed else "success")


async def _offer(
    terminal: Terminal, place: dict[str, Any], where: dict[str, Any], choices: dict[str, Any]
) -> str | None:
    """What was done, or None if the user declined."""
    screen, call = terminal.screen, terminal.daemon.call
    if where["to"] == "link" and not await _has_console(terminal, place):
        return None

    async def prepare() -> tuple[Preview, Plan]:
        preview = await call(PREVIEW, **place, **choices)
        return preview, await call(PLAN, **place, **where, digest=preview["digest"])

    answer = preview_page.OTHER_TOOLS
    while answer == preview_page.OTHER_TOOLS:
        if not (prepared := await preview_page.when_made(screen, prepare())):
            return None
        preview, plan = prepared
        if plan["isCurrent"] and list(choices) == ["share"]:
            return f"The {plan['to']} is up to date."
        answer = await preview_page.ask(screen, preview, plan)
        choices = choices | {"tools": not preview["tools"]}
    if answer != preview_page.AGREED:
        return None
    if plan["to"] == "gist":
        screen.notify("Uploading…")
    made: Share = await call(PUBLISH, **place, plan=plan["plan"])
    if plan["isNew"] and plan["to"] != "file":
        await screen.copy(wording.location(made), "the link")
    return wording.done(plan, made)


async def _has_console(terminal: Terminal, place: dict[str, Any]) -> bool:
    if (await terminal.daemon.call("web.status", **place))["url"]:
        return True
    choices = [Choice("Start it", True), Choice("Cancel", False)]
    picked = await terminal.screen.pick(Picker("Share a link", choices, wording.START_CONSOLE, query=None))
    if not (picked and picked.value):
        return False
    started = await terminal.daemon.call("web.start", **place)
    if started["password"]:  # a notice would be gone before it was read
        said = wording.console_started(started)
        await terminal.screen.pick(Picker("The console is running", [Choice("Go on to the preview")], said, query=None))
    return True
