"""`mendcode pr`."""

import contextlib
import json
import time
from typing import Any

from mendcode.api.client import Channel, CommandLine, UserError
from mendcode.features.pr_review import report
from mendcode.features.pr_review.choices import choices_of, start_of
from mendcode.features.pr_review.contract import Progress, Review, Summary
from mendcode.system.console import interrupts

_POLL_SECONDS = 0.05
_INTERRUPTED = 130


def review(command: CommandLine) -> int:
    wanted, place, signals = start_of(command.options), _opted_in(command), list[int]()
    with command.calling(is_long=True) as channel, interrupts(signals.append):
        session, started = _in_new_session(channel, place, "pr.start", wanted)
        channel.call("session.rename", {"session": session, "title": f"Review of {started['subject']}"[:200]})
        end = _see_out(command, channel, {**place, "run": started["run"]}, signals)
        found: Review | None = channel.call("pr.show", {**place, "id": started["id"]}) if end["hasReview"] else None
        if not (found and found["usage"]["sessions"]):
            channel.call("session.delete", {"session": session})
    if found:
        _print(command, found)
    if signals:
        return _INTERRUPTED
    if end["error"] or not found:
        raise UserError(end["error"])
    return int(bool(found["unreviewed"] or found["errors"]))


def _see_out(command: CommandLine, channel: Channel, which: dict[str, Any], signals: list[int]) -> Progress:
    told = ""
    while True:
        if signals:
            channel.call("pr.stop", which)
        progress: Progress = channel.call("pr.progress", which)
        if not progress["isRunning"]:
            return progress
        if command.can_ask and progress["text"] != told:
            command.tell(f"{(told := progress['text'])}…")
        time.sleep(_POLL_SECONDS)


def findings(command: CommandLine) -> int:
    place = _opted_in(command)
    with command.calling() as channel:
        listed: list[Summary] = channel.call("pr.list", place)
        _print(command, channel.call("pr.show", {**place, "id": report.chosen(listed, command.options.target or "")}))
    return 0


def watch_repo(command: CommandLine) -> int:
    if (action := command.options.action or "on") != "on":
        answer = command.call("pr.unwatchRepo" if action == "off" else "pr.watchedRepo", **_opted_in(command))
    else:
        choices = choices_of(command.options)
        if not command.is_on("pr_review"):  # it must still be on in the next daemon
            command.save(["experimental", "pr_review"], True)
        with contextlib.closing(command.connect(may_start=True)) as channel:
            place: dict[str, Any] = dict(command.caller())
            if session := channel.call("pr.watchedRepo", place).get("session"):
                answer = channel.call("pr.watchRepo", {**place, **choices, "session": session, "headless": True})
            else:
                _, answer = _in_new_session(channel, place, "pr.watchRepo", choices)
    command.report(answer, answer["text"])
    return 0


def _opted_in(command: CommandLine) -> dict[str, Any]:
    """For this command alone, so that a script changes no settings."""
    caller = command.caller()
    return {**caller, "environment": {**caller["environment"], "MENDCODE_PR_REVIEW": "1"}}


def _in_new_session(channel: Channel, place: dict[str, Any], method: str, params: dict[str, Any]) -> tuple[str, Any]:
    session = channel.call("session.create", {**place, "title": report.WATCH_TITLE})["id"]
    try:
        return session, channel.call(method, {**place, **params, "session": session, "headless": True})
    except UserError:
        with contextlib.suppress(UserError):
            channel.call("session.delete", {"session": session})
        raise


def _print(command: CommandLine, found: Review) -> None:
    if command.options.format == "sarif":
        from mendcode.features.pr_review.sarif import sarif

        command.report(None, json.dumps(sarif(found), indent=2))
    else:
        command.report(found, report.in_full(found))
