"""A session's leases through a turn: taken before a write, renewed while it works, and given up at the end."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterable
from pathlib import Path
from typing import Any

import anyio

from mendcode.api.daemon import Context, Effects, UserError
from mendcode.api.daemon.hooks import ChangeRefused, ToolCall, ToolDecision
from mendcode.features.mflow import words
from mendcode.features.mflow.links import Link, Links
from mendcode.features.mflow.membership import file_key, membership_of
from mendcode.features.mflow.rooms import Files, Identity
from mendcode.system.text import one_line

_POLL_SECONDS = 0.1
_DAY = 86400


class _Turn:
    def __init__(self) -> None:
        self.title = ""
        self.claimed: set[str] = set()  # in this step
        self.written: set[str] = set()


async def renew(context: Context, _step: int) -> None:
    """It also gives back what a call claimed and was then not allowed to write."""
    if not membership_of(context):
        return
    turn = context.state(_Turn)
    turn.title = next((each.title for each in context.sessions(time.time() - _DAY) if each.id == context.session), "")
    unused, turn.claimed = turn.claimed - turn.written, set()
    await _show_life(context, unused)


async def claim(context: Context, call: ToolCall) -> ToolDecision | None:
    """Before any approval, so that the diff which the user sees is of the file as its last holder left it."""
    refusal = await _refusal(context, _files(call.effects.writes)) if call.effects.writes else None
    return ToolDecision("deny", refusal) if refusal else None


async def _refusal(context: Context, files: Files) -> str | None:
    """None once it has the leases."""
    seconds = context.workspace.settings["mflowWaitSeconds"]
    try:
        obstacle = await _obtain(context, files, seconds)
    except UserError as error:
        return f"no file is written without its lease. Pass this on to the user: {str(error).rstrip('.')}"
    if not obstacle:
        return None
    if obstacle["isDeadlock"]:
        why = "is itself waiting for a file of yours. End your turn, which releases your files"
    else:
        why = f"did not finish within {seconds} s. Work on other files and try again later"
    held = f"{_names(context, obstacle)} is leased to {words.session_name(obstacle)}"
    return f"{held}, which {why}, and tell the user what is left"


@contextlib.asynccontextmanager
async def holding(context: Context, effects: Effects | None) -> AsyncIterator[None]:
    """A lease may have lapsed during an approval, or a hook may have changed the path, so it is claimed again."""
    if effects is None or not membership_of(context):
        yield
        return
    if files := _files(effects.writes):
        if refusal := await _refusal(context, files):
            raise ChangeRefused(refusal)
        context.state(_Turn).written.update(files)
    renewing = asyncio.create_task(_keep_renewing(context))  # a long test run is work too
    try:
        yield
    finally:
        renewing.cancel()


def depart(context: Context) -> None:
    turn = context.state(_Turn)
    turn.claimed, turn.written = set(), set()
    context.shared(Links).depart(context.session)


def _files(paths: Iterable[Path]) -> Files:
    return {file_key(path): str(path) for path in paths}


def _names(context: Context, obstacle: dict[str, Any]) -> str:
    return words.file_names(obstacle["paths"], context.workspace.directory)


async def _reach(context: Context) -> tuple[Link, Identity] | None:
    """Looked up for each request, since the user may leave the room, or switch Mflow off, during a wait."""
    if "mflow" not in context.workspace.features or not (membership := membership_of(context)):
        return None
    lineage, title = [session for session, _ in context.spending.lineage()], one_line(context.state(_Turn).title, 60)
    who = Identity(membership.room, lineage, title, context.workspace.settings["mflowLeaseSeconds"])
    links = context.shared(Links)
    link = await links.to(context, membership.relay)
    links.at_work[context.session] = context.workspace.project
    return link, who


async def _obtain(context: Context, files: Files, seconds: float) -> dict[str, Any] | None:
    """Returns what is still in the way when the time is up."""
    deadline, announced = time.monotonic() + seconds, None
    context.state(_Turn).claimed.update(files)
    while reached := await _reach(context):
        (link, who), waits = reached, time.monotonic() < deadline
        obstacle: dict[str, Any] | None = await link.ask("claim", who=who, files=files, waits=waits)
        if not obstacle or obstacle["isDeadlock"] or not waits:
            return obstacle
        if announced != (announced := obstacle["session"]):
            held = f"{_names(context, obstacle)}, which {words.session_name(obstacle)} holds"
            context.log.notify("info", f"Mflow: waiting up to {seconds} s for {held}.")
        await anyio.sleep(_POLL_SECONDS)
    return None


async def _show_life(context: Context, unused: Iterable[str] = ()) -> None:
    with contextlib.suppress(UserError):  # reading needs no relay, and the next write reports it
        if reached := await _reach(context):
            link, who = reached
            await link.ask("renew", who=who, unused=list(unused))


async def _keep_renewing(context: Context) -> None:
    while True:
        await anyio.sleep(context.workspace.settings["mflowLeaseSeconds"] / 3)
        await _show_life(context)
