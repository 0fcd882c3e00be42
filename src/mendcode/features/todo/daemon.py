from typing import Literal

from pydantic import Field

from mendcode.api.daemon import Arguments, Context, Registry, Tool, ToolResult, hooks
from mendcode.system.text import one_line

_MARKS = {"pending": "[ ]", "in_progress": "[>]", "done": "[x]"}


class Item(Arguments):
    text: str = Field(min_length=1)
    status: Literal["pending", "in_progress", "done"] = "pending"


class TodoArguments(Arguments):
    items: list[Item] | None = Field(None, max_length=100, description="The whole list; leave out to read it")


def register(registry: Registry) -> None:
    about = "Keep a to-do list, a plan that the user can see, for a task of several steps. Update it as you go."
    registry.tool(Tool("todo", about, TodoArguments, _todo, _summary))
    registry.hook(hooks.BEFORE_COMPACT, _unfinished)


async def _unfinished(context: Context) -> list[hooks.Keepsake]:
    update = await anext(context.log.newest("todo.updated"), None)
    items = [item for item in update["items"] if item["status"] != "done"] if update else []
    return [
        hooks.Keepsake("Unfinished tasks", {each["text"]: f"{_MARKS[each['status']]} {each['text']}" for each in items})
    ]


def _summary(arguments: TodoArguments) -> str:
    if arguments.items is None:
        return "read the list"
    return f"{sum(item.status == 'done' for item in arguments.items)} of {len(arguments.items)} done"


async def _todo(context: Context, arguments: TodoArguments) -> ToolResult:
    if arguments.items is None:
        update = await anext(context.log.newest("todo.updated"), None)
        return ToolResult(update["text"] if update else "The to-do list is empty.")
    rows = [f"{_MARKS[item.status]} {one_line(item.text, 200)}" for item in arguments.items]
    text = "\n".join(rows) or "The to-do list is empty."
    context.log.append({"type": "todo.updated", "items": [item.model_dump() for item in arguments.items], "text": text})
    return ToolResult(f"Saved: {_summary(arguments)}.", details={"brief": text})
