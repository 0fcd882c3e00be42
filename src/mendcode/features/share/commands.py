"""`mendcode share`."""

import os
import time
from collections.abc import Sequence
from typing import Any

from mendcode.api.client import CommandLine, UserError
from mendcode.api.client.command_line import Channel
from mendcode.features.share import wording
from mendcode.features.share.contract import KINDS, LIST, PLAN, PREVIEW, PUBLISH, Kind, Plan, Preview, Share
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.text import counted, one_line


def preview(command: CommandLine) -> int:
    with command.calling(is_long=True) as channel:
        shown: Preview = channel.call(PREVIEW, _in_session(command, channel) | _choices(command))
    command.report(shown, shown["text"])
    command.tell(f"\n{_account(shown)}\nDigest: {shown['digest']}")
    return 0


def create(command: CommandLine) -> int:
    options, (to, *others) = command.options, _kinds(command) or ["file"]
    if others:
        raise UsageError("Give one of --file, --link and --gist.")
    where: dict[str, Any] = {"to": to}
    if to == "file":
        where["path"] = os.path.join(command.caller()["cwd"], options.file or "")
    elif to == "link":
        _offer_console(command)
    with command.calling(is_long=True) as channel:
        place = _in_session(command, channel)
        shown: Preview = channel.call(PREVIEW, place | _choices(command))
        if options.expect not in (None, shown["digest"]):
            raise UserError("The page no longer has that digest. Nothing was shared. Preview it again.")
        plan: Plan = channel.call(PLAN, place | where | {"digest": shown["digest"]})
        share = _publish(command, channel, place, shown, plan)
    command.report(share, wording.location(share))
    return 0


def sync(command: CommandLine) -> int:
    results, status, kinds = list[dict[str, Any]](), 0, _kinds(command)
    with command.calling(is_long=True) as channel:
        place = _in_session(command, channel)
        shares = _of_session(channel.call(LIST, command.caller()), place["session"], kinds)
        if not (kinds or _asks(command)):
            shares = _files_only(command, shares)
        for share in shares:
            try:
                results.append(_sync(command, channel, place, share))
            except UserError as error:
                command.tell(f"error: {wording.location(share)} was not updated. {error}")
                results.append({**share, "outcome": "failed", "error": str(error)})
                status = 1
    said = {"updated": "Updated {}", "current": "{} is up to date."}
    lines = [said[each["outcome"]].format(each["location"]) for each in results if each["outcome"] in said]
    command.report(results, "\n".join(lines))
    return status


def listing(command: CommandLine) -> int:
    shares: list[Share] = command.call(LIST, **command.caller())
    shares = [each for each in shares if each["session"].startswith(command.options.session or "")]
    command.report(shares, "\n".join(map(_row, shares)) or "Nothing is shared.")
    return 0


def remove(command: CommandLine) -> int:
    options, results, status = command.options, list[dict[str, Any]](), 0
    with command.calling(is_long=True) as channel:
        shares = _to_remove(command, channel)
        if options.forget and any(each["to"] == "link" for each in shares):
            raise UsageError("A link cannot be only forgotten. Name the other shares, or leave out --forget.")
        if _asks(command):
            command.tell("\n".join(map(_row, shares)))
            if not command.confirm(f"{'Forget' if options.forget else 'Delete'} {counted(len(shares), 'share')}?"):
                raise UserError("Nothing was withdrawn.")
        for share in shares:
            method, params = wording.removal_of(share)
            try:
                results.append(
                    channel.call(method, {**command.caller(), **params, **({"forget": True} if options.forget else {})})
                )
            except UserError as error:
                command.tell(f"error: {wording.location(share)} is still shared, and still listed. {error}")
                results.append({"id": share["id"], "outcome": "failed", "error": str(error)})
                status = 1
    command.report(results, "\n".join(each["text"] for each in results if "text" in each))
    return status


def _asks(command: CommandLine) -> bool:
    return command.can_ask and not command.options.yes


def _kinds(command: CommandLine) -> list[Kind]:
    return [kind for kind in KINDS if getattr(command.options, kind) not in (None, False)]


def _choices(command: CommandLine) -> dict[str, Any]:
    options = command.options
    return {"tools": options.tools, **({} if options.last is None else {"last": options.last})}


def _in_session(command: CommandLine, channel: Channel) -> dict[str, Any]:
    caller = command.caller()
    if command.options.session is not None:
        return {**caller, "session": channel.call("session.get", {"session": command.options.session})["id"]}
    for session in channel.call("session.list", {"cwd": caller["cwd"], "limit": 1, "only": "attended"}):
        return {**caller, "session": session["id"]}
    raise NotFoundError(f"There is no session in {caller['cwd']}. Name one with --session ID.")


def _of_session(shares: Sequence[Share], session: str, kinds: Sequence[Kind]) -> list[Share]:
    found = [each for each in shares if each["session"].startswith(session) and each["to"] in (kinds or KINDS)]
    if not (found and session):
        what = " or ".join(kinds) or "share"
        raise NotFoundError(f"Session {session[:40]} has no {what}. `mendcode share list` shows every session's.")
    if len({each["session"] for each in found}) > 1:
        raise UsageError(f"More than one session starts with {session}. Give more of its id.")
    return found


def _to_remove(command: CommandLine, channel: Channel) -> list[Share]:
    options, kinds, shares = command.options, _kinds(command), channel.call(LIST, command.caller())
    if not options.ids:  # a deleted session is known only by its shares
        session = _in_session(command, channel)["session"] if options.session is None else options.session
        return _of_session(shares, session, kinds)
    if kinds or options.session:
        raise UsageError("Name the shares by their ids, or by a session and their kinds, but not both.")
    if unknown := set(options.ids) - {each["id"] for each in shares}:
        raise NotFoundError(f"There is no share {min(unknown)[:40]!r}. `mendcode share list` has their ids.")
    return [each for each in shares if each["id"] in options.ids]


def _files_only(command: CommandLine, shares: Sequence[Share]) -> list[Share]:
    """Unseen, a page leaves this machine only if the command names where to."""
    flags = " and ".join(sorted({f"--{each['to']}" for each in shares if each["to"] != "file"}))
    said = f"Without a preview, only files are updated unless you add {flags}."
    if not (files := [each for each in shares if each["to"] == "file"]):
        raise UsageError(said)
    if flags:
        command.tell(f"warning: {said}")
    return files


def _sync(command: CommandLine, channel: Channel, place: dict[str, Any], share: Share) -> dict[str, Any]:
    shown: Preview = channel.call(PREVIEW, place | {"share": share["id"]})
    plan: Plan = channel.call(PLAN, place | wording.destination_of(share) | {"digest": shown["digest"]})
    if plan["isCurrent"]:
        return {**share, "outcome": "current"}
    return {**_publish(command, channel, place, shown, plan), "outcome": "updated"}


def _publish(command: CommandLine, channel: Channel, place: dict[str, Any], shown: Preview, plan: Plan) -> Share:
    if _asks(command):
        command.tell(f"{shown['text']}\n\n{'─' * 40}")
    command.tell("\n".join([_account(shown), wording.destination(plan), *(f"  {note}" for note in plan["notes"])]))
    if _asks(command) and not command.confirm(f"{wording.action(plan).capitalize()} it?"):
        raise UserError(wording.CANCELLED)
    share: Share = channel.call(PUBLISH, place | {"plan": plan["plan"]})
    return share


def _offer_console(command: CommandLine) -> None:
    """Nothing starts to listen unless a person agrees."""
    if not _asks(command) or command.options.isolated or command.call("web.status", **command.caller())["url"]:
        return
    if not command.confirm(wording.START_CONSOLE):
        raise UserError(wording.CANCELLED)
    channel = command.connect(may_start=True)  # not one that this command hosts, which would end with it
    command.tell(wording.console_started(channel.call("web.start", command.caller())))
    channel.close()


def _account(shown: Preview) -> str:
    return f"{wording.contents(shown)}\n{wording.replacements(shown['replaced'])}\n{wording.CAVEAT}"


def _row(share: Share) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(share["updatedAt"] / 1000))
    session = share["session"] + ", deleted" * share.get("isSessionDeleted", False)
    title = one_line(share["title"], 50)
    return f"{share['id']}  {share['to']}  {when}  {title}  (session {session})\n    {wording.location(share)}"
