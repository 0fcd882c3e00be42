"""Who holds which file, and who waits for it. No I/O: the daemon and the relay each keep one of these."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from mendcode.system.errors import UserError

MOST_FILES = 2000  # of one session
_MOST_MEMBERS = 256

Files = dict[str, str]  # each file's key, and its path


class Identity(NamedTuple):
    room: str
    lineage: list[str]  # the session, its parent, and so on
    title: str
    seconds: int  # for how long its leases outlast its last sign of life


@dataclass(eq=False)
class _Member:
    """A session in the middle of a turn."""

    link: object  # to its daemon
    who: Identity
    until: float = 0
    held: Files = field(default_factory=dict)
    wanted: Files = field(default_factory=dict)

    def excludes(self, other: "_Member") -> bool:
        """A parent may be waiting for its child, so neither ever waits for the other's files."""
        ours, theirs = self.who.lineage, other.who.lineage
        is_kin = self.link is other.link and (ours[0] in theirs or theirs[0] in ours)
        return self.who.room == other.who.room and not is_kin


@dataclass
class Rooms:
    """Each public method but `disconnect` is a request, whose first argument says which daemon it came from."""

    clock: Callable[[], float] = time.monotonic
    # Those who wait are in the order in which they began to.
    _members: dict[tuple[object, str], _Member] = field(default_factory=dict)

    def renew(self, link: object, who: Identity, unused: list[str]) -> None:
        member = self._present(link, who)
        member.held = {key: path for key, path in member.held.items() if key not in unused}

    def claim(self, link: object, who: Identity, files: Files, waits: bool) -> dict[str, Any] | None:
        """All of the files or none, so that two patches cannot each get half. Returns what is in the way.

        One who `waits` asks again and again, and is handed the files as soon as they are free.
        """
        member = self._present(link, who)
        if len(member.held | files) > MOST_FILES:
            raise UserError(f"A session can hold {MOST_FILES:,} Mflow leases at most. End the turn to release them.")
        if not member.wanted:
            self._members[link, who.lineage[0]] = self._members.pop((link, who.lineage[0]))
        member.wanted = files
        self._hand_over()
        if not (holders := self._in_the_way(member)):
            return None
        circling = next((each for each in holders if self._waits_for(each, member)), None)
        if circling or not waits:
            member.wanted = {}
        holder = circling or holders[0]
        paths = [path for key, path in files.items() if key in holder.held]
        return self._described(holder, link) | {"paths": paths, "isDeadlock": bool(circling)}

    def depart(self, link: object, session: str) -> None:
        self._members.pop((link, session), None)

    def release(self, link: object, room: str, key: str | None) -> list[dict[str, Any]]:
        """One file, or all, whoever holds them. Returns the leases that ended."""
        self._settle()
        ended = []
        for member in self._in(room):
            for each in [each for each in member.held if key in (None, each)]:
                ended.append(self._described(member, link) | {"path": member.held.pop(each)})
        return ended

    def status(self, link: object, room: str) -> dict[str, Any]:
        self._settle()
        peers, leases = [], []
        for member in self._in(room):
            described, left = self._described(member, link), round(member.until - self.clock())
            peers.append(described | {"waitsFor": sorted(member.wanted.values())})
            leases += [described | {"path": path, "secondsLeft": left} for path in member.held.values()]
        return {"peers": peers, "leases": sorted(leases, key=lambda lease: lease["path"])}

    def disconnect(self, link: object) -> None:
        self._members = {name: member for name, member in self._members.items() if member.link is not link}

    def _present(self, link: object, who: Identity) -> _Member:
        self._settle()
        member = self._members.get(name := (link, who.lineage[0]))
        if not member and len(self._members) >= _MOST_MEMBERS:
            raise UserError(f"Mflow already has {_MOST_MEMBERS} sessions at work. Try again when one has finished.")
        if not member or member.who.room != who.room:
            member = self._members[name] = _Member(link, who)
        member.who, member.until = who, self.clock() + who.seconds
        return member

    def _settle(self) -> None:
        """Every request starts here, so nothing needs a timer."""
        now = self.clock()
        self._members = {name: member for name, member in self._members.items() if member.until > now}
        self._hand_over()

    def _hand_over(self) -> None:
        for member in self._members.values():
            if member.wanted and not self._in_the_way(member):
                member.held, member.wanted = member.held | member.wanted, {}

    def _in(self, room: str) -> Iterator[_Member]:
        return (member for member in self._members.values() if member.who.room == room)

    def _in_the_way(self, member: _Member) -> list[_Member]:
        others: Iterable[_Member] = self._members.values() if member.wanted else ()
        return [each for each in others if each.excludes(member) and not each.held.keys().isdisjoint(member.wanted)]

    def _waits_for(self, start: _Member, goal: _Member) -> bool:
        seen, ahead = {start}, [start]
        while ahead:
            following = set(self._in_the_way(ahead.pop())) - seen
            seen |= following
            ahead += following
        return goal in seen

    def _described(self, member: _Member, link: object) -> dict[str, Any]:
        return {"session": member.who.lineage[0], "title": member.who.title, "isLocal": member.link is link}
