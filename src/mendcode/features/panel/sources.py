"""Where each fact comes from. Nothing here reads more than what is new, or a sum that the daemon keeps."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mendcode.features.panel import log
from mendcode.features.panel.facts import Facts, Source
from mendcode.features.panel.touches import Touches, touches_of
from mendcode.protocol.events import Event
from mendcode.system.checkout import branch
from mendcode.system.errors import UserError

MOST_CALLS = 5000
MOST_STEPS = 200
_STEPS = ("turn.started", "assistant.message")
_TURNS = ("turn.finished",)  # read apart, since one turn may have more steps than are kept
_STEP_FIELDS = ("type", "usage", "seconds", "contextTokens", "compacts")
_SPENDS = ("assistant.message", "tool.finished", "usage.added", "child.ended", "context.compacted", "context.snipped")
_PREFIX_KINDS = ("system", "instructions", "tools")
_MOST_ANCESTORS, _LISTED_SESSIONS = 6, 200

Record = Mapping[str, Any]


class Steps(NamedTuple):
    events: Sequence[Event] = ()
    last: int | None = None


class Touched(NamedTuple):
    touches: Touches
    last: int | None = None


class Prefix(NamedTuple):
    """What every request starts with."""

    parts: Sequence[Record] = ()
    frozen: int = 0  # the event that fixed it


class Checkout(NamedTuple):
    branch: str
    operation: str = ""
    changes: Record | None = None  # unknown without the Git page, and outside a repository


class Relatives(NamedTuple):
    line: Sequence[Record] = ()  # from the oldest ancestor to this session
    forks: Sequence[Record] = ()


async def _steps(types: Sequence[str], facts: Facts, earlier: Steps | None) -> Steps:
    def essence(event: Event) -> Event:
        return {key: event[key] for key in _STEP_FIELDS if key in event}

    earlier = earlier or Steps()
    if not facts.chat.id:
        return earlier
    new = await log.read(facts.terminal.daemon, facts.chat.id, types, earlier.last, MOST_STEPS, essence)
    return Steps([*(() if new.is_afresh else earlier.events), *new.items][-MOST_STEPS:], new.last)


async def _touches(facts: Facts, earlier: Touched | None) -> Touched:
    (touches, last), directory = earlier or Touched(Touches()), facts.chat.directory
    if not facts.chat.id:
        return Touched(touches)
    new = await log.read(
        facts.terminal.daemon, facts.chat.id, ["tool.finished"], last, MOST_CALLS, lambda e: touches_of(e, directory)
    )
    touches = Touches(is_cut=new.is_cut) if new.is_afresh else touches
    for touch in (touch for of_call in new.items for touch in of_call):
        touches.add(touch)
    return Touched(touches, new.last)


async def _symbols(facts: Facts, _earlier: None) -> None:
    """They are noted on the touched files, one file at a time, since the first may wait for an index."""
    from mendcode.features.panel.symbols import MOST_FILES, name_symbols

    await facts.read("touches")
    if "codegraph" in facts.features and (touched := facts["touches"]):
        for file in touched.touches.latest(MOST_FILES):
            if file.marks and (now := facts["touches"]) and now.touches is touched.touches:
                await name_symbols(facts.terminal, file)
                facts.note_change()


async def _prefix(facts: Facts, earlier: Prefix | None) -> Prefix:
    """Measuring reads the whole conversation, so it is done once for each prefix."""
    place = facts.chat.place()
    frozen = await facts.chat.newest(1, "context.frozen")
    if not frozen or frozen[0].get("model") != facts.chat.setup.get("model"):  # building another would run hooks
        return Prefix()
    if earlier and earlier.frozen == frozen[0]["seq"]:
        return earlier
    parts = (await facts.terminal.daemon.call("session.context", **place))["parts"]
    return Prefix([part for part in parts if part["kind"] in _PREFIX_KINDS], frozen[0]["seq"])


async def _checkout(facts: Facts, _earlier: Checkout | None) -> Checkout:
    call, place = facts.terminal.daemon.call, facts.chat.place()
    if "git_hub" not in facts.features:
        return Checkout(branch(facts.chat.directory, facts.terminal.environment.get("HOME")))
    if not (head := await call("git.head", **place))["isRepository"]:
        return Checkout("")
    return Checkout(
        head["branch"] or head["commit"][:7], head["operation"], await call("git.changes", **place, scope="tree")
    )


async def _usage(facts: Facts, _earlier: Record | None) -> Any:
    return await facts.terminal.daemon.call("usage.report", session=facts.chat.id) if facts.chat.id else {}


async def _limits(facts: Facts, _earlier: Sequence[Record] | None) -> Any:
    return await facts.terminal.daemon.call("limits.list")


async def _children(facts: Facts, _earlier: Sequence[Record] | None) -> Any:
    return await facts.terminal.daemon.call("session.children", session=facts.chat.id) if facts.chat.id else []


async def _relatives(facts: Facts, _earlier: Relatives | None) -> Relatives:
    call, own, line = facts.terminal.daemon.call, facts.chat.id, list[Record]()
    name = own
    with contextlib.suppress(UserError):  # an ancestor may have been deleted
        while name and len(line) <= _MOST_ANCESTORS:
            line.insert(0, await call("session.get", session=name))
            name = line[0].get("childOf") or line[0]["parent"]
    listed = await call("session.list", cwd=line[-1]["cwd"], only="top", limit=_LISTED_SESSIONS) if line else []
    return Relatives(line, [each for each in listed if each["parent"] == own])


async def _loops(facts: Facts, _earlier: Sequence[Record] | None) -> Any:
    return await facts.chat.call("loop.list")


async def _todos(facts: Facts, _earlier: Sequence[Record] | None) -> Any:
    return next((event["items"] for event in await facts.chat.newest(1, "todo.updated")), [])


async def _backlog(facts: Facts, _earlier: Sequence[Record] | None) -> Any:
    return (await facts.chat.call("backlog.list"))["items"]


SOURCES = {
    "steps": Source(functools.partial(_steps, _STEPS), _STEPS),
    "turns": Source(functools.partial(_steps, _TURNS), _TURNS),
    "touches": Source(_touches, ("tool.finished",)),
    "symbols": Source(_symbols, ("tool.finished",)),
    "prefix": Source(_prefix, ("context.frozen",)),
    "checkout": Source(_checkout, ("tool.finished", "turn.finished"), 10, is_of_project=True),
    "usage": Source(_usage, (*_SPENDS, "children.changed", "turn.finished"), rest=0.5),
    "limits": Source(_limits, ("assistant.message", "turn.finished"), 30, is_of_project=True),
    "children": Source(_children, ("child.ended", "turn.finished")),
    "relatives": Source(_relatives, ("session.renamed",)),
    "loops": Source(_loops, ("loop.news", "turn.finished"), 3, is_of_project=True),
    "todos": Source(_todos, ("todo.updated",)),
    "backlog": Source(_backlog, (), 2, is_of_project=True),
}
