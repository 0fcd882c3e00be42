"""The memories that apply in one project and area, and every change to them."""

import os
import time
from typing import Literal, cast

from mendcode.api.daemon import Place, UserError
from mendcode.api.daemon.place import Shelf
from mendcode.features.memory.contract import Action, Memory, Outcome, Scope, Source
from mendcode.features.memory.rules import is_same
from mendcode.system.errors import NotFoundError
from mendcode.system.text import one_line

State = Literal["saved", "archived", "proposed"]
_MOST = {"saved": 200, "archived": 500, "proposed": 50}  # in each scope
_MAKING_ROOM = {"saved": "Delete or archive some", "archived": "Delete some", "proposed": "Accept or reject some"}
_PROPOSED = {"save": "proposed", "update": "update proposed", "forget": "deletion proposed"}


class Book:
    def __init__(self, place: Place, area: str, project: str) -> None:
        self._place = place
        self.owners: dict[Scope, str] = {"project": project, "user": area}

    def all(self) -> list[Memory]:
        return sorted([*self.of("project"), *self.of("user")], key=lambda memory: -memory["createdAt"])

    def of(self, scope: Scope) -> list[Memory]:
        # A crash in the middle of a change leaves both versions, the newer first.
        found: dict[str, Memory] = {}
        for entry in self._shelf(scope).list():
            found.setdefault(entry["value"]["id"], cast(Memory, entry["value"]))
        return list(found.values())

    def find(self, name: str, *states: State) -> Memory:
        for memory in self.all():
            if memory["id"] == name.strip().lower():
                if memory["state"] not in states:
                    raise UserError(f"The memory {memory['id']} is {memory['state']}, not {' or '.join(states)}.")
                return memory
        raise NotFoundError(f"There is no memory {one_line(name, 20)!r} here.")

    def save(self, scope: Scope, text: str, source: Source) -> Outcome:
        if twin := self._twin(scope, text):
            return outcome("already saved", twin, changed=False)
        self.put(memory := _new(scope, text, "saved", source))
        for other in self.of(scope):
            if other["state"] != "saved" and other.get("action", "save") == "save" and is_same(other["text"], text):
                self.remove(other)
        return outcome("saved", memory)

    def apply(self, action: Action, memory: Memory, text: str) -> Outcome:
        if action == "forget":
            self.remove(memory)
            return outcome("deleted", memory)
        changed = memory.copy()
        if action == "update":
            changed["text"] = text
        else:
            changed["state"] = "archived" if action == "archive" else "saved"
        if changed == memory:
            return outcome("unchanged", memory, changed=False)
        twin = self._twin(memory["scope"], changed["text"])
        if twin and twin["id"] != memory["id"] and changed["state"] == "saved":
            raise UserError(f"The memory {twin['id']} says that already.")
        self.put(changed)
        return outcome({"update": "updated", "archive": "archived", "restore": "restored"}[action], changed)

    def propose(self, action: Action, about: Scope | Memory, text: str, source: Source, reason: str) -> Outcome:
        """About a scope for a new memory, else about the memory to change."""
        if isinstance(about, str):
            if twin := self._twin(about, text):
                return outcome("already saved", twin, changed=False)
            proposal = _new(about, text, "proposed", source)
        elif action == "update" and text == about["text"]:
            return outcome("unchanged", about, changed=False)
        else:
            proposal = _new(about["scope"], text or about["text"], "proposed", source)
            proposal["target"], proposal["was"] = about["id"], about["text"]
        proposal["action"] = action
        if reason:
            proposal["reason"] = reason
        for other in self.of(proposal["scope"]):
            is_alike = (other.get("action"), other.get("target")) == (action, proposal.get("target"))
            if is_alike and is_same(other["text"], proposal["text"]):
                return outcome("already proposed", other, changed=False)
        self.put(proposal)
        return outcome(_PROPOSED.get(action, "archiving proposed"), proposal)

    def put(self, memory: Memory) -> None:
        scope, state, shelf = memory["scope"], memory["state"], self._shelf(memory["scope"])
        entries = shelf.list()
        others = [entry["value"] for entry in entries if entry["value"]["id"] != memory["id"]]
        if sum(each["state"] == state for each in others) >= _MOST[state]:
            raise UserError(f"There are {_MOST[state]} {state} {scope} memories. {_MAKING_ROOM[state]} with /memory.")
        if scope == "user":
            area_names(self._place).add({"name": self.owners["user"]})
        kept = shelf.add(memory)
        for entry in entries:
            if entry["id"] != kept and _concerns(entry["value"], memory["id"]):
                shelf.remove(entry["id"])

    def remove(self, memory: Memory) -> None:
        for entry in (shelf := self._shelf(memory["scope"])).list():
            if _concerns(entry["value"], memory["id"]):
                shelf.remove(entry["id"])

    def _twin(self, scope: Scope, text: str) -> Memory | None:
        """A user memory holds in the project too."""
        known = self.all() if scope == "project" else self.of("user")
        return next((each for each in known if each["state"] == "saved" and is_same(each["text"], text)), None)

    def _shelf(self, scope: Scope) -> Shelf:
        return self._place.shelf(scope, self.owners[scope])


def area_names(place: Place) -> Shelf:
    """Each area that has had a memory, so that those of one that was removed can be found."""
    return place.shelf("areas", "")


def outcome(what: str, memory: Memory, *, changed: bool = True) -> Outcome:
    return Outcome(memory=memory, changed=changed, text=f'Memory {what} · {memory["scope"]} · "{memory["text"]}"')


def _new(scope: Scope, text: str, state: State, source: Source) -> Memory:
    now = int(time.time() * 1000)
    return Memory(id=os.urandom(4).hex()[:7], scope=scope, text=text, state=state, source=source, createdAt=now)


def _concerns(record: Memory, name: str) -> bool:
    """A proposal lapses when the memory that it is about changes."""
    return name in (record["id"], record.get("target"))
