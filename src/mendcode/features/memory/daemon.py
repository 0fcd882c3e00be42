import math
from pathlib import Path
from typing import Literal, Required

from mendcode.api.daemon import Context, Method, Place, PlaceMethod, Registry, UserError
from mendcode.features.memory import rules
from mendcode.features.memory.book import Book, State, area_names, outcome
from mendcode.features.memory.contract import Action, Listing, Outcome, Scope, Source
from mendcode.protocol import methods
from mendcode.system.errors import UsageError
from mendcode.system.paths import main_checkout
from mendcode.system.secrets import Mask

_UNDOABLE = 1000  # saves, of all sessions together
_APPLIES_TO: dict[Action, tuple[State, ...]] = {
    "update": ("saved", "archived"),
    "forget": ("saved", "archived"),
    "archive": ("saved",),
    "restore": ("archived",),
}


class InProject(methods.Place, total=False):
    project: str  # a root other than the place's own


class ListParams(InProject, total=False):
    began: int  # when the session that will read them did


class ChangeParams(InProject, total=False):
    action: Required[Action]
    scope: Scope
    id: str
    text: str
    source: Source
    propose: bool
    reason: str


class DecideParams(methods.Place, total=False):
    id: Required[str]
    accept: Required[bool]
    text: str  # in place of the proposed one


class RehomeParams(methods.Place):
    area: str
    to: Literal["personal", "nowhere"]


def register(registry: Registry) -> None:
    registry.method(PlaceMethod("memory.list", ListParams, _list))
    registry.method(PlaceMethod("memory.change", ChangeParams, _change, mutates=True, takes_secret=True))
    registry.method(PlaceMethod("memory.decide", DecideParams, _decide, mutates=True, takes_secret=True))
    registry.method(Method("memory.undo", methods.InSession, _undo, mutates=True))
    registry.method(PlaceMethod("memory.areas", methods.Place, _areas))
    registry.method(PlaceMethod("memory.rehome", RehomeParams, _rehome, mutates=True))


def _book(place: Place, project: str | None = None) -> Book:
    root = Path(project) if project else place.workspace.project
    return Book(place, place.workspace.area, str(main_checkout(root)))


async def _list(place: Place, params: ListParams) -> Listing:
    memories = _book(place, params.get("project")).all()
    if memories:  # a value may have been hidden since, here or in another project
        here, anywhere = place.mask, Mask(place.secrets.markers, shapes=False)
        for memory in memories:
            for field in ("text", "was", "reason"):
                if field in memory:
                    memory[field] = anywhere(here(memory[field]))
    saved, workspace = [each for each in memories if each["state"] == "saved"], place.workspace
    return Listing(
        area=workspace.area,
        isOn="memory_ux" in workspace.features,
        needsApproval=workspace.settings["memoryRequireApproval"],
        memories=memories,
        leftOut=rules.left_out(saved, workspace.settings["memoryTokens"], params.get("began", math.inf)),
    )


async def _change(place: Place, params: ChangeParams) -> Outcome:
    book, action, source = _book(place, params.get("project")), params["action"], params.get("source", "user")
    text = rules.checked(place, params.get("text", "")) if action in ("save", "update") else ""
    if action != "save" and not params.get("id"):
        raise UsageError(f"Say which memory to {action}, by its id.")
    about = params.get("scope", "project") if action == "save" else book.find(params["id"], *_APPLIES_TO[action])
    if params.get("propose"):
        if action == "restore":
            raise UsageError("Restoring a memory cannot be proposed.")
        return book.propose(action, about, text, source, _reason(place, params.get("reason", "")))
    if isinstance(about, str):
        return _noted(place, book, params.get("session"), book.save(about, text, source))
    changed = book.apply(action, about, text)
    if changed["changed"] and action in ("update", "forget") and (session := params.get("session")):
        place.shelf("saves", "").add({"session": session}, _UNDOABLE)  # where undo stops once
    return changed


def _reason(place: Place, given: str) -> str:
    try:
        return rules.checked(place, given)
    except UsageError:  # the proposal can do without
        return ""


async def _decide(place: Place, params: DecideParams) -> Outcome:
    proposal = (book := _book(place)).find(params["id"], "proposed")
    if not params["accept"]:
        book.remove(proposal)
        return outcome("proposal rejected", proposal)
    action = proposal["action"]
    text = rules.checked(place, params.get("text", proposal["text"])) if action in ("save", "update") else ""
    if action == "save":
        result = _noted(place, book, params.get("session"), book.save(proposal["scope"], text, proposal["source"]))
    else:
        result = book.apply(action, book.find(proposal["target"], *_APPLIES_TO[action]), text)
    book.remove(proposal)
    return result


def _noted(place: Place, book: Book, session: str | None, saved: Outcome) -> Outcome:
    if session and saved["changed"]:
        where = {"project": book.owners["project"], "area": book.owners["user"]}
        place.shelf("saves", "").add({"session": session, "id": saved["memory"]["id"], **where}, _UNDOABLE)
    return saved


async def _undo(context: Context, _params: methods.InSession) -> Outcome:
    """Right after an edit or a deletion the user means that, so the first undo only says what it would delete."""
    saves, is_after_change = context.shelf("saves", ""), False
    # A request may name its session by the start of the id.
    for entry in [each for each in saves.list() if context.session.startswith(each["value"]["session"])]:
        if "id" not in (save := entry["value"]):
            is_after_change = True
        else:
            book = Book(context, save["area"], save["project"])  # the session may have moved since
            if memory := next((each for each in book.all() if each["id"] == save["id"]), None):
                if is_after_change:
                    raise UserError(f'Edits and deletions are not undone. Another undo deletes "{memory["text"]}".')
                saves.remove(entry["id"])
                book.remove(memory)
                context.log.notify("info", (undone := outcome("deleted by undo", memory))["text"])
                return undone
        saves.remove(entry["id"])
    raise UserError("This session has no saved memory to undo. Edits and deletions are not undone.")


async def _areas(place: Place, _params: methods.Place) -> dict[str, int]:
    """How many user memories each area has, whether or not the settings still name it."""
    names = (entry["value"]["name"] for entry in area_names(place).list())
    return {name: count for name in names if (count := len(Book(place, name, "").of("user")))}


async def _rehome(place: Place, params: RehomeParams) -> dict[str, int]:
    """They are removed only once the personal area has them all, so nothing is lost when that is full."""
    if params["area"] == "personal":
        raise UsageError("The personal area's memories stay where they are.")
    old, personal = Book(place, params["area"], ""), Book(place, "personal", "")
    memories = sorted(old.of("user"), key=lambda each: "target" in each)  # adding one drops the proposals about it
    for memory in memories if params["to"] == "personal" else ():
        twins = (each for each in personal.of("user") if each["state"] == memory["state"] == "saved")
        if not any(rules.is_same(each["text"], memory["text"]) for each in twins):
            personal.put(memory)
    place.shelf("user", params["area"]).remove()
    return {"memories": len(memories)}
