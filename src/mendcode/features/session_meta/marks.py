"""Pins, settling and links. The kernel folds them into the session's row, and a new turn un-settles."""

import re
import time
from typing import Any

from mendcode.api.daemon import Context, UserError
from mendcode.api.daemon.place import SessionFacts
from mendcode.features.session_meta.contract import Standing
from mendcode.system.errors import NotFoundError, UsageError
from mendcode.system.text import one_line

_NUMBER = r"[1-9][0-9]{0,8}"
# As GitHub, GitLab, Gitea, Bitbucket and Azure DevOps write them. A login, a tab and a query are dropped.
_ADDRESS = re.compile(
    r"(?:(?P<scheme>https?://)(?:[^/@\s]*@)?)?"
    r"(?P<rest>[a-z0-9][a-z0-9.-]*(?::[0-9]+)?(?:/[\w.~%+-]+)+?"
    rf"/(?:pulls?|merge_requests|pull-requests|pullrequest)/{_NUMBER})(?:[/?#]\S*)?",
    re.IGNORECASE | re.ASCII,
)
_MAX_ADDRESS = 500
_NAMED_WIDTH = 60


def facts(context: Context) -> SessionFacts:
    if own := next((each for each in context.sessions(0) if each.id == context.session), None):
        return own
    raise NotFoundError("The session was deleted meanwhile.")


def standing(context: Context, text: str, *, changed: bool) -> Standing:
    now = facts(context)
    return Standing(
        id=now.id,
        title=now.title,
        pinned="pinned" in now.marks,
        settled="settled" in now.marks,
        pullRequest=now.marks.get("pullRequest"),
        changed=changed,
        text=text,
    )


def pin(context: Context, *, is_on: bool) -> Standing:
    now = _listed(context, "pin")
    if not is_on:
        return _mark(context, now, {"pinned": None}, f"Unpinned {_named(now)}.", f"{_named(now)} is not pinned.")
    done = f"Pinned {_named(now)}{', and brought it back' * ('settled' in now.marks)}."
    return _mark(context, now, {"pinned": True, "settled": None}, done, f"{_named(now)} is pinned already.")


def settle(context: Context, *, is_on: bool) -> Standing:
    """A pin stays, so that undoing puts the session back where it was. The caller sees to a running turn."""
    now = _listed(context, "settle")
    if not is_on:
        return _mark(context, now, {"settled": None}, f"Brought back {_named(now)}.", f"{_named(now)} is not settled.")
    if context.has_children_at_work:
        raise UserError("A child of this session is at work. Let it end, or cancel it in /tasks, first.")
    if work := context.work():
        label = one_line(work[0]["label"], _NAMED_WIDTH)
        raise UserError(f"This session has work in the background: {label}. Let it end, or stop it in /ps, first.")
    marks = {"settled": now.marks.get("settled") or time.time_ns() // 1_000_000}
    return _mark(context, now, marks, f"Settled {_named(now)}.", f"{_named(now)} is settled already.")


def link(context: Context, written: str | None) -> Standing:
    now = facts(context)
    if written is None:
        done = f"Removed the link to {now.marks.get('pullRequest')}"
        return _mark(context, now, {"pullRequest": None}, done, "No pull request is linked.")
    address = _pull_request(context, written.strip())
    return _mark(context, now, {"pullRequest": address}, f"Linked {address}", f"Already linked: {address}")


def linked(context: Context) -> Standing:
    address = facts(context).marks.get("pullRequest")
    return standing(context, f"Linked: {address}" if address else "No pull request is linked.", changed=False)


def _pull_request(context: Context, written: str) -> str:
    if number := re.fullmatch(f"[#!]?({_NUMBER})", written):
        return f"#{number[1]}"
    if len(written) > _MAX_ADDRESS or not (match := _ADDRESS.fullmatch(written)):
        raise UsageError(
            "That is no pull request. Give its number, or a URL like https://github.com/OWNER/REPO/pull/12"
        )
    address = f"{match['scheme'] or 'https://'}{match['rest']}"
    if context.mask(address) != address:  # the log masks text, but not marks
        raise UsageError("That URL holds a secret. Give the pull request's number instead.")
    return address


def _listed(context: Context, verb: str) -> SessionFacts:
    if (now := facts(context)).child_of:
        raise UserError(f"A child session is listed only under its parent, so {verb} that: {now.child_of}.")
    return now


def _named(session: SessionFacts) -> str:
    return f"“{one_line(session.title, _NAMED_WIDTH) or session.id}”"


def _mark(context: Context, now: SessionFacts, marks: dict[str, Any], done: str, as_it_was: str) -> Standing:
    if changes := {name: value for name, value in marks.items() if now.marks.get(name) != value}:
        context.log.append({"type": "session.marked", "marks": changes})
    return standing(context, done if changes else as_it_was, changed=bool(changes))
