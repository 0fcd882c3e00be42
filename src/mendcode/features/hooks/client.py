"""/hooks."""

import time
from typing import Any

from mendcode.api.client.dialogs import Report
from mendcode.api.client.terminal import Terminal
from mendcode.api.ui.slots import Check


async def show(terminal: Terminal, _arguments: str) -> None:
    listed = await terminal.chat.call("hooks.list")
    checks = [Check("problem", "warning", text) for text in listed["problems"]]
    for file in dict.fromkeys(hook["file"] for hook in listed["hooks"]):
        checks += [Check("file", "info", file), *(_row(hook) for hook in listed["hooks"] if hook["file"] == file)]
    if not listed["hooks"]:
        example = '{"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "~/guard.sh"}]}]}'
        places = " or in a project's ".join(listed["places"])
        checks.append(Check("none yet", "info", f"Declare them in {places}, as for Claude Code:\n{example}"))
    await terminal.screen.show(Report("Hooks", checks))


def _row(hook: dict[str, Any]) -> Check:
    when = " ".join(filter(None, [hook["matcher"], hook["if"] and f"if {hook['if']}"]))
    what = f"{when} → " * bool(when) + hook["command"] + " (in the background)" * hook["async"]
    if hook["idleBecause"]:
        how = " Trust it with /trust." * ("trusted" in hook["idleBecause"])
        return Check(hook["event"], "warning", f"{what}\nDoes not run: {hook['idleBecause']}.{how}")
    if not (last := hook["last"]):
        return Check(hook["event"], "ok", f"{what}\nHas not run yet.")
    at = time.strftime("%H:%M:%S", time.localtime(last["at"]))
    status = "error" if last["failed"] else "ok"
    return Check(hook["event"], status, f"{what}\nAt {at}, in {last['seconds']:.2f} s: {last['text']}")
