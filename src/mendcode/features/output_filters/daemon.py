import dataclasses
import os
from functools import partial
from pathlib import Path

import anyio
import anyio.to_thread

from mendcode.api.daemon import Context, Registry, ToolResult, UserError, hooks
from mendcode.features.output_filters.commands import Plan, plan_for
from mendcode.features.output_filters.shrinking import Source, shrink
from mendcode.features.shell.contract import Printed, Spill
from mendcode.system import privacy, sealed
from mendcode.system.files import open_regular

_TOOLS = ("shell", "shell_output", "shell_input", "shell_kill")


def register(registry: Registry) -> None:
    # First, since the offsets in the details are of the text as the tool gave it.
    registry.hook(hooks.AFTER_TOOL, _filter, order=-100)


async def _filter(context: Context, call: hooks.ToolCall, result: ToolResult) -> ToolResult | None:
    if call.name not in _TOOLS or "output" not in result.details:
        return None
    printed: Printed = result.details["output"]
    if not (plan := plan_for(printed.get("command") or call.arguments["command"])):
        return None
    start, end = printed["start"], printed["end"]
    try:
        work = partial(_shortened, context.workspace.data, context.scratch(), plan, result.text[start:end], printed)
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


def _shortened(data: Path, scratch: Path, plan: Plan, shown: str, printed: Printed) -> str | None:
    if spill := printed.get("spill"):
        return shrink(plan, shown, _spilled(data, spill, shown))
    path = scratch / f"output-{os.urandom(4).hex()}.txt"
    if (text := shrink(plan, shown, Source(shown, str(path), privacy.is_wanted(data)))) is not None:
        sealed.append(data, path, f"{shown}\n".encode())  # the shell tool has masked it
    return text


def _spilled(data: Path, spill: Spill, shown: str) -> Source:
    with open_regular(Path(spill["file"])) as file:
        is_sealed = file.read(len(sealed.MARK)) == sealed.MARK
        file.seek(0)
        content = b"".join(sealed.contents(data, file)) if is_sealed else file.read(spill["bytes"])
    text = content[: spill["bytes"]].decode(errors="replace").rstrip("\n")
    is_whole = spill["isWhole"] and len(content) >= spill["bytes"]
    return Source(text, spill["file"], is_sealed, is_whole, shown[len(shown) - spill["tailLength"] :])
