"""What the user has allowed: for a turn, for a session, or always in a project."""

import hashlib
import json
import re
from pathlib import Path

from mendcode.api.daemon import Effects
from mendcode.daemon.feed import Feed
from mendcode.store.shelves import Shelves
from mendcode.system.paths import main_checkout

KINDS = ("allow", "ask", "deny")
RULE = re.compile(r"[\w-]+(\(.+\)|__[\w*-]+)?")
_SHELF = "permission rules"  # with a space, which keeps the shelf methods from naming it
_GRANTED = "permission.granted"


class Grants:
    """A grant covers one tool with the same effects. A session's are in its log, so they outlast the daemon."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self.for_turn: set[str] = set()

    def add(self, span: str, tool: str, effects: Effects) -> None:
        if span == "turn":
            self.for_turn.add(_name(tool, effects))
        elif span == "session":
            self._feed.append({"type": _GRANTED, "grant": _name(tool, effects)})

    async def covering(self, tool: str, effects: Effects) -> str | None:
        """For how long the call is allowed, if it is."""
        if (name := _name(tool, effects)) in self.for_turn:
            return "turn"
        for event in reversed(await self._feed.read(types=[_GRANTED, "session.moved"], undone=True)):
            if event.get("grant", name) == name:  # what was allowed in another directory says nothing about this one
                return "session" if event["type"] == _GRANTED else None
        return None


def _name(tool: str, effects: Effects) -> str:
    """Without the effects that are at their defaults, so that a new kind of effect changes no name."""
    present = {key: value for key, value in effects._asdict().items() if value}
    return hashlib.sha256(json.dumps([tool, present], default=str, sort_keys=True).encode()).hexdigest()[:32]


class SavedRules:
    """A project's rules that are kept by the daemon: no repository can bring them, and /privacy encrypts them."""

    def __init__(self, shelves: Shelves, project: Path) -> None:
        self._shelves, self._where = shelves, (str(main_checkout(project)), _SHELF)

    def listed(self) -> list[dict[str, str]]:
        """Each `id`, `kind` and `rule`, oldest first."""
        return [{"id": each["id"], **each["value"]} for each in json.loads(self._shelves.encoded(*self._where, -1))][
            ::-1
        ]

    def add(self, kind: str, rule: str) -> None:
        self._shelves.add(*self._where, {"kind": kind, "rule": rule}, None)

    def remove(self, name: str) -> bool:
        return bool(self._shelves.remove(*self._where, name))
