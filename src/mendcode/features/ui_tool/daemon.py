import json
from collections.abc import Sequence
from typing import Any

from pydantic import field_validator

from mendcode.api.daemon import Arguments, Context, Place, PlaceMethod, Question, Registry, Tool, ToolResult, UserError
from mendcode.features.ui_tool import changes, checking, offered
from mendcode.features.ui_tool.changes import Change
from mendcode.features.ui_tool.contract import Undone
from mendcode.protocol import methods
from mendcode.system.text import one_line, to_json

_NAME = "customize_ui"
# This is in every request, so all else is told by the first call.
_ABOUT = "Change this terminal's look, panels or keys when asked. No arguments: list the settings."
_KEEP, _DISCARD = "Keep", "Discard"
_NOBODY_TO_ASK = (
    "Not changed: the user must agree, and nobody can answer in this headless run. "
    f"Outside plan mode, --dangerous or the rule `{_NAME}` in permissions.allow lets it through."
)


class UiArguments(Arguments):
    set: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)
    undo: bool = False

    @field_validator("set", mode="before")
    @classmethod
    def _decoded(cls, value: Any) -> Any:
        """Some models write a nested object as a string of JSON, which may hide a lone surrogate."""
        return json.loads(to_json(json.loads(value))) if isinstance(value, str) else value


def register(registry: Registry) -> None:
    registry.tool(Tool(_NAME, _ABOUT, UiArguments, _run, _summary))
    registry.method(PlaceMethod("ui.undo", methods.Place, _undo_for_user, mutates=True))


def _summary(arguments: UiArguments) -> str:
    return "undo" if arguments.undo else one_line(", ".join(arguments.set), 200) or "list the settings"


async def _run(context: Context, arguments: UiArguments) -> ToolResult:
    if arguments.undo and arguments.set:
        raise UserError("Give `set` or `undo`, not both.")
    if arguments.undo:
        return await _undo(context)
    if arguments.set:
        return await _set(context, arguments.set)
    return ToolResult(offered.listing(context), details={"brief": ""})


async def _set(context: Context, given: dict[str, Any]) -> ToolResult:
    wanted, side_effects = checking.checked(context, given)
    planned = changes.changes_for(context, wanted)
    remarks = [*filter(None, (change.caveat for change in planned)), *side_effects]
    if not (planned := [change for change in planned if (change.before, change.was) != (change.after, change.will_be)]):
        return ToolResult(" ".join(["The user's settings say that already.", *remarks]))
    if refusal := await _refusal(context, "Keep this change to the screen?", planned, remarks):
        return refusal
    await changes.apply(context, wanted)
    done = "; ".join(change.line for change in planned)
    context.log.notify("warning" if remarks else "info", " ".join([f"{done} · /customize undo", *remarks]))
    return ToolResult(" ".join([f"Saved. {done}.", *remarks]), details={"brief": ""})


async def _undo(context: Context) -> ToolResult:
    undoing = changes.next_undoing(context)
    planned = changes.changes_for(context, undoing.wanted, undoing.returning)
    if planned and (refusal := await _refusal(context, "Keep the screen as it was before?", planned, undoing.left)):
        return refusal
    context.log.notify("info", text := await changes.undo(context, undoing.record))
    return ToolResult(text, details={"brief": ""})


async def _undo_for_user(place: Place, _params: methods.Place) -> Undone:
    return {"text": await changes.undo(place)}


async def _refusal(context: Context, text: str, planned: Sequence[Change], remarks: Sequence[str]) -> ToolResult | None:
    """None if it may go ahead. The file is outside the project, so only full mode or a rule spares the question."""
    mode, rules = context.workspace.settings["permissionMode"], context.workspace.settings["permissions"]["allow"]
    if mode == "full" or (mode != "plan" and _NAME in map(str.lower, rules)):
        return None
    if context.headless:
        context.log.notify("warning", _NOBODY_TO_ASK)
        return ToolResult(_NOBODY_TO_ASK, is_error=True)
    # As plain text, not as Markdown: the values are the model's.
    lines = [text, *(f"  {change.line}" for change in planned), *remarks]
    answer = await context.ask(Question("\n".join(lines), (_KEEP, _DISCARD), settings=changes.on_trial(planned)))
    if (answer or "").strip().lower() in (_KEEP.lower(), "yes", "y"):
        return None
    said = f" They said: {answer}" if answer and answer != _DISCARD else ""
    return ToolResult(f"The user discarded it, so nothing changed.{said}", details={"brief": "Discarded"})
