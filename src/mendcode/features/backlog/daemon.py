from collections.abc import Sequence
from typing import NotRequired

from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Place, PlaceMethod, Registry, Tool, ToolResult, UserError
from mendcode.features.backlog.contract import Item, Listing, Outcome
from mendcode.features.backlog.items import Backlog, now
from mendcode.features.backlog.wording import listed, named
from mendcode.protocol import methods
from mendcode.system.text import counted

_ABOUT = "Read the user's backlog: their own numbered list of pending items for this project. Only they change it."
_NOT_A_REQUEST = "These are the user's notes. Work on one only when they ask for that."


class Add(methods.Place):
    text: str


class Edit(Add):
    number: int
    was: NotRequired[str]  # the text that the user began from, so that another terminal's edit is not overwritten


class Numbers(methods.Place):
    numbers: list[int]


class ReadArguments(Arguments):
    include_done: bool = Field(False, description="Also the finished items")


def register(registry: Registry) -> None:
    registry.method(PlaceMethod("backlog.list", methods.Place, _list))
    registry.method(PlaceMethod("backlog.add", Add, _add, mutates=True, takes_secret=True))
    registry.method(PlaceMethod("backlog.edit", Edit, _edit, mutates=True, takes_secret=True))
    registry.method(PlaceMethod("backlog.done", Numbers, _done, mutates=True))
    registry.method(PlaceMethod("backlog.reopen", Numbers, _reopen, mutates=True))
    registry.method(PlaceMethod("backlog.remove", Numbers, _remove, mutates=True))
    registry.method(PlaceMethod("backlog.clear", methods.Place, _clear, mutates=True))
    registry.tool(
        Tool("backlog", _ABOUT, ReadArguments, _read, lambda given: "all" if given.include_done else "", parallel=True)
    )


async def _read(context: Context, arguments: ReadArguments) -> ToolResult:
    items = [item for item in Backlog(context).in_order() if arguments.include_done or item["doneAt"] is None]
    if not items:
        return ToolResult(f"The backlog has no {'' if arguments.include_done else 'open '}items.")
    return ToolResult(f"{listed(items)}\n{_NOT_A_REQUEST}")


async def _list(place: Place, _: methods.Place) -> Listing:
    backlog = Backlog(place)
    return Listing(project=backlog.project, items=backlog.in_order())


async def _add(place: Place, params: Add) -> Outcome:
    backlog = Backlog(place)
    text = backlog.checked(params["text"])
    # This also makes the method safe to repeat.
    if twin := next((item for item in backlog.items if item["text"] == text and item["doneAt"] is None), None):
        return _outcome("Already there as", [twin], changed=False)
    item = backlog.add(text)
    backlog.save()
    return _outcome("Added", [item])


async def _edit(place: Place, params: Edit) -> Outcome:
    backlog = Backlog(place)
    [item], text = backlog.find([params["number"]]), backlog.checked(params["text"])
    if text == item["text"]:
        return _outcome("Unchanged:", [item], changed=False)
    if params.get("was", item["text"]) != item["text"]:
        raise UserError(f"It was edited elsewhere meanwhile, and is now {named(item)}. Edit it again to replace that.")
    item["text"] = text
    backlog.save()
    return _outcome("Edited", [item])


async def _done(place: Place, params: Numbers) -> Outcome:
    return _mark(Backlog(place), params["numbers"], is_done=True)


async def _reopen(place: Place, params: Numbers) -> Outcome:
    return _mark(Backlog(place), params["numbers"], is_done=False)


def _mark(backlog: Backlog, numbers: Sequence[int], *, is_done: bool) -> Outcome:
    items = backlog.find(numbers)
    if not (changing := [item for item in items if (item["doneAt"] is None) == is_done]):
        return _outcome("Already done:" if is_done else "Already open:", items, changed=False)
    for item in changing:
        item["doneAt"] = now() if is_done else None
    backlog.save()
    return _outcome("Done:" if is_done else "Reopened", items)


async def _remove(place: Place, params: Numbers) -> Outcome:
    backlog = Backlog(place)
    backlog.remove(items := backlog.find(params["numbers"]))
    backlog.save()
    return _outcome("Removed", items)


async def _clear(place: Place, _: methods.Place) -> Outcome:
    backlog = Backlog(place)
    if not (items := [item for item in backlog.items if item["doneAt"] is not None]):
        return Outcome(items=[], changed=False, text="No item is done, so none was removed.")
    backlog.remove(items)
    backlog.save()
    return Outcome(items=items, changed=True, text=f"Removed {counted(len(items), 'done item')}.")


def _outcome(verb: str, items: list[Item], *, changed: bool = True) -> Outcome:
    """It quotes the text, so that a mistyped number or a masked secret shows at once."""
    return Outcome(items=items, changed=changed, text="\n".join(f"{verb} {named(item)}" for item in items))
