import dataclasses
from typing import TYPE_CHECKING

import anyio
import anyio.to_thread

from mendcode.api.daemon import Context, Registry, ToolResult, UserError, hooks
from mendcode.features.output_filters.commands import plan_for

if TYPE_CHECKING:  # importing it would load a part of a feature that may be off
    from mendcode.features.shell.contract import Printed

_TOOLS = ("shell", "shell_output", "shell_input", "shell_kill")


def register(registry: Registry) -> None:
    # First, since the offsets in the details are of the text as the tool gave it.
    registry.hook(hooks.AFTER_TOOL, _filter, order=-100)


async def _filter(context: Context, call: hooks.ToolCall, result: ToolResult) -> ToolResult | None:
    if call.name not in _TOOLS or "output" not in result.details or context.outer_call:
        return None
    printed: Printed = result.details["output"]
    if not (plan := plan_for(printed.get("command") or call.arguments["command"])):
        return None
    start, end = printed["start"], printed["end"]

    def work() -> str | None:
        from mendcode.features.output_filters.saving import shortened  # compiling its patterns takes about 15 ms

        return shortened(context.workspace.data, context.scratch(), plan, result.text[start:end], printed)

    try:
        text = await anyio.to_thread.run_sync(work, abandon_on_cancel=True)
    except anyio.get_cancelled_exc_class():
        return None  # the command has run, so its result is logged as it is; the turn ends at its next await
    except (OSError, UserError):  # with no copy of the whole, nothing may be left out
        return None
    if text is None:
        return None
    text = result.text[:start] + text + result.text[end:]
    details = {key: value for key, value in result.details.items() if key != "output"}
    saved = len(result.text.encode()) - len(text.encode())
    return dataclasses.replace(result, text=text, details=details | {"savedBytes": saved})
